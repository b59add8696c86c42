{# The server's time and WAL position, beside each replica, if there is any. Its state is NULL for a
   role that may not see it. reply_time is left out, because that is the replica's own clock. #}
SELECT extract(epoch FROM clock_timestamp())::float8, pg_current_wal_flush_lsn() - '0/0',
    pid, application_name, state, replay_lsn - '0/0', coalesce(extract(epoch FROM replay_lag), 0)::float8
FROM (SELECT) AS server LEFT JOIN pg_stat_replication ON true
