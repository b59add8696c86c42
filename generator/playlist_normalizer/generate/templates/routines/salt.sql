---------------------------------------------------------------------------------------------------
-- Repairing old rows. Nothing under this heading runs unless you call the backfill. It runs as its
-- caller, under the caller's search_path, on which your triggers may count.
---------------------------------------------------------------------------------------------------

-- The strings under a document's track keys: all that a backfill would decode.
{% call routine("track_strings", {"contents": "jsonb"}, returns="TABLE(string text)", language="sql") %}
    SELECT entry ->> key FROM jsonb_array_elements({{ schema }}.entries_of(contents)) AS entry,
        unnest(ARRAY[{{ track_keys | map(attribute="text") | join(", ") }}]) AS key
    WHERE jsonb_typeof(entry -> key) = 'string'
{% endcall %}

-- Up to {{ limits.SALT_SAMPLES_PER_ROW }} of them that look like hashids. That leaves out decimals, and words such as "undefined".
{% call routine("hashid_samples", {"contents": "jsonb"}, returns="TABLE(string text)", language="sql") %}
    SELECT bytes FROM (SELECT string COLLATE "C" FROM {{ schema }}.track_strings(contents)) AS strings(bytes)
    WHERE length(bytes) BETWEEN {{ limits.hashid_lengths(min_length) | join(" AND ") }} AND bytes !~ '^([+-]*[0-9]*{{ "|" ~ limits.WORD if not hashids_look_like_words }})$'
        AND (bytes ~ '^[0-9A-Za-z]+$' OR translate(bytes, {{ alphabet_text }}, '') = '')
    ORDER BY 1 LIMIT {{ limits.SALT_SAMPLES_PER_ROW }}
{% endcall %}

-- Refuses if the stored strings suggest that the hashid settings are wrong, since a few ids would then
-- decode to a wrong track. One or two bad strings in a larger table prove nothing. A repaired table
-- has only bad strings left, so the check also passes if the journal's old values decode.
{% call routine("check_salt", returns="void", volatile=true) %}
DECLARE
    seen record;
BEGIN
{% if hashid_first %}
    SELECT count(*) AS strings, count(*) FILTER (WHERE hashid <> number) AS ambiguous,
        count(number) FILTER (WHERE hashid IS NULL) AS decimals INTO seen
    FROM (
        SELECT {{ schema }}.read_decimal(stored.string), CASE WHEN {{ schema }}.read_decimal(stored.string)
            IS NOT NULL THEN {{ schema }}.decode_hashid(stored.string) END
        FROM {{ table }} AS playlist, {{ schema }}.track_strings(playlist.{{ column }}) AS stored OFFSET 0
    ) AS readings(number, hashid);
    IF seen.strings >= {{ limits.SALT_FEWEST_STRINGS }} AND seen.decimals * 2 > seen.strings AND seen.ambiguous > 0 THEN
        RAISE EXCEPTION '% of % strings are plain decimals, but % more would be read as hashids, so nothing '
            'was written: set digit_strings to decimal-first, or force the backfill',
            seen.decimals, seen.strings, seen.ambiguous USING ERRCODE = '{{ refusal }}';
    END IF;

{% endif %}
    SELECT count(*) AS samples, count(DISTINCT string) AS tried,
        count(DISTINCT {{ schema }}.decode_hashid(string)) AS decoded INTO seen
    FROM (SELECT stored.string FROM {{ table }} AS playlist, {{ schema }}.hashid_samples(playlist.{{ column }}) AS stored
        ORDER BY playlist.{{ id }} LIMIT {{ limits.SALT_SAMPLES }}) AS sample;
    IF seen.decoded * 2 < seen.tried
        AND seen.samples >= (SELECT count(*) / 2 FROM (SELECT FROM {{ table }} LIMIT {{ 2 * limits.SALT_FEWEST_SAMPLES }}) AS first_rows)
        AND (SELECT count({{ schema }}.decode_hashid(string)) * 2 < greatest(1, count(*)) FROM (
            SELECT string FROM (SELECT * FROM {{ journal }} ORDER BY row_id, change_id LIMIT {{ limits.SALT_JOURNAL_ROWS }}) AS earlier,
                {{ schema }}.hashid_samples(old_contents) LIMIT {{ limits.SALT_SAMPLES }}) AS sample)
    THEN
        RAISE EXCEPTION 'only % of % sampled hashids decode, so nothing was written: check salt, min_length '
            'and alphabet, or force the backfill', seen.decoded, seen.tried USING ERRCODE = '{{ refusal }}';
    END IF;
END
{% endcall %}
