{# For each row of a page, or each of the journal's first old values, its id and a JSON array: the strings
   that stand in place of a list or an entry, then those under each track key. It comes as bytes,
   because a SQL_ASCII database can hold text that is not UTF-8. #}
{% block strings %}
SELECT id::text, convert_to(found, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END)
FROM (
    SELECT id, concat('[',
{% if for_mend %}
        CASE jsonb_typeof(entries) WHEN 'string' THEN entries
            ELSE jsonb_path_query_array(entries, 'strict $[*] ? (@.type() == "string")') END,
{% else %}
        '[]',
{% endif %}
{% for key in track_keys %}
        ',', coalesce(jsonb_path_query_array(
            entries, {{ E }}'strict $[*] ? (@.{{ key.member }}.type() == "string").{{ key.member }}', '{}', true), '[]'),
{% endfor %}
        ']')
    FROM (
{% if in_page %}
        SELECT playlist.{{ id }}, coalesce(playlist.{{ column }} -> {{ list.text }}, playlist.{{ column }})
        FROM {{ table }} AS playlist WHERE {{ in_page }} ORDER BY playlist.{{ id }} OFFSET 0
{% else %}
        SELECT row_id, coalesce(old_contents -> {{ list.text }}, old_contents)
        FROM {{ journal }} ORDER BY row_id, change_id LIMIT {{ limits.SALT_JOURNAL_ROWS }}
{% endif %}
    ) AS stored(id, entries)
    WHERE CASE jsonb_typeof(entries) WHEN 'array' THEN jsonb_array_length(entries) <= {{ max_entries }}
        WHEN 'string' THEN {{ "true" if for_mend else "false" }} END
    OFFSET 0
) AS each_row(id, found)
WHERE strpos(found COLLATE "C", '"') > 0 AND octet_length(found) <= 32000000
{% endblock %}
