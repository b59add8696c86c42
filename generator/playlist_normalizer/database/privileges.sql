{# This role, and how it stands to the privilege $3 on the table $1.$2, or on its columns $4. #}
SELECT quote_ident(current_user), has_schema_privilege(relnamespace, 'USAGE'),
    has_table_privilege(pg_class.oid, $3::text) OR coalesce((
        SELECT bool_and(has_column_privilege(attrelid, attnum, $3::text)) FROM pg_attribute
        WHERE attrelid = pg_class.oid AND attname = ANY ($4::text[])), false),
    row_security_active(pg_class.oid)
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = $1::text AND relname = $2::text
