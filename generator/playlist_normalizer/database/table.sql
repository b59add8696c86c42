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
