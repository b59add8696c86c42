{# The bypass covers our own UPDATE, and not what the user's triggers write in turn. The trigger of
   revision 1 knows only the bypass that covers all. #}
{% block begin %}
SET LOCAL {{ bypass }} = '{{ "on" if installed_revision == 1 else "direct" }}';
SET LOCAL row_security = off; SET LOCAL jit = off; SET LOCAL lock_timeout = '50ms';
{% endblock %}

{% block lock %}
SELECT given.id, playlist.tableoid, playlist.ctid::text
FROM unnest($1::text[]) AS given(id)
JOIN {{ table }} AS playlist ON playlist.{{ id }} {{ equals }} given.id::{{ id_type }}
FOR NO KEY UPDATE OF playlist SKIP LOCKED
{% endblock %}

{% block count_rows %}
SELECT given.id, count(*)
FROM unnest($1::text[]) AS given(id)
JOIN {{ table }} AS playlist ON playlist.{{ id }} {{ equals }} given.id::{{ id_type }}
GROUP BY 1
{% endblock %}

{# Stores `becomes` in each given row that does not hold it, and gives an engine._Result.
   The join on the id lets PostgreSQL pass over the other partitions. #}
{% block write %}
{% from "shared/is_stored.sql" import is_stored with context %}
WITH offered(number, given_id, value, id, part, address, was, becomes) AS MATERIALIZED (
    SELECT given.number, given.id, {{ "NULL" if journaled else "given.value" }}, playlist.{{ id }},
        playlist.tableoid, playlist.ctid, playlist.{{ column }}, {{ becomes }}
    FROM unnest($1::text[], $2::oid[], $3::tid[], $4::text[])
        WITH ORDINALITY AS given(id, part, address, value, number)
    JOIN {{ table }} AS playlist ON playlist.{{ id }} {{ equals }} given.id::{{ id_type }}
        AND playlist.tableoid = given.part AND playlist.ctid = given.address
), change AS NOT MATERIALIZED (
    SELECT * FROM offered WHERE record_image_ne(ROW(was), ROW(becomes))
), written(number, given_id, value, id, was, stored, key, part, address, is_exact, is_stored) AS (
    UPDATE {{ table }} AS playlist SET {{ column }} = change.becomes
    FROM change
    WHERE playlist.{{ id }} {{ equals }} change.id
        AND playlist.tableoid = change.part AND playlist.ctid = change.address
    RETURNING change.number, change.given_id, change.value,
        playlist.{{ id }}, change.was, playlist.{{ column }}, {{ row_key }},
        playlist.tableoid, playlist.ctid, record_image_eq(ROW(playlist.{{ column }}), ROW(change.becomes)),
        {{ is_stored("playlist." ~ column, "change.becomes", "change.was") }}
{% if journaled %}
-- Should a key change later, `restore` must not take a row that held the new value already for one
-- that we changed. A JSON null takes the place of more than five keys of such twins.
), twins(id, contents, keys) AS MATERIALIZED (
    SELECT playlist.{{ id }}, playlist.{{ column }},
        CASE WHEN count(*) <= 5 THEN array_agg({{ row_key }}) ELSE ARRAY['null'::jsonb] END
    FROM {{ table }} AS playlist
    WHERE playlist.{{ id }} {{ equals }} ANY (SELECT id FROM written)
        AND (playlist.tableoid, playlist.ctid) NOT IN (SELECT part, address FROM change)
    GROUP BY 1, 2
), journaled AS (
    INSERT INTO {{ journal }} (row_id, old_contents, new_contents, row_key, twin_keys)
    SELECT written.id::text, was, stored, key, coalesce(twins.keys, '{}')
    FROM written LEFT JOIN twins ON twins.id {{ equals }} written.id AND twins.contents = stored
    ORDER BY number
    RETURNING row_id, change_id
{% endif %}
)
SELECT (SELECT count(*) FROM offered), (SELECT count(*) FROM change),
    count(*) FILTER (WHERE is_stored), count(*) FILTER (WHERE is_exact),
{% if journaled %}
    -- The journal numbers its rows in the order in which they came.
    ARRAY(SELECT row_id FROM journaled ORDER BY change_id)::text,
    array_agg(part ORDER BY number)::text, array_agg(address ORDER BY number)::text,
    ARRAY(SELECT change_id FROM journaled ORDER BY 1)::text
{% else %}
    array_agg(given_id)::text, array_agg(part)::text, array_agg(address)::text, array_agg(value)::text
{% endif %}
FROM written
{% endblock %}

{% block count_at %}
SELECT count(*) FROM unnest($1::text[], $2::oid[], $3::tid[]) AS given(id, part, address)
JOIN {{ table }} AS playlist ON playlist.{{ id }} {{ equals }} given.id::{{ id_type }}
    AND playlist.tableoid = given.part AND playlist.ctid = given.address
{% endblock %}

{# Counts the written rows that still hold what they should, now that all triggers have run.
   currtid2 follows a row that one of them has written again. `restore` looks for a change's
   new_contents, so where a trigger has stamped that value, the journal gets the stamp too. #}
{% block follow %}
{% from "shared/is_stored.sql" import is_stored with context %}
{% set wanted, was = ("new_contents", "old_contents") if journaled else ("old_contents", "new_contents") %}
WITH latest AS MATERIALIZED (
    SELECT row_id, change_id, part, currtid2(part::regclass::text, address) AS address
    FROM unnest($1::text[], $2::oid[], $3::tid[], $4::bigint[]) AS given(row_id, part, address, change_id)
), held AS (
    SELECT latest.row_id, latest.change_id, change.{{ wanted }} AS wanted, playlist.{{ column }} AS stored
    FROM latest JOIN {{ journal }} AS change USING (row_id, change_id)
    JOIN {{ table }} AS playlist ON playlist.tableoid = latest.part AND playlist.ctid = latest.address
    WHERE {{ is_stored("playlist." ~ column, "change." ~ wanted, "change." ~ was) }}
), stamped AS (
    UPDATE {{ journal }} AS change SET new_contents = held.stored
    FROM held
    WHERE change.row_id = held.row_id AND record_image_ne(ROW(held.stored), ROW(held.wanted))
{% if journaled %}
        AND change.change_id = held.change_id
{% else %}
        AND change.change_id < held.change_id AND record_image_eq(ROW(change.new_contents), ROW(held.wanted))
{% endif %}
)
SELECT count(*) FROM held
{% endblock %}
