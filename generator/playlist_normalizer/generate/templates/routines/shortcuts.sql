---------------------------------------------------------------------------------------------------
-- Two shortcuts for the common cases. Each may decline, and read_entry then gives the answer.
-- They test whole lists with jsonpath, which is far cheaper than a test for each entry. They check
-- a number's range before they print it, because 1e131071 prints as 131 kB.
---------------------------------------------------------------------------------------------------

-- True only if nothing would change and nothing be reported: no key to rename, times that are
-- numbers, and a positive int4 track in every entry. Only its text tells 200.0 from 200.
CREATE OR REPLACE FUNCTION {{ schema }}.is_canonical(contents jsonb)
RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
    SELECT
{% include "shared/is_canonical.sql" %}
$body{{ tag }}$;

{% macro odd_times(keys, indent) %}
{{ E }}'lax
{%- for key in keys +%}
{{ " " * indent }}$.{{ key.member }} < 1 || $.{{ key.member }} > 1e18{{ "'" if loop.last else " ||" }}
{%- else %} 1 == 0'
{%- endfor %}
{%- endmacro %}
{% set track_values %}{% for key in track_keys %}in_{{ key.word }}{{ ", " if not loop.last }}{% endfor %}{% endset %}
-- Rewrites the plain entries of a list: those with one track key, no problem, and times that are
-- null or of ordinary size. It gives a document with their tracks and times alone, and with null
-- for each other entry. `complete` tells that nothing was left out. Writing text and parsing it
-- once is much faster than building each entry, and OFFSET 0 has each step computed only once.
CREATE OR REPLACE FUNCTION {{ schema }}.rewrite_plain_entries(
    entries jsonb, OUT result jsonb, OUT complete boolean)
RETURNS record
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
DECLARE
    -- One test covers the SDK's times in the whole list. Any type but a number gives "unknown".
    sdk_times_plain boolean := entries @@ {{ odd_times(any_time_keys | rejectattr("own") | list, 8) }} IS FALSE;
    rewritten text;
    values_used bigint;
BEGIN
    WITH keys AS (
        SELECT entry, {% for key in track_keys %}entry -> {{ key.text }} AS in_{{ key.word }},{{ " " if not loop.last }}{% endfor +%}
            coalesce(entry -> {{ time.text }}, entry -> {{ metadata_time.text }}) IS NOT NULL AS has_own_times
        FROM jsonb_array_elements(entries) AS entry  -- with no join or sort, the order is kept
        OFFSET 0
    ), offered AS (
        SELECT entry, has_own_times, CASE WHEN num_nonnulls({{ track_values }}) = 1
            AND (sdk_times_plain AND NOT has_own_times OR entry @@ {{ odd_times(any_time_keys, 16) }} IS FALSE)
            THEN coalesce({{ track_values }}) END AS value
        FROM keys OFFSET 0
    -- These are the steps of decode_hashid for an unpadded id. A call costs more than all of them.
    ), cores AS (
        SELECT *, CASE WHEN jsonb_typeof(value) = 'string'
            THEN {{ schema }}.bytes_of(value #>> '{}') END AS core
        FROM offered OFFSET 0
    ), alphabets AS (
        SELECT *, CASE WHEN length(core) >= {{ min_length }}
            THEN {{ schema }}.hashid_alphabet(core) END AS alphabet
        FROM cores OFFSET 0
    ), numbers AS (
        SELECT *,
            CASE WHEN alphabet IS NOT NULL THEN {{ schema }}.hashid_number(core, alphabet) END AS n,
            CASE WHEN core IS NULL AND jsonb_typeof(value) = 'number' THEN value::numeric END AS number
        FROM alphabets OFFSET 0
    ), tracks AS (
        SELECT nullif(CASE
                WHEN core IS NULL THEN {{ schema }}.read_number(number)
                WHEN core > ':' OR ltrim(core, '+-0123456789') <> '' THEN coalesce(  -- no decimal
                    {{ schema }}.hashid_checked(core, n),
                    {{ schema }}.decode_hashid(value #>> '{}'))
            END, 0) AS track,
{% for key in any_time_keys %}
            CASE WHEN {{ "has_own_times AND " if key.own }}value IS NOT NULL THEN entry ->> {{ key.text }} END AS in_{{ key.word }}{{ "," if not loop.last }}
{% endfor %}
        FROM numbers OFFSET 0
    ), texts AS (
        SELECT *, track IS NOT NULL  -- lax jsonpath has looked through any time that is an array
{% for key in any_time_keys %}
            AND ascii(in_{{ key.word }}) IS DISTINCT FROM ascii('['){{ " AS is_plain" if loop.last }}
{% endfor %}
        FROM tracks
    )
    SELECT
        string_agg(CASE WHEN is_plain THEN {{ E }}'{{ "{" }}{{ track.member }}:' || track::text
{% for field, keys in [(time, time_keys), (metadata_time, metadata_time_keys)] %}
            || coalesce({{ E }}',{{ field.member }}:' || coalesce({% for key in keys %}in_{{ key.word }}{{ ", " if not loop.last }}{% endfor %}), '')
{% endfor %}
            || '}' ELSE 'null' END, ','),
        bool_and(is_plain),
        sum(num_nonnulls(track{% for key in any_time_keys %}, in_{{ key.word }}{% endfor %}))
    INTO rewritten, complete, values_used
    FROM texts;

    result := concat({{ E }}'{{ "{" }}{{ list.member }}:[', rewritten, ']}')::jsonb;
    -- If we used every value that the entries hold, then they have no other key.
    complete := rewritten IS NULL OR complete
        AND values_used = jsonb_array_length(jsonb_path_query_array(entries, '$[*].*'));
END
$body{{ tag }}$;
