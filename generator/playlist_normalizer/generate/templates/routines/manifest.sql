CREATE OR REPLACE FUNCTION {{ schema }}.manifest()
RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
    SELECT $json{{ tag }}${
        "revision": {{ revision }},
        "settings": {
{% for key, value in recorded.items() %}
            "{{ key }}": {{ value }}{{ "," if not loop.last }}
{% endfor %}
        },
        "routines": {
{% for routine in routines.values() %}
            "{{ routine.signature }}": "{{ routine.head_digest }}",
{% endfor %}
            "manifest()": "a1bebb5410c4e1a6"
        }
    }$json{{ tag }}$::jsonb
$body{{ tag }}$;
