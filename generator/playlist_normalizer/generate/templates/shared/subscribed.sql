{# Each part of the table to which a logical subscription writes, and whether it has a key. A
   subscriber finds a row by its key, or with none by all of its values. #}
        SELECT attrelid::regclass AS member, coalesce((
            SELECT attnum <> ALL (indkey) FROM pg_index WHERE indrelid = attrelid AND (indisreplident OR indisprimary)
            ORDER BY indisreplident DESC LIMIT 1), false) AS has_key
        FROM pg_attribute
        WHERE attname = {{ column_text }} AND attrelid IN (SELECT srrelid FROM pg_subscription_rel) AND attrelid IN (
            SELECT to_regclass({{ table_text }}) UNION SELECT relid FROM pg_partition_tree(to_regclass({{ table_text }})))
