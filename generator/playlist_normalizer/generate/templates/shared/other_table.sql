{# Another table that holds our triggers, and whether it had our table's name at the install.
   It needs `installed`, the manifest. Revision 1 names its table only in the backfill's source. #}
    SELECT tgrelid::regclass AS other, coalesce(
        installed #>> '{settings, table}' = {{ table_setting }},
        EXISTS (
            SELECT FROM pg_proc WHERE pronamespace = called.pronamespace
                AND strpos(prosrc, 'FROM ' || {{ quoted_table_text }} || ' AS playlist') > 0)
    ) AS renamed
    FROM pg_trigger JOIN pg_proc AS called ON called.oid = tgfoid
    WHERE tgname IN ({{ insert_trigger_text }}, {{ update_trigger_text }})
        AND tgparentid = 0 AND proname = 'normalize_row'
        AND tgrelid IS DISTINCT FROM to_regclass({{ table_text }})
        AND pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = {{ schema_text }})
    LIMIT 1
