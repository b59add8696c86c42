-- Written by `playlist-normalizer generate`. To change it, change the settings and run that again.
--
-- Removes what install.sql created, and changes no playlist. If an object of yours depends on one
-- of the functions, it names that object and changes nothing.
-- A backfill journal that holds changes stays, with its schema.
--
-- Run      psql -v ON_ERROR_STOP=1 -f uninstall.sql
-- Locks    ACCESS EXCLUSIVE on the table, for a moment: readers and writers both wait for it.
--          After waiting 500 ms for a lock, it gives up.

DO $migration$
DECLARE
    -- These settings would outlive the block in a runner's transaction, so its end puts them back.
    outer_search_path text := pg_catalog.current_setting('search_path');
    outer_lock_timeout text := pg_catalog.current_setting('lock_timeout');
    outer_quoting text := pg_catalog.current_setting('quote_all_identifiers');
    target regclass;
    table_family regclass[];  -- the table, then its partitions
    our_schema oid;
    trigger_function oid;
    installed jsonb;
    item record;
BEGIN

PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
PERFORM set_config('lock_timeout', '500ms', true);
PERFORM set_config('quote_all_identifiers', 'off', true);

IF current_setting('server_version_num')::integer < 140000 THEN
    RAISE EXCEPTION 'playlist-normalizer needs PostgreSQL 14 or later, and this is %',
        current_setting('server_version');
END IF;

-- One change at a time: two sessions that replace the same function would collide.
PERFORM pg_advisory_xact_lock(180626358876398867);

target := to_regclass('"public"."playlists"');
our_schema := (SELECT oid FROM pg_namespace WHERE nspname = 'playlist_normalizer');
trigger_function := (
    SELECT oid FROM pg_proc
    WHERE pronamespace = our_schema AND proname = 'normalize_row' AND pronargs = 0);
table_family := ARRAY(
    WITH RECURSIVE family(member) AS (
        SELECT target::oid WHERE target IS NOT NULL
        UNION ALL
        SELECT inhrelid
        FROM family, pg_inherits, pg_class
        WHERE inhparent = member AND pg_class.oid = inhrelid AND relispartition
    ) SELECT member FROM family);

BEGIN
    installed := (
        SELECT substring(prosrc FROM '[{].*[}]')::jsonb
        FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
        WHERE nspname = 'playlist_normalizer' AND proname = 'manifest' AND pronargs = 0
    );
EXCEPTION WHEN OTHERS THEN
    installed := NULL;  -- damaged
END;
IF installed @@ '$.revision > 1' THEN
    RAISE EXCEPTION 'the install is revision %, newer than this revision 1: use a newer release',
        installed -> 'revision' USING ERRCODE = 'PN001';
END IF;

FOR item IN
    SELECT tgrelid::regclass AS other FROM pg_trigger
    WHERE tgfoid = trigger_function AND tgparentid = 0
        AND tgname = 'zzz_playlist_normalizer_insert' AND tgrelid IS DISTINCT FROM target
LOOP
    RAISE EXCEPTION 'schema % serves table %: each table needs a "schema" setting of its own',
        quote_ident('playlist_normalizer'), item.other USING ERRCODE = 'PN001';
END LOOP;

FOR item IN
    SELECT relowner::regrole AS owner FROM pg_class
    WHERE oid = target AND NOT pg_has_role(relowner, 'USAGE')
LOOP
    RAISE EXCEPTION 'run this as the owner of %, which is %', target, item.owner
        USING ERRCODE = 'insufficient_privilege';
END LOOP;

DECLARE
    ours regprocedure[] := ARRAY(
        SELECT DISTINCT to_regprocedure(format('%I.%s', 'playlist_normalizer', signature))
        FROM unnest(ARRAY(SELECT jsonb_object_keys(installed -> 'routines')) || ARRAY[
            'hashid_slot(integer)',
            'hashid_digit(integer, integer)',
            'hashid_weight(integer)',
            'bytes_of(text)',
            'hashid_core(text)',
            'hashid_padded(text, bigint)',
            'hashid_bytes(text)',
            'hashid_row(bytea)',
            'hashid_number(bytea, integer)',
            'hashid_checked(text, bytea, integer, bigint)',
            'decode_hashid(text)',
            'read_decimal(text)',
            'is_ambiguous(text, integer)',
            'read_track(jsonb, text)',
            'read_entries(jsonb)',
            'is_canonical(jsonb)',
            'rewrite_sdk_entries(jsonb)',
            'entries_of(jsonb)',
            'why_unread(jsonb)',
            'examine(jsonb)',
            'normalize_contents(jsonb)',
            'problems(jsonb)',
            'lacks_times(jsonb)',
            'whole_seconds(numeric)',
            'fill_times(jsonb, jsonb, numeric)',
            'excerpt(jsonb)',
            'describe(jsonb, integer[])',
            'normalize_row()',
            'check_salt()',
            'repair_range(text, text, boolean)',
            'backfill_start(integer, boolean)',
            'backfill_step(jsonb, double precision, boolean)',
            'backfill(integer, double precision, boolean, boolean)',
            'manifest()'
        ]) AS signature
        WHERE installed IS NOT NULL OR trigger_function IS NOT NULL);
    our_triggers oid[] := ARRAY(
        SELECT oid FROM pg_trigger
        WHERE tgfoid = trigger_function AND tgrelid = ANY (table_family));
    dependents text;
BEGIN
    ours := array_remove(ours, NULL);

    -- The catalog does not track calls from a function's body, so those are found by their text.
    SELECT string_agg(DISTINCT description, '; ') INTO dependents
    FROM (
        SELECT pg_describe_object(classid, objid, objsubid)
        FROM pg_depend
        WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (ours) AND deptype = 'n'
            AND NOT (classid = 'pg_trigger'::regclass AND objid = ANY (our_triggers))
        UNION ALL
        SELECT pg_describe_object(tableoid, oid, 0)
        FROM pg_proc
        WHERE oid <> ALL (ours) AND ours <> '{}' AND prosrc ~* (
            E'(?<![\\w"$])("playlist_normalizer"|playlist_normalizer)\\s*\\.\\s*"?'
            || (SELECT '(' || string_agg(proname, '|') || ')[[:>:]]'
                FROM pg_proc WHERE oid = ANY (ours)))
    ) AS found(description);
    IF dependents IS NOT NULL THEN
        RAISE EXCEPTION 'nothing was removed, because our functions are used by: %', dependents
            USING ERRCODE = 'PN001';
    END IF;

    IF to_regclass('"playlist_normalizer"."journal"') IS NOT NULL THEN
        LOCK TABLE "playlist_normalizer"."journal";
        IF EXISTS (SELECT FROM "playlist_normalizer"."journal") THEN
            RAISE NOTICE 'the journal % holds changes, so it stays',
                to_regclass('"playlist_normalizer"."journal"');
        ELSE
            DROP TABLE "playlist_normalizer"."journal";
        END IF;
    END IF;

    IF our_triggers <> '{}' THEN
        -- All partitions share one 500 ms allowance, because writers wait while we do.
        DECLARE
            deadline timestamptz := clock_timestamp() + interval '500 ms';
            member regclass;
        BEGIN
            FOREACH member IN ARRAY table_family LOOP
                CONTINUE WHEN (SELECT relkind = 'f' FROM pg_class WHERE oid = member);
                PERFORM set_config('lock_timeout', greatest(1,
                    floor(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);
                EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', member,
                    'ACCESS EXCLUSIVE');
            END LOOP;
        EXCEPTION WHEN lock_not_available THEN
            RAISE EXCEPTION '% stayed locked for 500 ms, so nothing was changed: try again', member
                USING ERRCODE = 'lock_not_available';
        END;
    END IF;
    FOR item IN
        SELECT tgname FROM pg_trigger WHERE oid = ANY (our_triggers) AND tgrelid = target
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', item.tgname, target);
    END LOOP;
    IF ours <> '{}' THEN
        EXECUTE 'DROP ROUTINE ' || array_to_string(ours, ', ');
    END IF;

    -- A schema that you made, or that holds anything else, stays.
    IF obj_description(our_schema, 'pg_namespace') = 'Created by playlist-normalizer'
        AND NOT EXISTS (
            SELECT FROM pg_depend
            WHERE refclassid = 'pg_namespace'::regclass AND refobjid = our_schema)
    THEN
        DROP SCHEMA "playlist_normalizer";
    END IF;
END;

PERFORM set_config('quote_all_identifiers', outer_quoting, true);
PERFORM set_config('lock_timeout', outer_lock_timeout, true);
PERFORM set_config('search_path', outer_search_path, true);

END
$migration$;
