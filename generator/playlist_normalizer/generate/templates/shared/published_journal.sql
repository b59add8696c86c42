{# A sentence for each publication that includes the journal. #}
    SELECT format('publication %I includes the journal, so the first repair stops every subscriber '
        'that lacks it or one of its columns; on each subscriber run: CREATE SCHEMA IF NOT EXISTS %2$I; '
        'CREATE TABLE IF NOT EXISTS %2$I.journal (row_id text COLLATE "C", change_id bigint, row_key jsonb, '
        'twin_keys jsonb[], old_contents jsonb, new_contents jsonb, changed_at timestamptz, '
        'PRIMARY KEY (row_id, change_id)); ALTER TABLE %2$I.journal ADD COLUMN IF NOT EXISTS evidence jsonb; '
        'then ALTER SUBSCRIPTION ... REFRESH PUBLICATION',
        pubname, schemaname) AS detail
    FROM pg_publication_tables WHERE schemaname = {{ schema_text }} AND tablename = 'journal'
