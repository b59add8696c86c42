{% set track_alias = track_keys | rejectattr("own") | first | default(none) %}
{% set time_aliases = any_time_keys | rejectattr("own") | list %}
---------------------------------------------------------------------------------------------------
-- Two shortcuts for the common documents. Each may decline; read_entries then gives the answer.
-- Both test whole columns with jsonpath, which is far cheaper than a test for each entry, and both
-- check a number's range before they print it, because 1e131071 prints as 131 kB.
---------------------------------------------------------------------------------------------------

-- True only if nothing would change and nothing be reported: no key to rename, times that are
-- numbers, and a positive int4 track in every entry. Only its text tells 200.0 from 200.
{% call define("is_canonical", "contents jsonb", "boolean") %}
    CASE
        WHEN contents @@ {{ path_prefix }}'lax
{% for key in (track_keys + any_time_keys) | rejectattr("own") %}
            exists($.track_ids[*].{{ key.member }}) ||
{% endfor %}
            $.track_ids[*].time.type() != "number" ||
            $.track_ids[*].metadata_time.type() != "number"' IS NOT FALSE THEN false
        WHEN contents @@ 'strict $.track_ids.size() > {{ max_entries }} ||
            +$.track_ids[*].track > 2147483647 ||
            $.track_ids[*].track < 1' IS NOT FALSE THEN false
        ELSE strpos(
            jsonb_path_query_array(contents, '$.track_ids[*].track')::text COLLATE "C", '.') = 0
    END
{% endcall %}

{% if track_alias %}
-- The normalized document, if the entries have the SDK's keys alone, and tracks that all resolve
-- and are all strings or all numbers. Else NULL. It writes text and parses it once, which is much
-- faster than building each entry.
{% call define("rewrite_sdk_entries", "entries jsonb, OUT result jsonb, OUT ambiguous integer[]", "record", form="block") %}
DECLARE
    hashids boolean := jsonb_typeof(entries -> 0 -> {{ track_alias.text }}) = 'string';
    rewritten text;
    resolved bigint;
    values_used bigint;
BEGIN
    -- A comparison with anything but a number or null is unknown, so these test the types too.
    IF (CASE WHEN hashids THEN entries @@ {{ path_prefix }}'strict $[*].{{ track_alias.member }}.type() != "string"'
        ELSE entries @@ {{ path_prefix }}'strict $[*].{{ track_alias.member }} < 1 || $[*].{{ track_alias.member }} > 2147483647'
        END) IS NOT FALSE
{% for key in time_aliases %}
        OR entries @@ {{ path_prefix }}'$[*].{{ key.member }} < 1 || $[*].{{ key.member }} > 1e18'
            IS NOT FALSE
{% endfor %}
    THEN
        RETURN;
    END IF;

    -- The steps of decode_hashid are spelled out, because a call would cost as much as all four.
    WITH keys AS (
        SELECT
            (ordinality - 1)::integer AS entry_index,
{% for key in time_aliases %}
            entry ->> {{ key.text }} AS time_{{ loop.index }},
{% endfor %}
            entry ->> {{ track_alias.text }} AS sent
        FROM jsonb_array_elements(entries) WITH ORDINALITY AS element(entry, ordinality)
        ORDER BY ordinality  -- the aggregate keeps this order, as no join comes between
        OFFSET 0
    ), step_1 AS (
        SELECT *, CASE WHEN hashids THEN {{ fn.hashid_bytes("sent") }} END AS bytes
        FROM keys OFFSET 0
    ), step_2 AS (
        SELECT *, {{ fn.hashid_row("bytes") }} AS row_start FROM step_1 OFFSET 0
    ), step_3 AS (
        SELECT *,
            CASE WHEN hashids THEN {{ fn.hashid_number("bytes", "row_start") }} END AS n
        FROM step_2 OFFSET 0
    ), tracks AS (
        SELECT *, CASE
            WHEN hashids THEN coalesce(
{% for reading in [fn.hashid_checked("sent", "bytes", "row_start", "n"), fn.read_decimal("sent")][::1 if hashid_first else -1] %}
                {{ reading }}{{ ")::text" if loop.last else "," }}
{% endfor %}
            WHEN strpos(sent COLLATE "C", '.') = 0 THEN sent
        END AS track
        FROM step_3
{% for key in time_aliases %}
        {{ "WHERE" if loop.first else "    AND" }} ascii(time_{{ loop.index }}) IS DISTINCT FROM ascii('['){{ "  -- lax jsonpath looks through an array" if loop.first }}
{% endfor %}
        OFFSET 0
    )
    SELECT
        string_agg(concat('{"track":', track,
{% for field, keys in [("time", time_keys), ("metadata_time", metadata_time_keys)] if keys | length > 1 %}
            ',"{{ field }}":' || coalesce(
{%- for key in keys if not key.own %}time_{{ time_aliases.index(key) + 1 }}{{ "" if loop.last else ", " }}{% endfor -%}
            ),
{% endfor %}
            '}'), ','),
        count(track),
        sum(num_nonnulls(track{% for key in time_aliases %}, time_{{ loop.index }}{% endfor %})),
        array_agg(entry_index) FILTER (
            WHERE hashids AND {{ fn.is_ambiguous("sent", "track::integer") }})
    INTO rewritten, resolved, values_used, ambiguous
    FROM tracks;

    -- If we used every value that the entries hold, then they have no other key.
    IF resolved = jsonb_array_length(entries)
        AND values_used = jsonb_array_length(jsonb_path_query_array(entries, '$[*].*'))
    THEN
        result := ('{"track_ids":[' || rewritten || ']}')::jsonb;
    END IF;
END
{% endcall %}
{% endif %}
