{% block id_type %}
{% include "shared/id_operators.sql" %}
{% endblock %}

{% block columns %}
SELECT attname, atttypid::regtype::text FROM pg_attribute
WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
{% endblock %}

{# The planner's estimate, for a progress bar. It is 0 before the first ANALYZE. #}
{% block estimate %}
SELECT coalesce(sum(reltuples) FILTER (WHERE reltuples > 0 AND relkind = 'r'), 0)::bigint
FROM pg_class
WHERE oid = to_regclass({{ table_text }})
    OR oid IN (SELECT relid FROM pg_partition_tree(to_regclass({{ table_text }})))
{% endblock %}

{% block has_rows %}
SELECT EXISTS (SELECT FROM {{ other }})
{% endblock %}

{# The session's own search path. Every read runs under another. #}
{% block search_path %}
SET LOCAL search_path TO DEFAULT; SELECT pg_catalog.current_schemas(false)::pg_catalog.text[]
{% endblock %}

{% block schemas_with %}
SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relname = $1::text AND relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY 1
{% endblock %}
