{# True only if the rules would neither change `contents` nor report anything. #}
    CASE
        WHEN contents @@ {{ E }}'lax
{% for key in aliases %}
            exists($.{{ list.member }}[*].{{ key.member }}) ||
{% endfor %}
            $.{{ list.member }}[*].{{ time.member }}.type() != "number" ||
            $.{{ list.member }}[*].{{ metadata_time.member }}.type() != "number"' IS NOT FALSE THEN false
        WHEN contents @@ {{ E }}'strict $.{{ list.member }}.size() > {{ max_entries }} ||
            +$.{{ list.member }}[*].{{ track.member }} > 2147483647 ||
            $.{{ list.member }}[*].{{ track.member }} < 1' IS NOT FALSE THEN false
        ELSE strpos(
            jsonb_path_query_array(contents, {{ E }}'$.{{ list.member }}[*].{{ track.member }}')::text COLLATE "C", '.') = 0
    END
