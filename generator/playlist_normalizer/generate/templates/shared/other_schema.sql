{# The schema of another install that serves the same column. #}
    SELECT nspname AS other
    FROM pg_trigger
    JOIN pg_proc ON pg_proc.oid = tgfoid JOIN pg_namespace ON pg_namespace.oid = pronamespace
    JOIN pg_depend ON classid = pg_trigger.tableoid AND objid = pg_trigger.oid AND refobjid = tgrelid
    JOIN pg_attribute ON attrelid = tgrelid AND attnum = refobjsubid
    WHERE tgrelid = to_regclass({{ table_text }}) AND attname = {{ column_text }}
        AND proname = 'normalize_row' AND nspname <> {{ schema_text }}
