{% from "steps/macros.sql" import as_caller %}
IF to_regclass({{ journal_text }}) IS NOT NULL THEN
{% call as_caller(4) %}
{% if purge %}
    DROP TABLE {{ journal }};
{% else %}
    -- A query can miss rows, under row-level security or with an old snapshot. A new CHECK sees all.
    BEGIN
        IF EXISTS (SELECT FROM {{ journal }}) THEN
            RAISE check_violation;  -- and take no lock
        END IF;
        ALTER TABLE {{ journal }} ADD CHECK (false);
        DROP TABLE {{ journal }};
    EXCEPTION WHEN check_violation THEN
        RAISE NOTICE 'the journal % holds changes, so it stays', {{ journal_text }};
    END;
{% endif %}
{% endcall +%}
END IF;
