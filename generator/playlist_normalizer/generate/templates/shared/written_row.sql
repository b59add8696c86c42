{# What both the commands and the procedure do with a row that they have just updated. #}

{# Finds it again once the user's triggers have run. An AFTER trigger may have updated it again, or
   moved it to another partition. It is then the playlist's row with the same key, or else the
   newest row that this transaction wrote. #}
{% macro latest_version(key_sql, has_id, key, first_choice=none) %}
SELECT playlist.{{ column }} AS contents, {{ key_sql }} AS key,
    playlist.tableoid AS part, playlist.ctid AS address
FROM {{ table }} AS playlist WHERE {{ has_id }} AND age(playlist.xmin) <= 0
ORDER BY {{ first_choice ~ " DESC, " if first_choice }}{{ key_sql }} = {{ key }} DESC, age(playlist.xmin) LIMIT 1
{%- endmacro %}

{# The journal's twin_keys: the keys of the playlist's other rows that hold `contents` although this
   run did not write it there. A JSON null takes the place of more than five. #}
{% macro twin_keys(key_sql, is_other_row, id_text, contents, run_id) %}
SELECT CASE WHEN count(*) <= 5 THEN coalesce(array_agg(twin), '{}') ELSE ARRAY['null'::jsonb] END FROM (
    SELECT {{ key_sql }} FROM {{ table }} AS playlist
    WHERE {{ is_other_row }}
        AND playlist.{{ column }} = {{ contents }}
    EXCEPT ALL
    SELECT earlier.row_key FROM {{ journal }} AS earlier
    WHERE earlier.row_id = {{ id_text }} AND earlier.run_id = {{ run_id }} AND earlier.new_contents = {{ contents }}
) AS twins(twin)
{%- endmacro %}

{# Fails unless the old value can be stored again. The trial is rolled back. #}
{% macro try_undo(has_id, is_row, old) %}
BEGIN
    UPDATE {{ table }} AS playlist SET {{ column }} = {{ old }}
    WHERE {{ is_row }};
    PERFORM FROM {{ table }} AS playlist
    WHERE {{ has_id }} AND age(playlist.xmin) <= 0 AND playlist.{{ column }} = {{ old }};
    RAISE EXCEPTION 'a trigger on the table would keep `restore` from putting the old value back'
        USING ERRCODE = CASE WHEN FOUND THEN 'PN000' ELSE 'P0001' END;
EXCEPTION WHEN SQLSTATE 'PN000' THEN
    NULL;  -- it can be undone
END;
{%- endmacro %}
