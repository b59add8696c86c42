{# Sets both triggers, on every partition, to `state` (as in pg_trigger.tgenabled) by `action`. #}
{% extends "steps/frame.sql" %}
{% block body %}
{% from "steps/macros.sql" import as_caller, retry_on_lock, lock_tables %}
IF former_table IS NOT NULL THEN
    RAISE EXCEPTION 'the triggers are still on %', former_table USING ERRCODE = '{{ needs_apply }}';
ELSIF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = target AND tgfoid = trigger_function) THEN
    RAISE EXCEPTION 'no trigger is installed on %', {{ table_text }} USING ERRCODE = '{{ needs_apply }}';
END IF;

SELECT string_agg(format('ALTER TABLE ONLY %s {{ action }} TRIGGER %I;', tgrelid::regclass, tgname), '')
INTO ddl FROM pg_trigger
WHERE tgrelid = ANY (table_family) AND tgfoid = trigger_function AND tgenabled <> '{{ state }}';

{% call retry_on_lock() %}
        EXIT WHEN ddl IS NULL;
{{ lock_tables("'SHARE ROW EXCLUSIVE'") }}
{% call as_caller(8) %}
        EXECUTE ddl;
{% endcall +%}
{% endcall +%}
{% endblock %}
