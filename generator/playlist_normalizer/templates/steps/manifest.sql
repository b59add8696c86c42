---------------------------------------------------------------------------------------------------
-- The list of routines
---------------------------------------------------------------------------------------------------

{{ manifest }}
-- Drop what CREATE OR REPLACE cannot mend: a routine that only the old install had, or one whose
-- arguments or result differ.
FOR item IN
    SELECT pg_proc.oid::regprocedure AS routine
    FROM (SELECT {{ fn.manifest() }} -> 'routines') AS manifest(wanted),
        jsonb_object_keys(coalesce(installed -> 'routines', '{}') || wanted) AS signature
    JOIN pg_proc ON oid = to_regprocedure(format('%I.%s', {{ schema_text }}, signature))
    WHERE wanted ->> signature IS DISTINCT FROM left(encode(sha256(convert_to(
        concat(pg_get_function_arguments(oid), pg_get_function_result(oid)), 'UTF8')), 'hex'), 16)
LOOP
    EXECUTE format('DROP ROUTINE %s', item.routine);
END LOOP;
