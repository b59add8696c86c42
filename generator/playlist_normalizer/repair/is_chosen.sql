{# Whether a journaled change or a rejection is in the journal.Selection $1 to $3. #}
{% macro is_chosen() %}
(changed_at BETWEEN $1::timestamptz AND $2::timestamptz AND ($3::text IS NULL OR {{ run_column }} = $3)) IS TRUE
{%- endmacro %}
