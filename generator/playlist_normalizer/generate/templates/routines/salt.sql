-- Up to 20 of a document's track values that look like hashids. A decimal is none, and nor is a
-- word, such as "undefined".
CREATE OR REPLACE FUNCTION {{ schema }}.hashid_samples(contents jsonb)
RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
SET plan_cache_mode = force_generic_plan
AS $body{{ tag }}$
DECLARE
    entries jsonb := {{ schema }}.entries_of(contents);
BEGIN
    RETURN CASE WHEN entries @@ {{ E }}'lax
{% for key in track_keys %}
        $.{{ key.member }}.type() == "string"{{ "' THEN ARRAY(" if loop.last else " ||" }}
{% endfor %}
        SELECT string
        FROM jsonb_array_elements(entries) AS entry,
            unnest(ARRAY[{{ track_keys | map(attribute="text") | join(", ") }}]) AS key,
            LATERAL (SELECT CASE WHEN jsonb_typeof(entry -> key) = 'string'
                THEN (entry ->> key) COLLATE "C" END) AS strings(string)
        WHERE length(string) BETWEEN {{ [4, [2, min_length] | max] | min }} AND {{ [100, min_length] | max }}
            AND string !~ '^[+-]*[0-9]*$'
{% if not hashids_look_like_words %}
            AND string !~ '^([A-Za-z][a-z]{3,}|[A-Z]{4,})$'
{% endif %}
            AND (string ~ '^[0-9A-Za-z]+$' OR translate(string,
                {{ alphabet_text }}, '') = '')
        LIMIT 20) END;
END
$body{{ tag }}$;

-- Refuses if most of the sampled hashids do not decode: under a wrong salt, a few would decode to a
-- wrong track. One or two strays in a larger table prove nothing. A repaired table has only bad
-- strings left, so the journal's old values can vouch for the salt too.
CREATE OR REPLACE FUNCTION {{ schema }}.check_salt(samples text[], row_count bigint)
RETURNS void
LANGUAGE plpgsql AS $body{{ tag }}$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '200 ms';
    earlier text[] := ARRAY[]::text[];
    contents jsonb;
    tried bigint;
    decoded bigint;
BEGIN
    SELECT count(*), count({{ schema }}.decode_hashid(string)) INTO tried, decoded
    FROM (SELECT DISTINCT unnest(samples)) AS sample(string);
    IF decoded * 2 >= tried OR cardinality(samples) < least(3, row_count / 2) THEN
        RETURN;
    END IF;

    FOR contents IN SELECT old_contents FROM {{ journal }} LOOP
        earlier := earlier || {{ schema }}.hashid_samples(contents);
        EXIT WHEN cardinality(earlier) >= 1000 OR clock_timestamp() > deadline;
    END LOOP;
    IF (SELECT count({{ schema }}.decode_hashid(string)) * 2 < greatest(1, count(*))
        FROM unnest(earlier) AS string)
    THEN
        RAISE EXCEPTION 'only % of % sampled hashids decode, so nothing was written: '
            'check salt, min_length and alphabet, or force the backfill',
            decoded, tried USING ERRCODE = '{{ refusal }}';
    END IF;
END
$body{{ tag }}$;
