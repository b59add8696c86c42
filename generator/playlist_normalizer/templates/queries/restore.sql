{# Without statistics, as right after a backfill, each batch would read both tables whole. #}
{% block analyze %}
ANALYZE (SKIP_LOCKED) {{ journal }} (row_id, change_id)
{% endblock %}

{% block page %}
SELECT DISTINCT row_id FROM {{ journal }} WHERE $1::text IS NULL OR row_id > $1 ORDER BY 1 LIMIT $2
{% endblock %}

{% block begin %}
SET LOCAL {{ bypass }} = 'on';
SET LOCAL row_security = off; SET LOCAL jit = off; SET LOCAL lock_timeout = '500ms'
{% endblock %}

{% block changes %}
SELECT row_id, change_id, row_key::text, twin_keys::text[] FROM {{ journal }}
WHERE row_id = ANY ($1)
ORDER BY change_id DESC
{% endblock %}

{% block lock %}
SELECT playlist.tableoid, playlist.ctid::text FROM {{ table }} AS playlist
WHERE playlist.{{ id }} = ANY ($1)
FOR NO KEY UPDATE SKIP LOCKED
{% endblock %}

{# Each row, with the journal's changes whose result it holds byte for byte. #}
{% block rows %}
SELECT playlist.{{ id }}::text, playlist.tableoid, playlist.ctid::text, {{ row_key }}::text, ARRAY(
    SELECT change.change_id FROM {{ journal }} AS change
    WHERE change.row_id = playlist.{{ id }}::text COLLATE "C"
        AND record_image_eq(ROW(change.new_contents), ROW(playlist.{{ column }})))
FROM {{ table }} AS playlist
WHERE playlist.{{ id }} = ANY ($1)
ORDER BY playlist.ctid DESC
{% endblock %}

{% block undo %}
WITH undone AS (
    UPDATE {{ table }} AS playlist SET {{ column }} = change.old_contents
    FROM unnest($1::text[], $2::bigint[], $3::oid[], $4::tid[]) AS pair(row_id, change_id, part, place)
    JOIN {{ journal }} AS change USING (row_id, change_id)
    WHERE playlist.tableoid = pair.part AND playlist.ctid = pair.place AND playlist.ctid = ANY ($4)
    RETURNING change.row_id, change.change_id
)
DELETE FROM {{ journal }} AS change USING undone
WHERE change.row_id = undone.row_id AND change.change_id = undone.change_id
RETURNING change.row_id, change.change_id
{% endblock %}
