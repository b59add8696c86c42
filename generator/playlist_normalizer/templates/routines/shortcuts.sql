{% set track_alias = track_keys | rejectattr("own") | first %}
{% set time_aliases = any_time_keys | rejectattr("own") | list %}
---------------------------------------------------------------------------------------------------
-- Two shortcuts for the common documents. Each may decline; read_entries then gives the answer.
---------------------------------------------------------------------------------------------------

{% set tracks %}
    CASE WHEN contents @@ {{ path_prefix }}'lax
{% for key in (track_keys + any_time_keys) | rejectattr("own") %}
            exists($.track_ids[*].{{ key.member }}) ||
{% endfor %}
            $.track_ids[*].time.type() != "number" ||
            $.track_ids[*].metadata_time.type() != "number"' IS FALSE
        THEN jsonb_path_query_array(contents, 'strict $.track_ids[*].track', silent => true) END
{% endset %}
-- True only if nothing would change and nothing be reported: no key to rename, times that are
-- numbers, and an int4 track in every entry. Only its text tells 200.0 from 200.
{% call define("is_canonical", "contents jsonb", "boolean", steps={"tracks jsonb": tracks}) %}
    CASE
        WHEN tracks IS NULL OR jsonb_typeof(contents -> 'track_ids') IS DISTINCT FROM 'array'
            THEN false
        WHEN jsonb_array_length(tracks) <> jsonb_array_length(contents -> 'track_ids')
            OR jsonb_array_length(tracks) > {{ max_entries }} THEN false
        WHEN tracks @@ 'strict +$[*] > 2147483647 || $[*] < 1' IS NOT FALSE THEN false
        ELSE strpos(tracks::text COLLATE "C", '.') = 0
    END
{% endcall %}

{% set rewritten %}
{% if track_alias %}
    ARRAY(
        SELECT CASE
            WHEN track IS NULL THEN NULL
            WHEN entry - ARRAY[{{ ([track_alias] + time_aliases) | map(attribute="text") | join(", ") }}] <> '{}' THEN NULL
            WHEN {{ fn.is_ambiguous("entry", track_alias.text, "track") }} THEN NULL
{% for key in time_aliases %}
            WHEN jsonb_typeof(time_{{ loop.index }}) <> 'number' THEN NULL
            WHEN time_{{ loop.index }}::numeric NOT BETWEEN 1 AND 1e18 THEN NULL
{% endfor %}
            ELSE concat(
                '{"track":', track,
{% for field, keys in [("time", time_keys), ("metadata_time", metadata_time_keys)] if keys | length > 1 %}
                ',"{{ field }}":' || coalesce(
{%- for key in keys if not key.own %}time_{{ time_aliases.index(key) + 1 }}{{ "" if loop.last else ", " }}{% endfor -%}
                )::numeric::text,
{% endfor %}
                '}')
        END
        FROM (
            SELECT
                {{ fn.read_track("entry", track_alias.text) }} AS track,
{% for key in time_aliases %}
                entry -> {{ key.text }} AS time_{{ loop.index }},
{% endfor %}
                entry,
                ordinality
            FROM jsonb_array_elements(entries) WITH ORDINALITY AS element(entry, ordinality)
            ORDER BY ordinality
            OFFSET 0
        ) AS keys
        ORDER BY ordinality)
{% else %}
    ARRAY[NULL]  -- these settings name no key but "track"
{% endif %}
{% endset %}
-- The normalized document, if every entry has only the SDK's keys and no problem. Else NULL.
-- Writing text and parsing it once is much faster than building each entry. Only numbers of an
-- ordinary size go into that text: 1e131071 would print as 131 kB.
{% call define("rewrite_sdk_entries", "entries jsonb", "jsonb", steps={"rewritten text[]": rewritten}) %}
    CASE WHEN array_position(rewritten, NULL) IS NULL
        THEN ('{"track_ids":[' || array_to_string(rewritten, ',') || ']}')::jsonb END
{% endcall %}
