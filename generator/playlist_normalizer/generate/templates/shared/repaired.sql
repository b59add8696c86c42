{# What a backfill makes of the row `playlist`, and a quick test that is false only if that is no change. #}
{% macro repaired() %}
{% if fill %}
{{ schema }}.fill_stored_times({{ schema }}.normalize_contents(playlist.{{ column }}))
{%- else %}
{{ schema }}.normalize_contents(playlist.{{ column }})
{%- endif %}
{% endmacro %}

{% macro is_suspect(contents) %}
(NOT {{ schema }}.is_canonical({{ contents }}){{ " OR %s.lacks_times(%s)" % (schema, contents) if fill }})
{%- endmacro %}
