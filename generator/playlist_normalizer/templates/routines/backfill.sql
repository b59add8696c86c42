{# No search_path here: the table's own triggers run inside these, and may count on the caller's. #}
{% set guarded = {"row_security": "off", "jit": "off"} %}
-- A backfill's progress is a value that its caller holds, so a crash leaves nothing to clean up.
-- `todo` lists [first id, last id, batch size]. Its end is fixed here; the trigger covers the rest.
{% call define("backfill_start", "batch_size integer, force boolean", "jsonb", form="block", volatility="VOLATILE", settings=guarded) %}
#variable_conflict use_variable
BEGIN
    IF batch_size >= 1 IS NOT TRUE THEN
        RAISE EXCEPTION 'batch_size must be 1 or more' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    PERFORM FROM {{ table }} AS playlist WHERE playlist.{{ id }} IS NULL LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'some rows have no %: choose an id_column without NULLs', {{ id_text }};
    END IF;
    IF force IS NOT TRUE THEN
        PERFORM {{ fn.check_salt() }};
    END IF;
    RETURN jsonb_build_object(
        'todo', jsonb_build_array(jsonb_build_array(
            (SELECT playlist.{{ id }} FROM {{ table }} AS playlist
                ORDER BY 1 LIMIT 1)::text,
            (SELECT playlist.{{ id }} FROM {{ table }} AS playlist
                ORDER BY 1 DESC LIMIT 1)::text,
            batch_size)),
        'again', '[]'::jsonb, 'round', 1, 'scanned', 0, 'repaired', 0, 'locked', 0, 'failed', 0);
END
{% endcall %}

-- Does one batch. The caller commits, sleeps for `pause` seconds, and calls again until `done`.
{% call define("backfill_step", "progress jsonb, delay double precision, dry_run boolean", "jsonb", form="block", volatility="VOLATILE",
    settings=dict(guarded, lock_timeout="500ms")) %}
#variable_conflict use_variable
DECLARE
    low {{ table }}.{{ id }}%TYPE := progress #>> '{todo, 0, 0}';
    high {{ table }}.{{ id }}%TYPE := progress #>> '{todo, 0, 1}';
    size integer := (progress #> '{todo, 0, 2}')::integer;
    todo jsonb := (progress -> 'todo') - 0;
    again jsonb := progress -> 'again';
    round integer := (progress -> 'round')::integer;
    locked bigint := (progress -> 'locked')::bigint;
    failed bigint := (progress -> 'failed')::bigint;
    batch_end low%TYPE;
    next_start low%TYPE;
    scanned bigint;
    repaired bigint := 0;
    left_ids text[];
    pause double precision := 0;
BEGIN
    -- A batch takes all rows of an id, because the rest of the key can change under it.
    SELECT batch.id, count(*) OVER () INTO batch_end, scanned
    FROM (
        SELECT playlist.{{ id }} FROM {{ table }} AS playlist
        WHERE playlist.{{ id }} BETWEEN low AND high
        ORDER BY 1 FETCH FIRST (size) ROWS WITH TIES
    ) AS batch(id)
    ORDER BY 1 DESC LIMIT 1;
    SELECT playlist.{{ id }} INTO next_start FROM {{ table }} AS playlist
    WHERE playlist.{{ id }} > batch_end AND playlist.{{ id }} <= high
    ORDER BY 1 LIMIT 1;
    IF FOUND THEN
        todo := jsonb_build_array(jsonb_build_array(next_start::text, high::text, size)) || todo;
    END IF;

    BEGIN
        SELECT * INTO repaired, left_ids
        FROM {{ fn.repair_range("low::text", "batch_end::text", "dry_run") }};
        IF dry_run THEN
            repaired := cardinality(left_ids);
        ELSIF left_ids <> '{}' THEN
            locked := locked + cardinality(left_ids);
            again := again || jsonb_build_array(
                jsonb_build_array(left_ids[1], left_ids[cardinality(left_ids)], size));
        END IF;
    EXCEPTION
        WHEN lock_not_available OR transaction_rollback THEN  -- in one of the table's own triggers
            locked := locked + scanned;
            again := again || jsonb_build_array(
                jsonb_build_array(low::text, batch_end::text, size));
        WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded
            OR plpgsql_error THEN
            -- One row must not stop the rest: narrow the batch down to its id, and name it.
            IF size > 1 THEN
                todo := jsonb_build_array(
                    jsonb_build_array(low::text, batch_end::text, greatest(1, size / 10))) || todo;
                scanned := 0;
            ELSE
                failed := failed + 1;
                RAISE WARNING 'playlist-normalizer: row % cannot be repaired, SQLSTATE %: %',
                    {{ fn.excerpt("to_jsonb(batch_end)") }},
                    SQLSTATE, left(SQLERRM, 200);
            END IF;
    END;

    IF repaired > 0 AND NOT dry_run THEN
        pause := delay;
    END IF;
    progress := progress || jsonb_build_object(
        'scanned', (progress -> 'scanned')::bigint
            + CASE round WHEN 1 THEN coalesce(scanned, 0) ELSE 0 END,
        'repaired', (progress -> 'repaired')::bigint + repaired,
        'failed', failed);
    -- Come back for locked rows five times, after 0.25 to 4 s.
    IF todo = '[]' AND again <> '[]' AND round <= 5 THEN
        RETURN progress || jsonb_build_object('todo', again, 'again', '[]'::jsonb,
            'round', round + 1, 'locked', 0, 'pause', 2 ^ round / 8, 'done', false);
    END IF;
    RETURN progress || jsonb_build_object('todo', todo, 'again', again,
        'locked', locked, 'pause', pause, 'done', todo = '[]');
END
{% endcall %}

-- PUBLIC. Repairs every old row, in short transactions. Call it outside a transaction.
{% call define("backfill",
    "IN batch_size integer DEFAULT 500, IN delay double precision DEFAULT 0, IN dry_run boolean DEFAULT false, IN force boolean DEFAULT false",
    none, form="block", volatility="VOLATILE") %}
DECLARE
    progress jsonb := {{ fn.backfill_start("batch_size", "force") }};
BEGIN
    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        progress := {{ fn.backfill_step("progress", "delay", "dry_run") }};
        COMMIT;
        RAISE NOTICE 'scanned %, % %', progress -> 'scanned',
            CASE WHEN dry_run THEN 'would repair' ELSE 'repaired' END, progress -> 'repaired';
        EXIT WHEN progress -> 'done' = 'true';
        PERFORM pg_sleep((progress -> 'pause')::double precision);
    END LOOP;
    IF progress @@ '$.locked + $.failed > 0' THEN
        RAISE EXCEPTION '% row(s) stayed locked and % failed; the other repairs are committed',
            progress -> 'locked', progress -> 'failed' USING ERRCODE = '{{ refusal }}';
    END IF;
END
{% endcall %}
