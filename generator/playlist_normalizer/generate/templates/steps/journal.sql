---------------------------------------------------------------------------------------------------
-- The backfill's journal, from which `restore` undoes it. The trigger never touches it.
---------------------------------------------------------------------------------------------------

IF old_journal IS NULL THEN
    CREATE TABLE {{ journal }} (
        row_id text COLLATE "C" NOT NULL,
        change_id bigint GENERATED ALWAYS AS IDENTITY,
        row_key jsonb NOT NULL,  -- the primary key, to tell apart the rows that share an id
        twin_keys jsonb[] NOT NULL,  -- those of them that held new_contents already
        old_contents jsonb NOT NULL,
        new_contents jsonb NOT NULL,
        changed_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
        PRIMARY KEY (row_id, change_id)
    );
END IF;
