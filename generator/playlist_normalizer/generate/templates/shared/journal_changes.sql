{# Two WITH queries that journal `written(id, was, stored, key)`. The same statement has picked the
   rows as `change(part, address)`. It needs the slots `row_key`, `equals` and `nearby`. #}
        -- Should a key change later, `restore` must not take a row that held the new value already
        -- for one that we changed. A long list of such twins is cut to a marker.
        twins(id, contents, keys) AS MATERIALIZED (
            SELECT playlist.{{ id }}, playlist.{{ column }}, CASE WHEN count(*) <= 5
                THEN array_agg({{ row_key }}) ELSE ARRAY['null'::jsonb] END
            FROM {{ table }} AS playlist
            WHERE {{ nearby }}
                AND playlist.{{ id }} {{ equals }} ANY (SELECT id FROM written)
                AND (playlist.tableoid, playlist.ctid) NOT IN (SELECT part, address FROM change)
            GROUP BY 1, 2
        ), journaled AS (
            INSERT INTO {{ journal }} (row_id, old_contents, new_contents, row_key, twin_keys)
            SELECT written.id::text, was, stored, key, coalesce(twins.keys, '{}')
            FROM written LEFT JOIN twins ON twins.id {{ equals }} written.id AND twins.contents = stored
            RETURNING row_id, change_id
        )
