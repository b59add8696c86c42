SELECT pg_is_wal_replay_paused(), extract(epoch FROM clock_timestamp() - pg_last_xact_replay_timestamp())
