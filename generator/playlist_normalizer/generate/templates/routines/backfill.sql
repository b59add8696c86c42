{% macro settings() %}
SET row_security = off
SET jit = off
SET lock_timeout = '500ms'
SET DateStyle = iso
SET IntervalStyle = postgres
SET extra_float_digits = 1
{%- endmacro %}
-- A backfill's progress is a value that its caller holds, so a crash leaves nothing to clean up.
-- Its end is fixed here; the trigger covers the rest. The last three settings make an id's text
-- read back as the same id.
CREATE OR REPLACE FUNCTION {{ schema }}.start_backfill(batch_size integer, force boolean)
RETURNS jsonb
LANGUAGE plpgsql
{{ settings() }}
AS $body{{ tag }}$
#variable_conflict use_variable
DECLARE
    first_id text := (SELECT playlist.{{ id }} FROM {{ table }} AS playlist ORDER BY 1 LIMIT 1)::text;
    last_id text := (SELECT playlist.{{ id }} FROM {{ table }} AS playlist ORDER BY 1 DESC LIMIT 1)::text;
BEGIN
    IF batch_size >= 1 IS NOT TRUE THEN
        RAISE EXCEPTION 'batch_size must be 1 or more' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    IF last_id IS NULL AND EXISTS (SELECT FROM {{ table }}) THEN  -- NULL sorts last
        RAISE EXCEPTION 'some rows have no %: choose an id_column without NULLs', {{ id_text }};
    END IF;
    IF force IS NOT TRUE THEN
        PERFORM {{ schema }}.check_salt();
    END IF;
    RETURN jsonb_build_object(
        'started', now(), 'batch_size', batch_size, 'pace', 5, 'round', 1, 'stalls', 0,
        'todo', jsonb_build_array(jsonb_build_object('first_id', first_id, 'last_id', last_id)),
        'again', '[]'::jsonb, 'scanned', 0, 'repaired', 0, 'locked', 0, 'failed', 0);
END
$body{{ tag }}$;

-- Does one batch. The caller commits, sleeps for `pause` seconds, and calls again until `done`.
CREATE OR REPLACE FUNCTION {{ schema }}.continue_backfill(
    progress jsonb, delay double precision, dry_run boolean)
RETURNS jsonb
LANGUAGE plpgsql
{{ settings() }}
AS $body{{ tag }}$
#variable_conflict use_variable
DECLARE
    state record;
    range record;
    batch record;
    outcome record;
    began timestamptz;
    only_count boolean;
BEGIN
    SELECT * INTO state FROM jsonb_to_record(progress || '{"pause": 0, "done": false}') AS fields(
        started timestamptz, batch_size integer, pause double precision, done boolean,
        todo jsonb,          -- the ranges of ids that this round has left
        again jsonb,         -- the ranges with locked rows, for the next round
        extending boolean,   -- whether the batch before this one had locked rows
        round integer,
        pace integer,        -- how many rows take about a tenth of a second to repair
        stalls integer,      -- how many ids in a row have had to yield to a writer
        scanned bigint, repaired bigint, locked bigint, failed bigint);
    SELECT * INTO range FROM jsonb_to_record(state.todo -> 0) AS fields(first_id text, last_id text);
    IF range.first_id IS NULL THEN  -- the table is empty
        state.done := true;
        RETURN to_jsonb(state);
    END IF;

    -- An extension's type, such as citext, sorts by its own operators, so BETWEEN must find them.
    PERFORM set_config('search_path',
        concat_ws(', ', nullif(current_setting('search_path'), ''), id_type.operator_schema), true)
    FROM (
{% include "shared/id_operators.sql" %}
    ) AS id_type WHERE id_type.operator_schema <> 'pg_catalog';

    -- When id after id has had to yield, the rest of the round only counts what it leaves.
    only_count := dry_run OR state.stalls >= 50;
    batch := {{ schema }}.next_batch(range.first_id, range.last_id, state.batch_size, state.pace);
    IF batch.suspects > 0 THEN
        began := clock_timestamp();
        outcome := {{ schema }}.repair_ids(batch.first_suspect, batch.last_suspect, only_count);
        IF outcome.postponed > 0 AND batch.first_suspect <> batch.last_suspect THEN
            state.pace := greatest(1, least(state.pace, batch.suspects) / 4);  -- try fewer ids
            RETURN to_jsonb(state);
        END IF;
        IF outcome.repaired > 0 OR only_count THEN
            state.pace := greatest(1, least(state.batch_size, state.pace * 4::bigint, batch.suspects * 0.1
                / greatest(0.001, extract(epoch FROM clock_timestamp() - began))));
        END IF;
        state.stalls := CASE WHEN outcome.repaired > 0 THEN 0 ELSE state.stalls + sign(outcome.postponed) END;
        state.pause := CASE WHEN outcome.repaired > 0 THEN delay ELSE 0 END;
        state.repaired := state.repaired + CASE WHEN dry_run THEN outcome.locked ELSE outcome.repaired END;

        outcome.locked := CASE WHEN dry_run THEN 0 ELSE outcome.locked + outcome.postponed END;
        IF outcome.failed > 0 THEN  -- this id has been named, and is not tried again
            state.failed := state.failed + outcome.failed + outcome.locked;
        ELSIF outcome.locked > 0 THEN
            state.locked := state.locked + outcome.locked;
            state.again := CASE WHEN state.extending
                THEN jsonb_set(state.again, '{-1, last_id}', to_jsonb(batch.last_suspect))
                ELSE state.again || jsonb_build_object('first_id', batch.first_suspect, 'last_id', batch.last_suspect)
            END;
        END IF;
        state.extending := outcome.failed = 0 AND outcome.locked > 0 AND batch.next_id IS NOT NULL;
    ELSE
        state.extending := false;
    END IF;

    state.scanned := state.scanned + CASE WHEN state.round = 1 THEN batch.scanned ELSE 0 END;
    state.todo := CASE WHEN batch.next_id IS NULL THEN state.todo - 0
        ELSE jsonb_set(state.todo, '{0, first_id}', to_jsonb(batch.next_id)) END;
    -- Come back for locked rows five times, after 0.25 to 4 s.
    IF state.todo = '[]' AND state.again <> '[]' AND state.round <= 5 THEN
        state.pause := greatest(state.pause, 2 ^ state.round / 8);
        state.round := state.round + 1;
        state.todo := state.again;
        state.again := '[]';
        state.locked := 0;
        state.stalls := 0;
    END IF;
    state.done := state.todo = '[]';
    RETURN to_jsonb(state);
END
$body{{ tag }}$;

-- API. Repairs every old row, in short transactions. Call it outside a transaction.
CREATE OR REPLACE PROCEDURE {{ schema }}.backfill(
    IN batch_size integer DEFAULT 500, IN delay double precision DEFAULT 0,
    IN dry_run boolean DEFAULT false, IN force boolean DEFAULT false)
LANGUAGE plpgsql AS $body{{ tag }}$
DECLARE
    progress jsonb := {{ schema }}.start_backfill(batch_size, force);
BEGIN
    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        progress := {{ schema }}.continue_backfill(progress, delay, dry_run);
        COMMIT;
        IF progress @@ '$.done == true && $.repaired > 0' AND NOT dry_run THEN
            RAISE NOTICE 'to undo this run: playlist-normalizer restore --since %{{ " --config FILE" if not is_default }}', progress ->> 'started';
        END IF;
        IF progress @@ '$.done == true || $.scanned > 0' THEN
            RAISE NOTICE 'scanned %, % %', progress -> 'scanned',
                CASE WHEN dry_run THEN 'would repair' ELSE 'repaired' END, progress -> 'repaired';
        END IF;
        EXIT WHEN progress -> 'done' = 'true';
        PERFORM pg_sleep((progress -> 'pause')::double precision);
    END LOOP;
    IF progress @@ '$.locked + $.failed > 0' THEN
        RAISE EXCEPTION '% row(s) stayed locked and % failed; the other repairs are committed',
            progress -> 'locked', progress -> 'failed' USING ERRCODE = '{{ refusal }}';
    END IF;
END
$body{{ tag }}$;
