{# Whether the user has chosen to go on past one check. The setting is a list of such checks. #}
{% macro is_forced(check) %}
(coalesce(current_setting('{{ force }}', true), '') ~* '{{ check }}')
{%- endmacro %}
