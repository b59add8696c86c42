{% call routine("manifest", returns="jsonb", language="sql") %}
    SELECT $json{{ tag }}${
        "revision": {{ revision }},
        "settings": {
{% for key, value in recorded.items() %}
            "{{ key }}": {{ value }}{{ "," if not loop.last }}
{% endfor %}
        },
        "routines": {
{% for each in listed %}
            "{{ each.signature }}": "{{ each.head_digest }}"{{ "," if not loop.last }}
{% endfor %}
        }
    }$json{{ tag }}$::jsonb
{% endcall %}
