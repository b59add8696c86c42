{{ margin }}CREATE TABLE {{ journal }} (
{{ margin }}    row_id text COLLATE "C" NOT NULL,
{{ margin }}    change_id bigint GENERATED ALWAYS AS IDENTITY,
{{ margin }}    row_key jsonb NOT NULL,  -- the primary key, to tell apart the rows that share an id
{{ margin }}    twin_keys jsonb[] NOT NULL,  -- those of them that held new_contents already
{{ margin }}    old_contents jsonb NOT NULL,
{{ margin }}    new_contents jsonb NOT NULL,
{{ margin }}    changed_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
{{ margin }}    evidence jsonb,  -- for a recovery of lost tracks: the junction's rows, and the end of the edit log
{{ margin }}    PRIMARY KEY (row_id, change_id)
{{ margin }});
