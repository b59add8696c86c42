{% set contents = "playlist." ~ column %}
{% set suspect %}
{% if fill %}
(NOT {{ fn.is_canonical(contents) }} OR {{ fn.lacks_times(contents) }})
{%- else %}
NOT {{ fn.is_canonical(contents) }}
{%- endif %}
{% endset %}
{% set repaired %}
{% if fill %}
{{ fn.fill_times(fn.normalize_contents(contents), contents, fn.whole_seconds("extract(epoch FROM playlist." ~ fill ~ ")")) }}
{%- else %}
{{ fn.normalize_contents(contents) }}
{%- endif %}
{% endset %}
---------------------------------------------------------------------------------------------------
-- Repairing old rows. Nothing from here on runs unless you call the backfill.
---------------------------------------------------------------------------------------------------

-- Refuses if most hashids in a sample do not decode: under a wrong salt, a few would decode to a
-- wrong track. A repaired table has only bad strings left, so the journal's old values vouch too.
{% call define("check_salt", "", "void", form="block", volatility="VOLATILE") %}
DECLARE
    verdict record;
BEGIN
    WITH sample(source, contents) AS (
        (SELECT 'table', {{ contents }} FROM {{ table }} AS playlist
            WHERE {{ contents }} @? {{ path_prefix }}'lax $.**{1 to 2} ? (
{% for key in track_keys %}
                @.{{ key.member }}.type() == "string"{{ ")'" if loop.last else " ||" }}
{% endfor %}
            LIMIT 1000)
        UNION ALL
        (SELECT 'journal', old_contents FROM {{ journal }} LIMIT 1000)
    ), tally AS (
        SELECT source, count(*) AS tried,
            count({{ fn.decode_hashid("string") }}) AS decoded
        FROM sample, LATERAL (
            SELECT entry ->> key AS string
            FROM jsonb_array_elements({{ fn.entries_of("contents") }}) AS entry,
                unnest(ARRAY[{{ track_keys | map(attribute="text") | join(", ") }}]) AS key
            WHERE jsonb_typeof(entry -> key) = 'string'
            LIMIT 20
        ) AS strings
        WHERE string !~ '^[+-]?[0-9]*$'
            AND (string ~ '^[0-9A-Za-z]+$' OR translate(string,
                {{ alphabet_text }}, '') = '')
        GROUP BY source
    )
    SELECT tried, decoded INTO verdict FROM tally
    WHERE source = 'table' AND NOT EXISTS (SELECT FROM tally WHERE decoded * 2 >= tried);
    IF FOUND THEN
        RAISE EXCEPTION 'only % of % sampled hashids decode, so nothing was written: '
            'check salt, min_length and alphabet, or force the backfill',
            verdict.decoded, verdict.tried USING ERRCODE = '{{ refusal }}';
    END IF;
END
{% endcall %}

-- Repairs and journals the rows with ids in a range, and gives the ids of those it had to leave.
-- Locking is a statement of its own: the next one then reads the locked version of each row, so it
-- can neither overwrite an edit nor miss a row whose key has moved.
{% call define("repair_range", "first_id text, last_id text, dry_run boolean, OUT repaired bigint, OUT left_ids text[]",
    "record", form="block", volatility="VOLATILE") %}
#variable_conflict use_variable
DECLARE
    low {{ table }}.{{ id }}%TYPE := first_id;
    high {{ table }}.{{ id }}%TYPE := last_id;
    outer_bypass text := coalesce(current_setting('{{ bypass }}', true), '');
    row_key text := (
{% include "queries/row_key.sql" %}
    );
    tables oid[];
    places tid[];
BEGIN
    IF NOT dry_run THEN
        SELECT array_agg(locked.part), array_agg(locked.place) INTO tables, places
        FROM (
            SELECT playlist.tableoid, playlist.ctid
            FROM {{ table }} AS playlist
            WHERE playlist.{{ id }} BETWEEN low AND high
                AND {{ suspect }}
            FOR NO KEY UPDATE SKIP LOCKED  -- waiting could make a writer the victim of a deadlock
        ) AS locked(part, place);
    END IF;

    left_ids := ARRAY(
        SELECT playlist.{{ id }}::text
        FROM {{ table }} AS playlist
        WHERE playlist.{{ id }} BETWEEN low AND high AND CASE
            WHEN (playlist.tableoid, playlist.ctid) IN (SELECT * FROM unnest(tables, places))
                THEN false
            WHEN {{ suspect }}
                THEN record_image_ne(ROW({{ contents }}),
                    ROW({{ repaired }}))
        END
        ORDER BY playlist.{{ id }});
    repaired := 0;
    IF places IS NULL THEN
        RETURN;
    END IF;

    -- Without the bypass, the trigger would do the same work again.
    PERFORM set_config('{{ bypass }}', 'on', true);
    EXECUTE $update{{ tag }}$
        WITH repair(part, place, was, becomes) AS MATERIALIZED (
            SELECT playlist.tableoid, playlist.ctid, {{ contents }},
                {{ repaired }}
            FROM unnest($1, $2) AS locked(part, place)
            JOIN {{ table }} AS playlist
                ON playlist.tableoid = locked.part AND playlist.ctid = locked.place
        ), written(id, was, becomes, key) AS (
            UPDATE {{ table }} AS playlist SET {{ column }} = repair.becomes
            FROM repair
            WHERE playlist.tableoid = repair.part AND playlist.ctid = repair.place
                AND playlist.{{ id }} BETWEEN $3 AND $4
                AND record_image_ne(ROW(repair.was), ROW(repair.becomes))
            RETURNING playlist.{{ id }}, repair.was, {{ contents }},
                $update{{ tag }}$ || row_key || $update{{ tag }}$
        )
        INSERT INTO {{ journal }}
            (row_id, old_contents, new_contents, row_key, twin_keys)
        SELECT id::text, was, becomes, key, ARRAY(
            SELECT $update{{ tag }}$ || row_key || $update{{ tag }}$
            FROM {{ table }} AS playlist
            WHERE playlist.{{ id }} = written.id
                AND record_image_eq(ROW({{ contents }}), ROW(written.becomes)))
        FROM written
    $update{{ tag }}$ USING tables, places, low, high;
    GET DIAGNOSTICS repaired = ROW_COUNT;
    PERFORM set_config('{{ bypass }}', outer_bypass, true);
END
{% endcall %}
