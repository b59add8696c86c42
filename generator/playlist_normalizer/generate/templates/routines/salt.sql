---------------------------------------------------------------------------------------------------
-- The salt check. This migration runs it on a sample, and the backfill on the whole table.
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
-- decode to a wrong track. One or two playlists with bad strings prove nothing. A repaired table
-- has only bad strings left, so the check also passes if the journal's old values decode.
{% set sampled %}(SELECT picked.{{ id }}, picked.{{ column }} FROM {{ table }} AS picked
            TABLESAMPLE SYSTEM (percent) REPEATABLE (0) LIMIT most_rows) AS playlist(id, contents){% endset %}
{# Of the playlists in `rows` that have samples: how many, and how many in which half of them decode. #}
{% macro count_playlists(rows, target) %}
SELECT count(*) AS tried, count(*) FILTER (WHERE fits) AS fitting INTO {{ target }} FROM (
        SELECT 2 * count({{ schema }}.decode_hashid(string)) >= count(*)
        FROM (
            SELECT playlist.id, playlist.contents FROM {{ rows }}
            WHERE EXISTS (SELECT FROM {{ schema }}.hashid_samples(playlist.contents)) ORDER BY playlist.id LIMIT {{ limits.SALT_ROWS }}
        ) AS first_rows, {{ schema }}.hashid_samples(first_rows.contents)
        GROUP BY first_rows.id
    ) AS each_playlist(fits);
{%- endmacro %}
{% set journaled %}(SELECT row_id, old_contents FROM {{ journal }} ORDER BY row_id, change_id
            LIMIT {{ limits.SALT_JOURNAL_ROWS }}) AS playlist(id, contents){% endset %}
{% call routine("check_salt", {"on_sample": "boolean"}, returns="void", volatile=true) %}
#variable_conflict use_variable
DECLARE
    most_rows bigint := CASE WHEN on_sample THEN {{ limits.SALT_SAMPLED_ROWS }} END;
    percent real := CASE WHEN on_sample THEN (
        SELECT least(100, 100.0 * {{ limits.SALT_SAMPLED_BYTES }} / greatest(1, sum(pg_relation_size(oid)))) FROM pg_class
        WHERE oid = to_regclass({{ table_text }}) OR oid IN (SELECT relid FROM pg_partition_tree(to_regclass({{ table_text }})))
    ) ELSE 100 END;
    on_purpose text := CASE WHEN on_sample THEN 'generate the file with --force salt, or first run SET {{ force }} = salt' ELSE 'force the backfill' END;
    seen record;
    earlier record;
BEGIN
{% if hashid_first %}
    SELECT count(*) AS strings, count(*) FILTER (WHERE readings.hashid <> readings.number) AS ambiguous,
        count(readings.number) FILTER (WHERE readings.hashid IS NULL) AS decimals,
        count(DISTINCT readings.id) FILTER (WHERE readings.number IS NOT NULL AND readings.hashid IS NULL) AS playlists INTO seen
    FROM (
        SELECT playlist.id, {{ schema }}.read_decimal(stored.string), CASE WHEN {{ schema }}.read_decimal(stored.string)
            IS NOT NULL THEN {{ schema }}.decode_hashid(stored.string) END
        FROM {{ sampled }},
            {{ schema }}.track_strings(playlist.contents) AS stored OFFSET 0
    ) AS readings(id, number, hashid);
    IF seen.strings >= {{ limits.SALT_FEWEST_STRINGS }} AND seen.decimals * 2 > seen.strings AND seen.playlists >= {{ limits.SALT_FEWEST_PLAYLISTS }} AND seen.ambiguous > 0 THEN
        RAISE EXCEPTION '% of % strings are plain decimals, but % more would be read as hashids, so nothing '
            'was written: set digit_strings to decimal-first, or %',
            seen.decimals, seen.strings, seen.ambiguous, on_purpose USING ERRCODE = '{{ refusal }}';
    END IF;
{% endif %}
    {{ count_playlists(sampled, "seen") }}
    IF seen.fitting * 2 >= seen.tried OR seen.tried - seen.fitting < {{ limits.SALT_FEWEST_PLAYLISTS }} THEN
        RETURN;
    ELSIF to_regclass({{ journal_text }}) IS NOT NULL THEN
        {{ count_playlists(journaled, "earlier") | deeper(4) }}
        IF earlier.fitting * 2 >= greatest(1, earlier.tried) THEN
            RETURN;
        END IF;
    END IF;
    RAISE EXCEPTION 'only % of % sampled playlists have hashids that decode, so nothing was written: check salt, '
        'min_length and alphabet, or %', seen.fitting, seen.tried, on_purpose USING ERRCODE = '{{ refusal }}';
END
{% endcall %}
