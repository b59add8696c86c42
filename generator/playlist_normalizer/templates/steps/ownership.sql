---------------------------------------------------------------------------------------------------
-- Ownership and grants
---------------------------------------------------------------------------------------------------

-- All belongs to the table's owner, so the trigger never runs as a superuser who applied this.
-- What writes is for that owner alone, whatever default privileges would grant.
DECLARE
    table_owner regrole := (SELECT relowner FROM pg_class WHERE oid = target);
    grantee_name text;
BEGIN
    FOR item IN
        SELECT 'ROUTINE ' || oid::regprocedure AS object, proowner AS owner,
            CASE WHEN provolatile = 'v' THEN coalesce(proacl, acldefault('f', proowner)) END AS acl
        FROM pg_proc, jsonb_object_keys({{ fn.manifest() }} -> 'routines') AS signature
        WHERE oid = to_regprocedure(format('%I.%s', {{ schema_text }}, signature))
        UNION ALL
        SELECT 'TABLE ' || oid::regclass, relowner, relacl
        FROM pg_class WHERE oid = to_regclass({{ journal_text }})
    LOOP
        FOR grantee_name IN
            SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM aclexplode(item.acl) WHERE grantee <> item.owner AND grantor = item.owner
        LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s', item.object, grantee_name);
        END LOOP;
        IF item.owner <> table_owner THEN
            EXECUTE format('ALTER %s OWNER TO %s', item.object, table_owner);
        END IF;
    END LOOP;
END;
