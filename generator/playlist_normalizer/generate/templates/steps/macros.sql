{# Runs DDL under the caller's search_path. #}
{% macro as_caller(indent=0) %}
{{ " " * indent }}PERFORM set_config('search_path', caller_path, true);
{{ caller() -}}
{{ " " * indent }}SET LOCAL search_path = pg_catalog, pg_temp;
{%- endmacro %}

{# The two triggers, with `margin` before each line. Jinja's indent would reach into a name. #}
{% macro create_triggers(create, margin) %}
{{ margin }}{{ create }} TRIGGER {{ insert_trigger }} BEFORE INSERT ON {{ table }} FOR EACH ROW
{{ margin }}    EXECUTE FUNCTION {{ schema }}.normalize_row();
{{ margin }}{{ create }} TRIGGER {{ update_trigger }} BEFORE UPDATE ON {{ table }} FOR EACH ROW
{{ margin }}    WHEN (pg_catalog.record_image_ne(ROW(OLD.{{ column }}), ROW(NEW.{{ column }})))
{{ margin }}    EXECUTE FUNCTION {{ schema }}.normalize_row();
{%- endmacro %}

{# Repeats its body until that gets its locks: on `one_table`, or else on the table's whole family. #}
{% macro retry_on_lock(one_table=none) %}
{% set partitions = not one_table %}
-- Others queue behind a lock even while it is only awaited. So an attempt waits 500 ms at most,
-- {{ "for all partitions together, " if partitions }}then lets go and lets them through.
LOOP
{% if partitions %}
    DECLARE
        deadline timestamptz := clock_timestamp() + interval '500 ms';
        member regclass := target;
{% endif %}
    BEGIN
{{ caller() }}        EXIT;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
        IF clock_timestamp() > give_up_at THEN
            RAISE EXCEPTION '% stayed locked, so nothing was changed: try again', {{ one_table or 'member' }}
                USING ERRCODE = 'lock_not_available';
        END IF;
        PERFORM pg_sleep(0.5);
    END;
END LOOP;
{%- endmacro %}

{# Inside retry_on_lock. `mode` is a SQL expression. #}
{% macro lock_tables(mode) %}
        FOREACH member IN ARRAY table_family LOOP
            CONTINUE WHEN (SELECT relkind = 'f' FROM pg_class WHERE oid = member);  -- foreign
            PERFORM set_config('lock_timeout', greatest(1,
                floor(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);
            EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', member,
                {{ mode }});
        END LOOP;
{%- endmacro %}
