{% from "steps/macros.sql" import as_caller %}
-- This type's default notes since when the trigger is there, which the audit needs to know. An
-- earlier release did not note that, but it was installed before its first repair.
DECLARE
    since timestamptz := now();
BEGIN
    IF to_regtype(format('%I.installed_at', {{ schema_text }})) IS NULL THEN
{% for name, time in ("journal", "changed_at"), ("backfills", "started_at") %}
        IF has_table_privilege(to_regclass({{ our_table_texts[name] }}), 'SELECT') THEN
            since := least(since, (SELECT min({{ time }}) FROM {{ schema }}.{{ name }}));
        END IF;
{% endfor %}
        ddl := format('CREATE DOMAIN %I.installed_at AS pg_catalog.timestamptz DEFAULT %L', {{ schema_text }}, to_jsonb(since) #>> '{}');
{% call as_caller(8) %}
        EXECUTE ddl;
{% endcall +%}
    END IF;
END;
