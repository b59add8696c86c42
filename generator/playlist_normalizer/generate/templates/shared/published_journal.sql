{# A sentence for each publication that includes one of our tables. #}
{% from "shared/tables.sql" import tables with context %}
    SELECT DISTINCT format('publication %I includes our tables, so a repair stops every subscriber that lacks one of '
        'them or of their columns; on each subscriber run: CREATE SCHEMA IF NOT EXISTS %2$I; '
{% for name, (columns, key) in tables.items() %}
        'CREATE TABLE IF NOT EXISTS %2$I.{{ name }} ('
{% for some in columns | batch(3) %}
            '{% for column, rules, remark in some %}{{ column }}{{ " " ~ rules if rules }}, {% endfor %}'
{% endfor %}
            'PRIMARY KEY ({{ key }})); '
{% endfor %}
        'ALTER TABLE %2$I.journal ADD COLUMN IF NOT EXISTS evidence jsonb, ADD COLUMN IF NOT EXISTS run_id text; '
        'then ALTER SUBSCRIPTION ... REFRESH PUBLICATION', pubname, schemaname) AS detail
    FROM pg_publication_tables WHERE schemaname = {{ schema_text }} AND tablename IN ('{{ our_table_texts | join("', '") }}')
