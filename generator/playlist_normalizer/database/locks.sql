{# Who holds a lock that we may have waited for, oldest first. A query's text can hold secrets. #}
SELECT concat(
    coalesce('pid ' || pid, 'a prepared transaction'),
    ' (' || nullif(concat_ws(', ',
        'user ' || usename,
        nullif(application_name, ''),
        nullif(backend_type, 'client backend'),
        state,
        'open for ' || floor(extract(epoch FROM now() - xact_start)) || ' s'), '') || ')')
FROM (
    SELECT pid, bool_and(mode = 'AccessShareLock') AS only_reads
    FROM pg_locks
    WHERE granted AND pid IS DISTINCT FROM pg_backend_pid()
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND (
            relation IN (to_regclass({{ table_text }}), to_regclass({{ journal_text }}))
            OR relation IN (
                WITH RECURSIVE family(member) AS (
                    SELECT to_regclass({{ table_text }})::oid
                    UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
                ) TABLE family)
            OR (locktype = 'advisory' AND classid::bigint << 32 | objid::bigint = {{ lock_key }}))
    GROUP BY pid
) AS holder
LEFT JOIN pg_stat_activity USING (pid)
ORDER BY only_reads, xact_start
LIMIT 3
