{# Needs `lock_mode`, a SQL expression. Writers queue behind a lock even while it is only awaited. #}
    -- All partitions share one 500 ms allowance, because writers wait while we do.
    DECLARE
        deadline timestamptz := clock_timestamp() + interval '500 ms';
        member regclass;
    BEGIN
        FOREACH member IN ARRAY table_family LOOP
            CONTINUE WHEN (SELECT relkind = 'f' FROM pg_class WHERE oid = member);
            PERFORM set_config('lock_timeout', greatest(1,
                floor(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);
            EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', member,
                {{ lock_mode }});
        END LOOP;
    EXCEPTION WHEN lock_not_available THEN
        RAISE EXCEPTION '% stayed locked for 500 ms, so nothing was changed: try again', member
            USING ERRCODE = 'lock_not_available';
    END;
