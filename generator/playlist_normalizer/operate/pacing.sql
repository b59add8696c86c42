{# The furthest replica's lag in seconds, how many replicas there are, and how many are hidden.
   replay_lag stands still between a replica's replies, so the time since its last one is added. #}
SELECT
    coalesce(max(extract(epoch FROM coalesce(replay_lag, '0') + greatest(clock_timestamp() - reply_time, '0')))
        FILTER (WHERE replay_lsn < pg_current_wal_flush_lsn()), 0)::float8,
    count(*),
    count(*) FILTER (WHERE state IS NULL)
FROM pg_stat_replication
