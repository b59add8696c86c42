{# For each column of our tables that lacks its default, its NOT NULL or its identity, the statements
   that add those. An earlier release gave subscribers such tables. #}
{% from "shared/tables.sql" import tables with context %}
    SELECT format(statements, attrelid::regclass, attname) AS statements
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace, concat(
        CASE WHEN atttypid = 'timestamptz'::regtype AND attname <> 'started_at' AND NOT atthasdef THEN
            'UPDATE %1$s SET %2$I = pg_catalog.now() WHERE %2$I IS NULL; ALTER TABLE %1$s ALTER %2$I SET DEFAULT pg_catalog.now();' END,
        CASE WHEN NOT attnotnull THEN 'ALTER TABLE %1$s ALTER %2$I SET NOT NULL;' END,
        CASE WHEN attname = 'change_id' AND attidentity = '' AND NOT atthasdef THEN
            'ALTER TABLE %1$s ALTER %2$I ADD GENERATED ALWAYS AS IDENTITY;' END) AS statements
    WHERE nspname = {{ schema_text }} AND statements <> '' AND attname = ANY (CASE relname
{% for name, (columns, key) in tables.items() %}
        WHEN '{{ name }}' THEN '{ {%- for column, rules, remark in columns if rules %}{{ column.split()[0] }}{{ ", " if not loop.last }}{% endfor -%} }'::name[]
{% endfor %}
    END)
