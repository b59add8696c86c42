---------------------------------------------------------------------------------------------------
-- The table and the schema
---------------------------------------------------------------------------------------------------

FOR item IN
{% include "queries/table_faults.sql" %}
LOOP
    IF item.fault IS NOT NULL THEN
        RAISE EXCEPTION '%', item.fault USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
END LOOP;

DECLARE
    owner regrole := (SELECT relowner FROM pg_class WHERE oid = target);
    schema_owner regrole := (SELECT nspowner FROM pg_namespace WHERE oid = our_schema);
    create_schema text := format('CREATE SCHEMA %I AUTHORIZATION %s', {{ schema_text }}, owner);
BEGIN
    IF schema_owner IS NULL THEN
        IF NOT has_database_privilege(current_database(), 'CREATE') THEN
            RAISE EXCEPTION '% may not create a schema here: have the database''s owner run %',
                current_user, create_schema USING ERRCODE = 'insufficient_privilege';
        END IF;
        EXECUTE create_schema;
        COMMENT ON SCHEMA {{ schema }} IS 'Created by playlist-normalizer';
        GRANT USAGE ON SCHEMA {{ schema }} TO PUBLIC;
    ELSIF NOT pg_has_role(schema_owner, owner, 'USAGE') THEN
        -- The schema's owner can replace the functions, and those run as the table's owner.
        RAISE EXCEPTION 'schema % belongs to %, but must belong to the table''s owner, %',
            quote_ident({{ schema_text }}), schema_owner, owner
            USING ERRCODE = 'insufficient_privilege';
    END IF;
END;

-- With no install here, a function that bears one of our names is somebody else's.
FOR item IN
    SELECT oid::regprocedure AS routine FROM pg_proc
    WHERE installed IS NULL AND trigger_function IS NULL
        AND pronamespace = our_schema
        AND proname IN (
{% for row in routines | batch(5) %}
            '{{ row | join("', '") }}'{{ ")" if loop.last else "," }}
{% endfor %}
LOOP
    RAISE EXCEPTION '% exists and is not ours: choose another "schema"', item.routine
        USING ERRCODE = '{{ refusal }}';
END LOOP;
