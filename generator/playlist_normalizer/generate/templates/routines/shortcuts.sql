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

-- Whether each time in a list, or in one entry, is null or a number of ordinary size. Comparing
-- another type gives "unknown". Lax jsonpath looks through an array, so callers test for those.
CREATE OR REPLACE FUNCTION {{ schema }}.has_plain_times(entries jsonb)
RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
    SELECT entries @@ {{ E }}'lax
{% for key in any_time_keys %}
        $.{{ key.member }} < 1 || $.{{ key.member }} > 1e18{{ "' IS FALSE" if loop.last else " ||" }}
{% endfor %}
$body{{ tag }}$;

-- Rewrites the plain entries of a list: those with one track key, no problem, and plain times.
-- It gives a document with their tracks and times alone, and with null for each other entry.
-- `complete` tells that nothing was left out. Writing text and parsing it once is much faster than
-- building each entry, and OFFSET 0 has each step computed only once.
CREATE OR REPLACE FUNCTION {{ schema }}.rewrite_plain_entries(
    entries jsonb, OUT result jsonb, OUT complete boolean)
RETURNS record
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
DECLARE
    all_times_plain boolean := {{ schema }}.has_plain_times(entries);
    rewritten text;
    values_used bigint;
BEGIN
    WITH keys AS (
        SELECT entry,
{% for key in track_keys %}
            entry -> {{ key.text }} AS in_{{ key.word }}{{ "," if not loop.last }}
{% endfor %}
        FROM jsonb_array_elements(entries) AS entry  -- with no join or sort, the order is kept
        OFFSET 0
    ), offered AS (
{% set track_values %}{% for key in track_keys %}in_{{ key.word }}{{ ", " if not loop.last }}{% endfor %}{% endset %}
        SELECT entry, CASE WHEN num_nonnulls({{ track_values }}) = 1
            AND (all_times_plain OR {{ schema }}.has_plain_times(entry))
            THEN coalesce({{ track_values }}) END AS value
        FROM keys OFFSET 0
    ), strings AS (
        SELECT *, CASE WHEN jsonb_typeof(value) = 'string' THEN value #>> '{}' END AS string
        FROM offered OFFSET 0
    -- These are the steps of decode_hashid for an unpadded id. A call costs more than all of them.
    ), cores AS (
        SELECT *, {{ schema }}.bytes_of(string) AS core FROM strings OFFSET 0
    ), alphabets AS (
        SELECT *, CASE WHEN length(core) >= {{ min_length }}
            THEN {{ schema }}.hashid_alphabet(core) END AS alphabet
        FROM cores OFFSET 0
    ), numbers AS (
        SELECT *, CASE WHEN alphabet IS NOT NULL
            THEN {{ schema }}.hashid_number(core, alphabet) END AS n
        FROM alphabets OFFSET 0
    ), tracks AS (
        SELECT nullif(CASE
                WHEN string IS NULL THEN CASE WHEN jsonb_typeof(value) = 'number'
                    THEN {{ schema }}.read_number(value::numeric) END
                WHEN {{ schema }}.read_decimal(string) IS NULL THEN coalesce(
                    {{ schema }}.hashid_checked(core, n),
                    {{ schema }}.decode_hashid(string))
            END, 0) AS track,
{% for key in any_time_keys %}
            CASE WHEN value IS NOT NULL THEN entry ->> {{ key.text }} END AS in_{{ key.word }}{{ "," if not loop.last }}
{% endfor %}
        FROM numbers OFFSET 0
    )
    SELECT
        string_agg(CASE
            WHEN track IS NULL THEN 'null'
{% for key in any_time_keys %}
            WHEN ascii(in_{{ key.word }}) = ascii('[') THEN 'null'
{% endfor %}
            ELSE concat({{ E }}'{{ "{" }}{{ track.member }}:', track,
{% for field, keys in [(time, time_keys), (metadata_time, metadata_time_keys)] %}
                {{ E }}',{{ field.member }}:' || coalesce({% for key in keys %}in_{{ key.word }}{{ ", " if not loop.last }}{% endfor %}),
{% endfor %}
                '}')
        END, ','),
        sum(num_nonnulls(track{% for key in any_time_keys %}, in_{{ key.word }}{% endfor %}))
    INTO rewritten, values_used
    FROM tracks;

    result := concat({{ E }}'{{ "{" }}{{ list.member }}:[', rewritten, ']}');
    complete := result @@ {{ E }}'$.{{ list.member }}[*] == null' IS FALSE
        AND values_used = jsonb_array_length(jsonb_path_query_array(entries, '$[*].*'));
END
$body{{ tag }}$;
