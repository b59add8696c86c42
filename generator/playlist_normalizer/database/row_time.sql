{# A timestamp column of the row `playlist` in whole seconds, or NULL if `name` is no column. #}
{% macro row_time(name) %}
{{ "CASE WHEN isfinite(playlist.%s) THEN floor(extract(epoch FROM playlist.%s))::bigint END" % (name, name) if name else "NULL::bigint" }}
{%- endmacro %}
