        -- After a move by logical replication, the sequence of change_id is behind the journal's rows.
        DECLARE
            highest bigint := (SELECT max(change_id) FROM {{ journal }});
            next_id bigint;
        BEGIN
            IF highest IS NOT NULL THEN
                PERFORM pg_advisory_xact_lock({{ lock_key + 1 }});
                BEGIN  -- a trial insert shows the next id, and needs no privilege on the sequence
                    INSERT INTO {{ journal }} (row_id, row_key, twin_keys, old_contents, new_contents)
                    VALUES (gen_random_uuid(), '[]', '{}', '[]', '[]') RETURNING change_id INTO next_id;
                    RAISE SQLSTATE 'PN003';
                EXCEPTION WHEN SQLSTATE 'PN003' THEN
                    PERFORM setval(pg_get_serial_sequence({{ journal_text }}, 'change_id'), highest) WHERE next_id < highest;
                END;
            END IF;
        END;
