{% extends "steps/frame.sql" %}
{% block header %}
-- Written by `playlist-normalizer generate`. To change it, change the settings and run that again.
--
-- Removes what install.sql created, and changes no playlist. If an object of yours depends on one
-- of the functions, it names that object and changes nothing.
{% if not purge %}
-- A backfill journal that holds changes stays, with its schema.
{% endif %}
--
-- Run      psql -v ON_ERROR_STOP=1 -f uninstall.sql
-- Locks    ACCESS EXCLUSIVE on the table, for a moment: readers and writers both wait for it.
--          After waiting 500 ms for a lock, it gives up.

{% endblock %}
{% block body %}
DECLARE
    ours regprocedure[] := ARRAY(
        SELECT DISTINCT to_regprocedure(format('%I.%s', {{ schema_text }}, signature))
        FROM unnest(ARRAY(SELECT jsonb_object_keys(installed -> 'routines')) || ARRAY[
{% for routine in routines.values() %}
            '{{ routine.signature }}'{{ "" if loop.last else "," }}
{% endfor %}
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
            {{ schema_call_pattern }}
            || (SELECT '(' || string_agg(proname, '|') || ')[[:>:]]'
                FROM pg_proc WHERE oid = ANY (ours)))
    ) AS found(description);
    IF dependents IS NOT NULL THEN
        RAISE EXCEPTION 'nothing was removed, because our functions are used by: %', dependents
            USING ERRCODE = '{{ refusal }}';
    END IF;

    IF to_regclass({{ journal_text }}) IS NOT NULL THEN
        LOCK TABLE {{ journal }};
{% if purge %}
        DROP TABLE {{ journal }};
{% else %}
        IF EXISTS (SELECT FROM {{ journal }}) THEN
            RAISE NOTICE 'the journal % holds changes, so it stays',
                to_regclass({{ journal_text }});
        ELSE
            DROP TABLE {{ journal }};
        END IF;
{% endif %}
    END IF;

    IF our_triggers <> '{}' THEN
{% filter indent(4, first=true) %}
{% with lock_mode = "'ACCESS EXCLUSIVE'" %}
{% include "steps/lock_table.sql" %}
{% endwith %}
{% endfilter %}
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
        DROP SCHEMA {{ schema }};
    END IF;
END;
{% endblock %}
