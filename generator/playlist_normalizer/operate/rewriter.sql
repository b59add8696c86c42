{# The bypass covers our own UPDATE, and not what the user's triggers write in turn. The trigger of
   revision 1 knows only the bypass that covers all. #}
{% block begin %}
SET LOCAL {{ bypass }} = '{{ "on" if installed_revision == 1 else "direct" }}';
SET LOCAL row_security = off; SET LOCAL jit = off; SET LOCAL lock_timeout = '50ms';
{% endblock %}

{% block lock %}
SELECT playlist.tableoid, playlist.ctid::text
FROM unnest($1::text[]) AS given(id)
JOIN {{ table }} AS playlist ON playlist.{{ id }} {{ equals }} given.id::{{ id_type }}
FOR NO KEY UPDATE OF playlist SKIP LOCKED
{% endblock %}

{% block busy %}
SELECT DISTINCT given.id
FROM unnest($1::text[]) AS given(id)
JOIN {{ table }} AS playlist ON playlist.{{ id }} {{ equals }} given.id::{{ id_type }}
WHERE (playlist.tableoid, playlist.ctid) NOT IN (SELECT * FROM unnest($2::oid[], $3::tid[]))
{% endblock %}

{# `source` gives (row_id, part, address, was, becomes). This gives the new address of each row that
   was stored as sent. #}
{% block write %}
WITH change(row_id, part, address, was, becomes) AS MATERIALIZED ({{ source }}),
written(id, was, stored, key, part, address, took) AS (
    UPDATE {{ table }} AS playlist SET {{ column }} = change.becomes
    FROM change
    WHERE playlist.tableoid = change.part AND playlist.ctid = change.address
        AND playlist.ctid = ANY (ARRAY(SELECT address FROM change))
    RETURNING playlist.{{ id }}, change.was, playlist.{{ column }}, {{ row_key }},
        playlist.tableoid, playlist.ctid, record_image_eq(ROW(playlist.{{ column }}), ROW(change.becomes))
){{ "," if journaled }}
{% if journaled %}
{% with nearby = "true" %}
{% include "shared/journal_changes.sql" %}
{% endwith %}
{% endif %}
SELECT part, address::text FROM written WHERE took
{% endblock %}

{% block count_at %}
SELECT count(*) FROM {{ table }} AS playlist
WHERE playlist.ctid = ANY ($2::tid[])
    AND (playlist.tableoid, playlist.ctid) IN (SELECT * FROM unnest($1::oid[], $2::tid[]))
{% endblock %}

{% block count_holding %}
SELECT count(*) FROM ({{ source }}) AS change(row_id, part, address, was, becomes)
WHERE EXISTS (
    SELECT FROM {{ table }} AS playlist
    WHERE playlist.{{ id }} {{ equals }} change.row_id::{{ id_type }}
        AND record_image_eq(ROW(playlist.{{ column }}), ROW(change.becomes)))
{% endblock %}
