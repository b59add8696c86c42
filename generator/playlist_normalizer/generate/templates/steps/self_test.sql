{% from "steps/macros.sql" import as_caller %}
---------------------------------------------------------------------------------------------------
-- The self-test. PostgreSQL accepts a function that calls a missing one, so it must be tried.
-- It fires the trigger function on a table of its own, and then rolls that table back.
---------------------------------------------------------------------------------------------------

DECLARE
    stored text;
BEGIN
{% call as_caller(4) %}
    CREATE TABLE {{ schema }}.self_test ({{ id }} bigint, {{ column }} jsonb{{ ", %s timestamptz" % fill if fill }});
    CREATE TRIGGER self_test BEFORE INSERT ON {{ schema }}.self_test
        FOR EACH ROW EXECUTE FUNCTION {{ schema }}.normalize_row();
    ALTER TABLE {{ schema }}.self_test ENABLE ALWAYS TRIGGER self_test;
{% endcall +%}
    SET LOCAL {{ bypass }} = off;
    FOR item IN
{% include "shared/known_answers.sql" %}
    LOOP
        IF item.codes = '' THEN
            INSERT INTO {{ schema }}.self_test AS trial ({{ column }}) VALUES (item.document)
            RETURNING trial.{{ column }}::text INTO stored;
        ELSE  -- the trigger would put a WARNING in your log
            stored := {{ schema }}.normalize_contents(item.document)::text;
        END IF;
        IF stored IS DISTINCT FROM item.result OR item.codes <> array_to_string(
            ARRAY(SELECT code FROM {{ schema }}.problems(item.document)), ' ')
        THEN
            RAISE EXCEPTION 'the self-test gave a wrong answer for %, so nothing was changed', item.document;
        END IF;
    END LOOP;
    RAISE SQLSTATE 'PN000';
EXCEPTION
    WHEN SQLSTATE 'PN000' THEN
        NULL;  -- it passed
    WHEN syntax_error_or_access_rule_violation OR data_exception THEN
        RAISE EXCEPTION 'the self-test failed, so nothing was changed: %', SQLERRM;
END;
