{% block bounds %}
SELECT
    (SELECT playlist.{{ id }} FROM {{ table }} AS playlist ORDER BY 1 LIMIT 1)::text,
    (SELECT playlist.{{ id }} FROM {{ table }} AS playlist ORDER BY 1 DESC LIMIT 1)::text,
    EXISTS (SELECT FROM {{ table }})
{% endblock %}

{% block in_range %}
playlist.{{ id }} {{ operator }} $1::text::{{ id_type }} AND playlist.{{ id }} {{ at_most }} $2::text::{{ id_type }}
{% endblock %}

{# The id at which a page from $1 to $2 is full. It reads only each value's stored size. A row that
   is older than $3 costs next to nothing. #}
{% block page_end %}
SELECT id::text FROM (
    SELECT id, count(*) OVER by_id AS row_count, sum(weight) OVER by_id AS total
    FROM (
        SELECT playlist.{{ id }}, CASE WHEN {{ recent }} THEN
            1000 + coalesce(pg_column_size(playlist.{{ column }}), 0)
                * CASE WHEN pg_column_compression(playlist.{{ column }}) IS NULL THEN 1 ELSE 10::bigint END
            ELSE 0 END
        FROM {{ table }} AS playlist
        WHERE {{ in_range }}
        ORDER BY 1 LIMIT {{ page_rows }}
    ) AS ahead(id, weight)
    WINDOW by_id AS (ORDER BY id)
) AS running
WHERE total >= {{ page_bytes }} OR row_count >= {{ page_rows }}
LIMIT 1
{% endblock %}
