{# The manifest is read, not run: a superuser should not run what another role can replace. #}
        SELECT substring(prosrc FROM '[{].*[}]')::jsonb
        FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
        WHERE nspname = {{ schema_text }} AND proname = 'manifest' AND pronargs = 0
