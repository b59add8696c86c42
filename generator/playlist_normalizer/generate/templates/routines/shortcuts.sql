---------------------------------------------------------------------------------------------------
-- Two shortcuts for the common cases. What they cannot handle goes through read_entry.
---------------------------------------------------------------------------------------------------

-- True only if nothing would change and nothing be reported: no key to rename, times that are
-- numbers, and a positive int4 track in every entry. Jsonpath tests the whole list at once. Only
-- its text tells 200.0 from 200, and the range is checked first, because 1e131071 prints as 131 kB.
{% call routine("is_canonical", {"contents": "jsonb"}, returns="boolean", language="sql") %}
    SELECT
{% include "shared/is_canonical.sql" %}
{% endcall %}

{% macro values_of(keys) %}{% for key in keys %}in_{{ key.word }}{{ ", " if not loop.last }}{% endfor %}{% endmacro %}
-- Rewrites the plain entries of a list: those with one track key, no problem, and only numbers for
-- times. `result` is a document with their tracks and times, and `other_keys` has the rest of each.
-- Both hold null for an entry that is not plain. `complete` is true if `result` needs nothing more.
-- Turning rows into JSON is the fastest way to build it. OFFSET 0 has each step computed only once.
{% call routine("rewrite_plain_entries", {"entries": "jsonb"}, returns="record",
    out={"result": "jsonb", "other_keys": "jsonb[]", "complete": "boolean"}) %}
DECLARE
    plain record;
BEGIN
    WITH keys AS (
        SELECT entry,
{% for key in track_keys + any_time_keys %}
            entry -> {{ key.text }} AS in_{{ key.word }}{{ "," if not loop.last }}
{% endfor %}
        FROM jsonb_array_elements(entries) AS entry  -- with no join or sort, the order is kept
        OFFSET 0
    ), offered AS (
        SELECT entry,
            CASE WHEN num_nonnulls({{ values_of(track_keys) }}) = 1
{% for key in any_time_keys %}
                AND (jsonb_typeof(in_{{ key.word }}) = 'number') IS NOT FALSE
{% endfor %}
            THEN coalesce({{ values_of(track_keys) }}) END AS value,
            coalesce({{ values_of(time_keys) }}) AS time,
            coalesce({{ values_of(metadata_time_keys) }}) AS metadata_time
        FROM keys OFFSET 0
    -- These are the steps of decode_hashid for an unpadded id. A call costs more than all of them.
    ), strings AS (
        SELECT *, CASE WHEN jsonb_typeof(value) = 'string'
            THEN {{ schema }}.bytes_of(value #>> '{}') END AS unpadded
        FROM offered OFFSET 0
    ), alphabets AS (
        SELECT *, CASE WHEN length(unpadded) >= {{ min_length }}
            THEN {{ schema }}.hashid_alphabet(unpadded) END AS alphabet
        FROM strings OFFSET 0
    ), numbers AS (
        SELECT *,
            CASE WHEN alphabet IS NOT NULL THEN {{ schema }}.hashid_number(unpadded, alphabet) END AS n,
            CASE WHEN unpadded IS NULL AND jsonb_typeof(value) = 'number' THEN value::numeric END AS number
        FROM alphabets OFFSET 0
    ), tracks AS (
        SELECT entry, time, metadata_time, nullif(CASE
                WHEN unpadded IS NULL THEN {{ schema }}.read_number(number)
                WHEN unpadded > ':' OR ltrim(unpadded, '+-0123456789') <> '' THEN coalesce(  -- no decimal
                    {{ schema }}.hashid_checked(unpadded, n),
                    {{ schema }}.decode_hashid(value #>> '{}'))
            END, 0) AS track
        FROM numbers OFFSET 0
    )
    SELECT coalesce(array_agg(CASE WHEN tracks.track IS NOT NULL THEN fields.* END), '{}') AS rows,
        array_agg(CASE WHEN tracks.track IS NOT NULL THEN tracks.entry
            - ARRAY[{{ (track_keys + any_time_keys) | map(attribute="text") | join(", ") }}]
        END) AS other_keys,
        bool_or(tracks.time IS NULL OR tracks.metadata_time IS NULL) AS has_gaps
    INTO plain
    FROM tracks, LATERAL (
        SELECT tracks.time AS {{ time_name }}, tracks.track AS {{ track_name }},
            tracks.metadata_time AS {{ metadata_time_name }}
    ) AS fields;

    -- The JSON is built only now, when the query has freed its memory.
    result := jsonb_build_object({{ list.text }}, plain.rows);
    IF plain.has_gaps THEN  -- a row gives null for a time that was not sent
        result := jsonb_strip_nulls(result);
    END IF;
    other_keys := plain.other_keys;
    complete := other_keys IS NULL OR ('{}' = ALL (other_keys)) IS TRUE;
END
{% endcall %}
