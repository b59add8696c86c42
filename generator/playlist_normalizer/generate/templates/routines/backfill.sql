{% from "shared/is_stored.sql" import is_stored with context %}
{% from "shared/repaired.sql" import repaired, is_suspect with context %}
{% set this_row = "playlist.%s = item.id AND playlist.tableoid = item.part AND playlist.ctid = item.address" % id %}
{% include "routines/salt.sql" +%}
-- Commits, sleeps, and sets up the backfill's next transaction.
{% call routine("next_transaction", {"pause": "double precision"}, volatile=true) %}
BEGIN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    PERFORM pg_sleep(pause);
    SET LOCAL {{ bypass }} = direct;  -- or the trigger would do the work again
    SET LOCAL row_security = off;  -- a hidden row is an error
    SET LOCAL jit = off;
    -- Under these three, an id's text reads back as the same id.
    SET LOCAL DateStyle = iso;
    SET LOCAL IntervalStyle = postgres;
    SET LOCAL extra_float_digits = 1;
    -- An extension's type, such as citext, is compared by its own operators.
    PERFORM set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), operator_schema), true)
    FROM (
{% include "shared/id_operators.sql" %}
    ) AS id_type WHERE operator_schema <> 'pg_catalog';
END
{% endcall %}

-- API. Repairs and journals every old row, one at a time. Call it outside a transaction.
{% call routine("backfill", {"batch_size": "integer", "delay": "double precision", "dry_run": "boolean", "force": "boolean"}, volatile=true,
    defaults={"batch_size": "500", "delay": "0", "dry_run": "false", "force": "false"}) %}
#variable_conflict use_variable
DECLARE
    started jsonb := to_jsonb(now());
    -- Only the catalog knows the primary key, so the two queries that read it are dynamic.
    row_key text := (
{% include "shared/row_key.sql" %}
    );
    counted record;
    item record;
    change record;           -- of this row: was, and becomes
    landed record;           -- where it was stored
    stored jsonb;
    keys jsonb[];
    origin text;
    note text;
    repaired bigint := 0;
    unpaused bigint := 0;    -- repairs since the last delay
    tried integer := 0;      -- rows in this transaction
    commit_at timestamptz;
    stalls integer;          -- rows in a row that have had to yield to a writer
    written text[];          -- the addresses at which this run has left the rows of last_id
    last_id text;
    busy text[];             -- for each row that the last round found locked or moved, its id
    next_round text[] := '{}'::text[];
    failed text[] := '{}'::text[];  -- addresses
BEGIN
    IF batch_size >= 1 IS NOT TRUE THEN
        RAISE EXCEPTION 'batch_size must be 1 or more' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    CALL {{ schema }}.next_transaction(0);
    FOR note IN
{% with paged = table_text %}
{% include "shared/missing_indexes.sql" %}
{% endwith %}
    LOOP
        RAISE NOTICE '%', note;
    END LOOP;
    SELECT count(*) AS scanned, count(playlist.{{ id }}) AS ids INTO counted FROM {{ table }} AS playlist;
    IF counted.ids < counted.scanned THEN
        RAISE EXCEPTION 'some rows have no %: choose an id_column without NULLs', {{ id_text }};
    ELSIF force IS NOT TRUE THEN
        PERFORM {{ schema }}.check_salt();
    END IF;

    FOR round IN 1..6 LOOP  -- it comes back for busy rows five times, after 0.25 to 4 s
        stalls := 0;
        commit_at := NULL;
        FOR item IN EXECUTE 'SELECT ' || row_key || $query{{ tag }}$ AS key, playlist.{{ id }} AS id,
                playlist.tableoid AS part, playlist.ctid AS address, playlist.xmin AS version
            FROM {{ table }} AS playlist
            WHERE CASE WHEN $1 OR playlist.{{ id }}::text IN (SELECT unnest($2))
                    AND (playlist.tableoid, playlist.ctid)::text <> ALL ($3)
                THEN {{ is_suspect("playlist." ~ column) }} END
            ORDER BY 2$query{{ tag }}$ USING round = 1, busy, failed
        LOOP
            -- The first commit reads that query to its end, so it comes before any lock. Past 64
            -- blocks that have written, a transaction would slow every other session's snapshots.
            IF commit_at IS NULL OR clock_timestamp() > commit_at OR tried = 60 OR unpaused = batch_size THEN
                CALL {{ schema }}.next_transaction(CASE WHEN unpaused = batch_size AND NOT dry_run THEN delay END);
                SET LOCAL lock_timeout = '50ms';  -- it gives way before a writer's deadlock check
                IF unpaused = batch_size THEN
                    RAISE NOTICE '% % so far', CASE WHEN dry_run THEN 'would repair' ELSE 'repaired' END, repaired;
                END IF;
                unpaused := unpaused % batch_size;
                tried := 0;
                commit_at := clock_timestamp() + interval '100 ms';
            END IF;
            tried := tried + 1;
            BEGIN
                -- Only the version that the query saw is read and locked, so no edit can be overwritten.
                SELECT playlist.{{ column }} AS was, {{ repaired() }} AS becomes
                INTO change FROM {{ table }} AS playlist
                WHERE {{ this_row }} AND playlist.xmin = item.version;
                CONTINUE WHEN FOUND AND record_image_eq(ROW(change.was), ROW(change.becomes));
                IF FOUND AND dry_run IS NOT TRUE THEN
                    PERFORM FROM {{ table }} AS playlist
                    WHERE {{ this_row }}
                        AND playlist.xmin = item.version AND stalls < 50
                    FOR NO KEY UPDATE SKIP LOCKED;  -- waiting could make a writer the victim of a deadlock
                END IF;
                IF NOT FOUND THEN
                    next_round := next_round || item.id::text;
                    CONTINUE;
                ELSIF dry_run IS NOT TRUE THEN
                    SET CONSTRAINTS ALL DEFERRED;
                    UPDATE {{ table }} AS playlist SET {{ column }} = change.becomes
                    WHERE {{ this_row }}
                    RETURNING playlist.tableoid AS part, playlist.ctid AS address INTO landed;
                    SET CONSTRAINTS ALL IMMEDIATE;  -- at COMMIT, no handler could catch a deferred trigger's error
                    landed.address := currtid2(landed.part::regclass::text, landed.address);  -- if a trigger wrote it again
                    SELECT playlist.{{ column }} INTO stored FROM {{ table }} AS playlist
                    WHERE playlist.{{ id }} = item.id AND playlist.tableoid = landed.part AND playlist.ctid = landed.address;
                    IF ({{ is_stored("stored", "change.becomes", "change.was") | indent(20) }}) IS NOT TRUE
                    THEN
                        RAISE EXCEPTION 'a trigger on the table kept the repair from being stored';
                    END IF;

                    -- `restore` needs this row's key, then those of the id's rows that held the new value already.
                    written := CASE WHEN item.id::text = last_id THEN written END;
                    keys := ARRAY[item.key];
                    PERFORM FROM {{ table }} AS playlist
                    WHERE playlist.{{ id }} = item.id AND (playlist.tableoid <> landed.part OR playlist.ctid <> landed.address) LIMIT 1;
                    IF FOUND THEN
                        EXECUTE 'SELECT array_agg(' || row_key || $query{{ tag }}$ ORDER BY (playlist.tableoid, playlist.ctid)::text <> $3)
                            FROM {{ table }} AS playlist
                            WHERE playlist.{{ id }} = $1 AND playlist.{{ column }} = $2
                                AND (playlist.tableoid, playlist.ctid)::text NOT IN (SELECT unnest($4))$query{{ tag }}$
                        INTO keys USING item.id, stored, landed::text, written;
                    END IF;
                    INSERT INTO {{ journal }} (row_id, old_contents, new_contents, row_key, twin_keys)
                    VALUES (item.id::text, change.was, stored, keys[1],
                        CASE WHEN cardinality(keys) <= 6 THEN keys[2:] ELSE ARRAY['null'::jsonb] END);
                    written := written || landed::text;
                    last_id := item.id::text;
                END IF;
                repaired := repaired + 1;
                unpaused := unpaused + 1;
                stalls := 0;
            EXCEPTION WHEN OTHERS OR assert_failure OR query_canceled THEN
                -- A trigger can RAISE any SQLSTATE, so only the server's own errors are judged by their class.
                GET STACKED DIAGNOSTICS origin = PG_EXCEPTION_CONTEXT;
                origin := CASE WHEN split_part(origin, chr(10), 1) ~ '(RAISE|ASSERT)$' THEN 'P0001' ELSE SQLSTATE END;
                IF left(origin, 2) IN ({{ database_failures }}) THEN
                    RAISE;  -- the database itself is failing
                ELSIF origin IN ('55P03', '40P01', '40001') THEN
                    next_round := next_round || item.id::text;
                    stalls := stalls + 1;
                ELSE
                    IF dry_run IS NOT TRUE THEN  -- an error that comes with no row too stops the run here
                        UPDATE {{ table }} AS playlist SET {{ column }} = NULL WHERE false;
                        INSERT INTO {{ journal }} (row_id) SELECT NULL WHERE false;
                    END IF;
                    failed := failed || (item.part, item.address)::text;
                    RAISE WARNING 'playlist-normalizer: row % cannot be repaired, SQLSTATE %: %',
                        left(to_jsonb(item.id)::text, 160), SQLSTATE, left(SQLERRM, 200) USING ERRCODE = '01PN3';
                END IF;
            END;
        END LOOP;
        busy := next_round;
        next_round := '{}';
        CALL {{ schema }}.next_transaction(CASE WHEN busy <> '{}' AND round < 6 THEN 2 ^ round / 8 END);
        EXIT WHEN busy = '{}';
    END LOOP;

    IF repaired > 0 AND dry_run IS NOT TRUE THEN
        RAISE NOTICE 'to undo this run: playlist-normalizer restore --since %{{ " --config FILE" if not is_default }}', started #>> '{}';
    END IF;
    RAISE NOTICE 'scanned %, % %', counted.scanned, CASE WHEN dry_run THEN 'would repair' ELSE 'repaired' END, repaired;
    IF busy || failed <> '{}' THEN
        RAISE EXCEPTION '% row(s) stayed locked and % failed; the other repairs are committed',
            cardinality(busy), cardinality(failed) USING ERRCODE = '{{ refusal }}';
    END IF;
END
{% endcall %}
