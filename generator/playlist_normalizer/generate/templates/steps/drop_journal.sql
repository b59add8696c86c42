{% from "steps/macros.sql" import as_caller %}
IF to_regclass({{ journal_text }}) IS NOT NULL THEN
{% call as_caller(4) %}
{% if purge %}
    DROP TABLE {{ journal }};
{% else %}
    IF NOT EXISTS (SELECT FROM {{ journal }}) THEN
        LOCK TABLE {{ journal }};  -- and look again, as a backfill may be writing
    END IF;
    IF EXISTS (SELECT FROM {{ journal }}) THEN
        RAISE NOTICE 'the journal % holds changes, so it stays', {{ journal_text }};
    ELSE
        DROP TABLE {{ journal }};
    END IF;
{% endif %}
{% endcall +%}
END IF;
