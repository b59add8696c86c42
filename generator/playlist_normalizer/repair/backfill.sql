{# Each id of a page: its rows, those that may need repair, and the bytes that this would handle.
   A repair reads a value, builds another and journals both. A short entry is no less work. #}
{% block page %}
{% from "shared/repaired.sql" import is_suspect with context %}
SELECT id::text, count(*), count(size), 3 * coalesce(sum(size), 0)
FROM (
    SELECT playlist.{{ id }}, CASE WHEN {{ is_suspect("unpacked.contents") }} THEN greatest(0,
        pg_column_size(unpacked.contents), 60 * jsonb_array_length({{ schema }}.entries_of(unpacked.contents)))
    END
    FROM {{ table }} AS playlist,
        LATERAL (SELECT playlist.{{ column }} #> '{}' OFFSET 0) AS unpacked(contents)  -- once only
    WHERE {{ in_page }}
    OFFSET 0
) AS measured(id, size)
GROUP BY measured.id ORDER BY measured.id
{% endblock %}

{# The rows of some ids that a repair would change, and whether each shares its id with another. #}
{% block changing %}
{% from "shared/repaired.sql" import repaired with context %}
SELECT given.id, found.part, found.address::text, found.shares_id
FROM unnest($1::text[]) AS given(id), LATERAL (
    SELECT playlist.tableoid, playlist.ctid, count(*) OVER () > 1,
        record_image_ne(ROW(playlist.{{ column }}), ROW({{ repaired() }}))
    FROM {{ table }} AS playlist WHERE playlist.{{ id }} {{ equals }} given.id::{{ id_type }}
) AS found(part, address, shares_id, changes)
WHERE found.changes
{% endblock %}

{% block record %}
INSERT INTO {{ schema }}.backfills (run_id, started_at) VALUES ($1, $2)
{% endblock %}
