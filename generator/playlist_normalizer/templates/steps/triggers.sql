{% macro seal() -%}
encode(sha256(convert_to(
                ROW(item.definition, column_number, tgfoid, tgtype, tgattr, tgargs, tgqual)::text,
                'UTF8')), 'hex')
{%- endmacro %}
---------------------------------------------------------------------------------------------------
-- The triggers. Only this step locks the table, and only if a trigger has to change.
---------------------------------------------------------------------------------------------------

DECLARE
    column_number smallint := (
        SELECT attnum FROM pg_attribute WHERE attrelid = target AND attname = {{ column_text }});
    strays name[] := ARRAY(  -- ours, but renamed or copied by hand
        SELECT tgname FROM pg_trigger
        WHERE tgrelid = target AND tgfoid = trigger_function
            AND tgname NOT IN ({{ insert_trigger_text }}, {{ update_trigger_text }}));
    stray name;
    keep_states text;
BEGIN
FOR item IN
{% include "queries/triggers.sql" %}
LOOP
    -- Printing a trigger locks its table. So its comment holds a digest of the live catalog row,
    -- and only a mismatch, as after a dump and restore, makes us print it.
    CONTINUE WHEN strays = '{}' AND (
        SELECT CASE
            WHEN obj_description(oid, 'pg_trigger') = {{ seal() }}
            THEN true ELSE pg_get_triggerdef(oid) = item.definition END
        FROM pg_trigger WHERE tgrelid = target AND tgname = item.name);

{% with lock_mode = "CASE WHEN strays = '{}' THEN 'SHARE ROW EXCLUSIVE' ELSE 'ACCESS EXCLUSIVE' END" %}
{% include "steps/lock_table.sql" %}
{% endwith %}

    -- Replacing a trigger enables it. Each partition gets back the state that it had, or, where
    -- this trigger was missing, the state of the other one.
    SELECT string_agg(format('ALTER TABLE ONLY %s %s TRIGGER %I', member, CASE tgenabled
        WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA'
    END, item.name), ';')
    INTO keep_states
    FROM unnest(table_family) AS member, LATERAL (
        SELECT tgenabled FROM pg_trigger
        WHERE tgrelid = member AND (tgname = item.name OR tgfoid = trigger_function)
        ORDER BY tgname = item.name DESC LIMIT 1
    ) AS earlier
    WHERE tgenabled <> 'O';

    EXECUTE 'CREATE OR REPLACE' || substr(item.definition, length('CREATE') + 1);
    EXECUTE coalesce(keep_states, '');
    EXECUTE format('COMMENT ON TRIGGER %I ON %s IS %L', item.name, target, (
        SELECT {{ seal() }}
        FROM pg_trigger WHERE tgrelid = target AND tgname = item.name));
END LOOP;

FOREACH stray IN ARRAY strays LOOP
    EXECUTE format('DROP TRIGGER %I ON %s', stray, target);
END LOOP;

IF EXISTS (SELECT FROM pg_trigger WHERE tgfoid = trigger_function AND tgenabled IN ('D', 'R')) THEN
    RAISE NOTICE 'a trigger was disabled, and stays so';
END IF;
END;
