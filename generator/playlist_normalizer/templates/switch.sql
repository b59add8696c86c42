{# Sets both triggers, on every partition, to `state` (as in pg_trigger.tgenabled) by `action`. #}
{% extends "steps/frame.sql" %}
{% block body %}
IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = target AND tgfoid = trigger_function) THEN
    RAISE EXCEPTION 'no trigger is installed on %', {{ table_text }} USING ERRCODE = '{{ refusal }}';
END IF;

FOR item IN
    SELECT string_agg(format('ALTER TABLE ONLY %s {{ action }} TRIGGER %I', tgrelid::regclass, tgname), ';')
        AS statements
    FROM pg_trigger
    WHERE tgrelid = ANY (table_family) AND tgfoid = trigger_function AND tgenabled <> '{{ state }}'
    HAVING count(*) > 0
LOOP
{% with lock_mode = "'SHARE ROW EXCLUSIVE'" %}
{% include "steps/lock_table.sql" %}
{% endwith %}
    EXECUTE item.statements;
END LOOP;
{% endblock %}
