{# Without statistics, as right after a backfill, each batch would read the journal whole. #}
{% block analyze %}
ANALYZE (SKIP_LOCKED) {{ journal }} (row_id, change_id)
{% endblock %}

{# The next ids after $1, each with the size and the ids of its changes from $2 until $3. #}
{% block page %}
SELECT row_id, coalesce(size, 0), coalesce(change_ids, '{}')
FROM (
{% if chosen %}
    SELECT unnest($1::text[]) COLLATE "C"
{% else %}
    SELECT DISTINCT row_id FROM {{ journal }} WHERE $1::text IS NULL OR row_id > $1 ORDER BY 1 LIMIT 200
{% endif %}
) AS page(row_id), LATERAL (
    SELECT sum(pg_column_size(old_contents #> '{}') + pg_column_size(new_contents #> '{}')), array_agg(change_id)
    FROM {{ journal }} AS change WHERE change.row_id = page.row_id AND changed_at BETWEEN $2::timestamptz AND $3::timestamptz
) AS changes(size, change_ids)
ORDER BY 1
{% endblock %}

{# The rows of some ids and their changes from $2 until $3. Equal bytes get equal numbers, so that no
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
    WHERE row_id = ANY ($1) AND changed_at BETWEEN $2::timestamptz AND $3::timestamptz
) AS known(row_id, kind, part, address, change_id, key, twin_keys, evidence, is_current, contents)
{% endblock %}

{# How many changes there are from $1 until $2, and the last of their ids. #}
{% block count %}
SELECT count(*), max(change_id) FROM {{ journal }} WHERE changed_at BETWEEN $1::timestamptz AND $2::timestamptz
{% endblock %}

{# When each of the ids $1 was first changed after $2. #}
{% block later %}
SELECT row_id, min(changed_at) FROM {{ journal }} WHERE row_id = ANY ($1) AND changed_at > $2 GROUP BY row_id
{% endblock %}
