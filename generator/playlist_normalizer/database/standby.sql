{# The WAL receiver's status is NULL if there is none, and 'hidden' for a role without pg_monitor. #}
SELECT pg_is_in_recovery(), CASE WHEN pg_is_in_recovery() THEN pg_is_wal_replay_paused() END,
    (SELECT coalesce(status, 'hidden') FROM pg_stat_wal_receiver),
    pg_last_wal_receive_lsn() - '0/0', pg_last_wal_replay_lsn() - '0/0',
    extract(epoch FROM now() - coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time()))
