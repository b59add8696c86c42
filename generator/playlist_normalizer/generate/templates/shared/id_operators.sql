{# The id column's base type, and the schema of the operators that ORDER BY uses for it. #}
        WITH RECURSIVE chain(type) AS (
            SELECT atttypid FROM pg_attribute
            WHERE attrelid = to_regclass({{ table_text }}) AND attname = {{ id_text }}
            UNION ALL
            SELECT typbasetype FROM chain JOIN pg_type ON oid = type WHERE typtype = 'd'
        )
        SELECT format_type(type, -1) AS base_type, coalesce((
            SELECT opcnamespace::regnamespace::text
            FROM pg_opclass JOIN pg_am ON pg_am.oid = opcmethod
            WHERE opcintype = type AND opcdefault AND amname = 'btree'
        ), 'pg_catalog') AS operator_schema
        FROM chain JOIN pg_type ON oid = type WHERE typtype <> 'd'
