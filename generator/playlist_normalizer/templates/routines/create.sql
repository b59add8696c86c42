{% set head = "CREATE OR REPLACE " ~ ("FUNCTION " if routine.returns else "PROCEDURE ") ~ schema ~ "." ~ routine.name %}
{% if (head ~ routine.arguments) | length <= 98 %}
{{ head }}({{ routine.arguments }})
{% else %}
{{ head }}(
    {{ routine.arguments | replace(", ", ",\n    ") }}
)
{% endif %}
{% if routine.returns %}
RETURNS {{ routine.returns }}
{% endif %}
LANGUAGE {{ routine.language }}
{%- if routine.volatility != "VOLATILE" %} {{ routine.volatility }} PARALLEL SAFE{% endif %}
{%- if routine.definer %} SECURITY DEFINER{% endif %}
{% for name, value in routine.settings.items() +%}
SET {{ name }} = {{ "'%s'" % value if value[0].isdigit() else value }}
{%- endfor %} AS $body{{ tag }}${{ routine.body }}$body{{ tag }}$;
