{# A few documents, with the result and the problem codes that the Python reference gives. #}
        SELECT document::jsonb, result::jsonb::text, codes FROM (VALUES
{% for document, result, codes in known_answers %}
            ({{ document }},
             {{ result }},
             {{ codes }}){{ "," if not loop.last }}
{% endfor %}
        ) AS known(document, result, codes)
