{% block start %}
SELECT {{ fn.backfill_start("$1", "$2") }}
{% endblock %}

{% block step %}
SELECT {{ fn.backfill_step("$1", "$2", "$3") }}
{% endblock %}

{# The planner's estimate, for a progress bar. It is 0 before the first ANALYZE. #}
{% block estimate %}
SELECT coalesce(sum(reltuples) FILTER (WHERE reltuples > 0 AND relkind = 'r'), 0)::bigint
FROM pg_class
WHERE oid = to_regclass({{ table_text }})
    OR oid IN (SELECT relid FROM pg_partition_tree(to_regclass({{ table_text }})))
{% endblock %}
