{% from "steps/macros.sql" import as_caller, retry_on_lock %}
-- Tables that were made for a logical subscriber may have only their columns and keys.
SELECT string_agg(statements, '') INTO ddl FROM (
{% include "shared/incomplete_tables.sql" %}
) AS incomplete;
{% call retry_on_lock(journal_text) %}
        EXIT WHEN ddl IS NULL;
{% call as_caller(8) %}
        EXECUTE ddl;
{% endcall +%}
{% endcall +%}
