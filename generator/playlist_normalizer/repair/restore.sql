{# Without statistics, as right after a backfill, each batch would read the journal whole. #}
{% block analyze %}
ANALYZE (SKIP_LOCKED) {{ journal }} (row_id, change_id)
{% endblock %}

{# The next ids after $1, with the size of their changes since $2; NULL if they have none. #}
{% block page %}
SELECT row_id, (
    SELECT sum(pg_column_size(old_contents #> '{}') + pg_column_size(new_contents #> '{}'))
    FROM {{ journal }} AS change
    WHERE change.row_id = page.row_id AND (changed_at >= $2::timestamptz) IS NOT FALSE)
FROM (
{% if chosen %}
    SELECT unnest($1::text[]) COLLATE "C"
{% else %}
    SELECT DISTINCT row_id FROM {{ journal }} WHERE $1::text IS NULL OR row_id > $1 ORDER BY 1 LIMIT 200
{% endif %}
) AS page(row_id)
ORDER BY 1
{% endblock %}

{# The rows of some ids and their changes since $2. Equal bytes get equal numbers, so that no
   document has to come to the client. #}
{% block values %}
SELECT row_id, kind, part, address::text, change_id, key::text, twin_keys::text[], evidence, is_current,
    dense_rank() OVER (PARTITION BY row_id ORDER BY ROW(contents) USING *<)
FROM (
    SELECT given.id COLLATE "C", 'row', playlist.tableoid, playlist.ctid, NULL, {{ row_key }}, NULL, NULL::jsonb,
        {{ is_current }}, playlist.{{ column }}
    FROM unnest($1::text[]) AS given(id)
    JOIN {{ table }} AS playlist ON playlist.{{ id }} {{ equals }} given.id::{{ id_type }}
    UNION ALL
    SELECT row_id, kind, NULL, NULL, change_id, row_key, twin_keys,
        {{ "CASE kind WHEN 'new' THEN evidence END" if has_evidence else "NULL" }}, NULL, contents
    FROM {{ journal }}, LATERAL (VALUES ('old', old_contents), ('new', new_contents)) AS side(kind, contents)
    WHERE row_id = ANY ($1) AND (changed_at >= $2::timestamptz) IS NOT FALSE
) AS known(row_id, kind, part, address, change_id, key, twin_keys, evidence, is_current, contents)
{% endblock %}

{# How many playlists have a change since $1. #}
{% block count %}
SELECT count(DISTINCT row_id) FROM {{ journal }} WHERE (changed_at >= $1::timestamptz) IS NOT FALSE
{% endblock %}
