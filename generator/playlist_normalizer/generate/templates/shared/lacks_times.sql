{# False only if every entry of `contents` has a positive time. The plus fails on any other type. #}
{% macro lacks_times(contents) %}
{{ contents }} @@ {{ E }}'strict +$.{{ list.member }}[*].{{ time.member }} <= 0' IS NOT FALSE
{%- endmacro %}
