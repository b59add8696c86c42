IF current_setting('server_version_num')::integer < 140000 THEN
    RAISE EXCEPTION 'playlist-normalizer needs PostgreSQL 14 or later, and this is %', current_setting('server_version');
END IF;

-- One change at a time: two sessions that replace the same function would collide.
give_up_at := clock_timestamp() + interval '{{ patience }} s';
BEGIN
    SET LOCAL lock_timeout = '{{ "%ds" % patience if patience else "500ms" }}';
    PERFORM pg_advisory_xact_lock({{ lock_key }});
EXCEPTION WHEN lock_not_available THEN
    RAISE EXCEPTION 'another session is changing this install, so nothing was changed: try again'
        USING ERRCODE = 'lock_not_available';
END;
SET LOCAL lock_timeout = '500ms';
