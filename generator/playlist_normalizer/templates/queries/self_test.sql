{# The known documents that come out wrong. #}
    SELECT document
    FROM (VALUES
{% for document, result, codes in known_answers %}
        ({{ document }},
         {{ result }},
         {{ codes }}){{ "" if loop.last else "," }}
{% endfor %}
    ) AS known(document, result, codes)
    WHERE {{ fn.normalize_contents("document::jsonb") }}::text
            IS DISTINCT FROM result::jsonb::text
        OR codes <> array_to_string(
            ARRAY(SELECT code FROM {{ fn.problems("document::jsonb") }}), ' ')
