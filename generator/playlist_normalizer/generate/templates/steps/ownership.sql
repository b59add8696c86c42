{% from "steps/macros.sql" import as_caller %}
---------------------------------------------------------------------------------------------------
-- Ownership and grants
---------------------------------------------------------------------------------------------------

-- Everything belongs to the table's owner, so the trigger never runs as a superuser who applied this.
-- At first only that owner may use the journal and the backfill, whatever default privileges would
-- grant. Grants that you make later are kept, except those on the SECURITY DEFINER function.
WITH ours(object, owner, to_revoke) AS (
    SELECT 'ROUTINE ' || oid::regprocedure, proowner,
        CASE WHEN prosecdef OR provolatile = 'v' AND oid <> ALL (old_routines)
            THEN coalesce(proacl, acldefault('f', proowner)) END
    FROM pg_proc, jsonb_object_keys({{ schema }}.manifest() -> 'routines') AS signature
    WHERE oid = to_regprocedure(format('%I.%s', {{ schema_text }}, signature))
    UNION ALL
    SELECT 'TABLE ' || oid::regclass, relowner, CASE WHEN old_journal IS NULL THEN relacl END
    FROM pg_class WHERE oid = to_regclass({{ journal_text }})
)
SELECT concat((
    SELECT string_agg(DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE;', object,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), '')
    FROM ours, aclexplode(to_revoke) WHERE grantee <> owner AND grantor = owner
), (
    SELECT string_agg(format('ALTER %s OWNER TO %s;', object, table_owner), '')
    FROM ours WHERE owner <> table_owner
)) INTO ddl;
{% call as_caller() %}
EXECUTE ddl;
{% endcall +%}
