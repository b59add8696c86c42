{% from "shared/lacks_times.sql" import lacks_times with context %}
---------------------------------------------------------------------------------------------------
-- The trigger function
---------------------------------------------------------------------------------------------------

-- It reads and writes no table, and it turns any error of its own into a WARNING. It is SECURITY
-- DEFINER because a writer with no grants on this schema would otherwise land in that handler.
{% call routine("normalize_row", returns="trigger", volatile=true, definer=true,
    settings={"search_path": "pg_catalog, pg_temp", "jit": "off"}) %}
DECLARE
    sent jsonb;
    examined record;
{% if fill %}
    seconds numeric;
    row_time jsonb;
{% endif %}
    problem_count bigint;
    place integer;
    entry jsonb;
    details text;
    row_id text;
BEGIN
    BEGIN
        -- The bypass is tested here, because a WHEN clause is parsed anew for every statement. Its
        -- value 'direct' is for our own repairs. What your triggers then write is still normalized,
        -- unless it leaves the list as it is: normalizing that would undo a restore.
        IF current_setting('{{ bypass }}', true) = 'direct' THEN
            IF TG_OP = 'UPDATE' AND (pg_trigger_depth() = 1 OR record_image_eq(
                ROW(coalesce(NEW.{{ column }} -> {{ list.text }}, NEW.{{ column }})),
                ROW(coalesce(OLD.{{ column }} -> {{ list.text }}, OLD.{{ column }}))))
            THEN
                RETURN NEW;
            END IF;
        END IF;
        IF {{ schema }}.is_canonical(NEW.{{ column }})
{% if fill %}
                AND NOT ({{ lacks_times("NEW." ~ column) }})
{% endif %}
            OR current_setting('{{ bypass }}', true) = 'on'
        THEN
            RETURN NEW;
        END IF;

        sent := NEW.{{ column }};
        examined := {{ schema }}.examine(sent);
{% if fill %}
        IF {{ lacks_times("examined.result") }} THEN
            -- A time that cannot be filled in must not cost a track, so these steps have their own handlers.
            BEGIN
                seconds := floor(extract(epoch FROM NEW.{{ fill }}));
            EXCEPTION WHEN OTHERS THEN
                BEGIN
                    seconds := floor(extract(epoch FROM NEW.{{ fill }}));  -- as for the id, below
                EXCEPTION WHEN OTHERS THEN
                    NULL;  -- the table has no such column, or it holds no time
                END;
            END;
            BEGIN
                row_time := CASE WHEN seconds BETWEEN 1 AND {{ last_second }} THEN to_jsonb(seconds) END;
                examined.result := coalesce(
                    CASE WHEN examined.problem_count = 0 THEN {{ schema }}.fill_added_times(examined.result, OLD.{{ column }}, row_time) END,
                    {{ schema }}.fill_times(examined.result, OLD.{{ column }}, row_time));
            EXCEPTION WHEN OTHERS THEN
                IF TG_NAME = 'self_test' THEN
                    RAISE;
                END IF;
                RAISE WARNING 'playlist-normalizer: internal error, stored with no time filled in: SQLSTATE %', SQLSTATE
                    USING ERRCODE = '01PN2';
            END;
        END IF;
{% endif %}
        -- An error up to here leaves the row as it was sent, and a later one costs only the details.
        NEW.{{ column }} := coalesce(examined.result, sent);
        problem_count := examined.problem_count;
        IF problem_count = 0 THEN
            RETURN NEW;
        END IF;
        FOREACH place IN ARRAY coalesce(examined.flawed[1:3], '{}') LOOP
            entry := coalesce(sent -> place, sent -> {{ list.text }} -> place);
            details := concat_ws('; ', details, format('%s at entry %s: %s',
                array_to_string(({{ schema }}.read_entry(entry)).codes, ', '), place,
                CASE WHEN pg_column_size(entry) > 1000 THEN format('(%s bytes)', pg_column_size(entry))
                    ELSE left(entry::text, 160) END));
        END LOOP;
        details := coalesce(details, {{ schema }}.why_unread(sent));
    EXCEPTION WHEN OTHERS THEN
        IF TG_NAME = 'self_test' THEN
            RAISE;  -- this is the migration's own trial, further down
        END IF;
        details := format('SQLSTATE %s: %s', SQLSTATE, left(SQLERRM, 200));
    END;

    -- A session plans each expression once, for the column's type at that time. After ALTER COLUMN
    -- ... TYPE the first one fails, and its copy is planned for the new type.
    BEGIN
        BEGIN
            row_id := left(to_jsonb(NEW.{{ id }})::text, 160);
        EXCEPTION WHEN datatype_mismatch THEN
            row_id := left(to_jsonb(NEW.{{ id }})::text, 160);
        END;
    EXCEPTION WHEN OTHERS THEN
        NULL;  -- the column may have been renamed
    END;
    -- The line is ASCII, which any log and any client encoding can take.
    row_id := coalesce(row_id, '(unknown)');
    RAISE WARNING 'playlist-normalizer: %', regexp_replace(CASE
            WHEN problem_count > 0 THEN format('row %s has %s problem(s): %s', row_id, problem_count, details)
            ELSE format('internal error, stored as sent: row %s, %s', row_id, details)
        END COLLATE "C", '[^ -~]', chr(63), 'g')
        USING ERRCODE = CASE WHEN problem_count > 0 THEN '01PN1' ELSE '01PN2' END;
    RETURN NEW;
END
{% endcall %}
