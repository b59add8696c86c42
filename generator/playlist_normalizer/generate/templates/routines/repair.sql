{% set contents = "playlist." ~ column %}
{% set row_key = "$update%s$ || row_key || $update%s$" % (tag, tag) %}
{% set nearby = "playlist.%s BETWEEN $3 AND $4" % id %}
{% set equals = "=" %}
---------------------------------------------------------------------------------------------------
-- Repairing old rows. Nothing under this heading runs unless you call the backfill.
-- It runs as its caller, under the caller's search_path, on which your triggers may count.
-- Ids pass between these functions as text, since the id column can have any type.
---------------------------------------------------------------------------------------------------

-- False only if a repair would leave the document as it is.
CREATE OR REPLACE FUNCTION {{ schema }}.is_suspect(contents jsonb)
RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
    SELECT NOT {{ schema }}.is_canonical(contents)
{% if fill %}
        OR {{ schema }}.lacks_times(contents)
{% endif %}
$body{{ tag }}$;

-- Repairs and journals the rows at these addresses, which the caller has locked, and counts them.
-- It fails unless each of them is then stored as repaired. A dry run only counts.
CREATE OR REPLACE FUNCTION {{ schema }}.write_repairs(
    first_id text, last_id text, parts oid[], addresses tid[], dry_run boolean)
RETURNS bigint
LANGUAGE plpgsql
SET lock_timeout = '50ms'
AS $body{{ tag }}$
#variable_conflict use_variable
DECLARE
    low {{ table }}.{{ id }}%TYPE := first_id;
    high {{ table }}.{{ id }}%TYPE := last_id;
    row_key text := (
{% include "shared/row_key.sql" %}
    );
    changes text := $update{{ tag }}$
        WITH repair(part, address, was, becomes) AS (
            SELECT playlist.tableoid, playlist.ctid, {{ contents }},
{% if fill %}
                {{ schema }}.fill_times({{ schema }}.normalize_contents({{ contents }}),
                    {{ contents }}, to_jsonb(playlist.{{ fill }}))
{% else %}
                {{ schema }}.normalize_contents({{ contents }})
{% endif %}
            FROM unnest($1, $2) AS chosen(part, address)
            JOIN {{ table }} AS playlist
                ON playlist.tableoid = chosen.part AND playlist.ctid = chosen.address
            OFFSET 0
        ), change AS (
            SELECT * FROM repair WHERE record_image_ne(ROW(was), ROW(becomes))
        ) $update{{ tag }}$;
    wanted bigint;
    repaired bigint;
    row_ids text[];
    change_ids bigint[];
BEGIN
    -- A dry run holds no lock. A row that a writer has just moved may still need repair, so it counts.
    IF dry_run THEN
        EXECUTE changes || 'SELECT cardinality($2) - count(*) + (SELECT count(*) FROM change) FROM repair'
        INTO wanted USING parts, addresses;
        RETURN wanted;
    END IF;

    PERFORM set_config('{{ bypass }}', 'direct', true);  -- or the work is done twice
    EXECUTE changes || $update{{ tag }}$,
        written(id, was, stored, key, part, address, took) AS (
            UPDATE {{ table }} AS playlist SET {{ column }} = change.becomes
            FROM change
            WHERE playlist.tableoid = change.part AND playlist.ctid = change.address
                AND {{ nearby }}
            RETURNING playlist.{{ id }}, change.was, {{ contents }},
                {{ row_key }}, playlist.tableoid, playlist.ctid,
                record_image_eq(ROW({{ contents }} -> {{ list.text }}), ROW(change.becomes -> {{ list.text }}))
        ),
{% include "shared/journal_changes.sql" %}
        SELECT (SELECT count(*) FROM change), count(*) FILTER (WHERE took),
            array_agg(part), array_agg(address),
            ARRAY(SELECT row_id FROM journaled), ARRAY(SELECT change_id FROM journaled)
        FROM written
    $update{{ tag }}$ INTO wanted, repaired, parts, addresses, row_ids, change_ids
    USING parts, addresses, low, high;
    SET CONSTRAINTS ALL IMMEDIATE;  -- at COMMIT, no handler could catch a deferred trigger's error

    -- If an AFTER trigger has written a row again, its address has changed: look for its contents.
    IF repaired = wanted AND repaired > (
        SELECT count(*) FROM unnest(parts, addresses) AS written(part, address)
        JOIN {{ table }} AS playlist
            ON playlist.tableoid = written.part AND playlist.ctid = written.address)
    THEN
        SELECT count(*) INTO repaired FROM {{ journal }} AS change
        WHERE change.row_id = ANY (row_ids) AND change.change_id = ANY (change_ids) AND EXISTS (
            SELECT FROM {{ table }} AS playlist
            WHERE playlist.{{ id }} BETWEEN low AND high
                AND playlist.{{ id }}::text COLLATE "C" = change.row_id
                AND record_image_eq(ROW({{ contents }}), ROW(change.new_contents)));
    END IF;
    IF repaired < wanted THEN
        RAISE EXCEPTION 'a trigger on the table kept the repair from being stored';
    END IF;
    RETURN repaired;
END
$body{{ tag }}$;

-- The same, but an error that some row causes changes nothing and stops nothing. If the rows have
-- one id, it finds and names the row. Else, or if it yielded to a writer, they count as postponed.
CREATE OR REPLACE FUNCTION {{ schema }}.try_repairs(
    first_id text, last_id text, parts oid[], addresses tid[], dry_run boolean,
    OUT repaired bigint, OUT failed bigint, OUT postponed bigint)
RETURNS record
LANGUAGE plpgsql AS $body{{ tag }}$
DECLARE
    half integer := cardinality(addresses) / 2;
    origin text;
    raised boolean;
BEGIN
    repaired := 0;
    failed := 0;
    postponed := 0;
    IF addresses IS NOT NULL THEN
        repaired := {{ schema }}.write_repairs(first_id, last_id, parts, addresses, dry_run);
    END IF;
EXCEPTION WHEN OTHERS OR assert_failure OR query_canceled THEN
    -- A trigger can RAISE any SQLSTATE, so only the server's own errors are judged by their class.
    GET STACKED DIAGNOSTICS origin = PG_EXCEPTION_CONTEXT;
    raised := split_part(origin, chr(10), 1) ~ '(RAISE|ASSERT)$';
    IF NOT raised AND left(SQLSTATE, 2) IN ({{ database_failures }}) THEN
        RAISE;  -- the database itself is failing
    ELSIF first_id <> last_id OR NOT raised AND SQLSTATE IN ('55P03', '40P01', '40001') THEN
        postponed := cardinality(addresses);
    ELSIF half > 0 THEN
        SELECT sum(tried.repaired), sum(tried.failed), sum(tried.postponed)
        INTO repaired, failed, postponed
        FROM (VALUES (parts[:half], addresses[:half]), (parts[half + 1:], addresses[half + 1:]))
                AS halves(some_parts, some_addresses),
            {{ schema }}.try_repairs(first_id, last_id, some_parts, some_addresses, dry_run) AS tried;
    ELSE
        -- An error that comes with no rows too, such as a missing privilege, stops the run here.
        PERFORM {{ schema }}.write_repairs(first_id, last_id, '{}', '{}', dry_run);
        failed := 1;
        RAISE WARNING 'playlist-normalizer: row % cannot be repaired, SQLSTATE %: %',
            btrim({{ schema }}.excerpt(to_jsonb(first_id)), '"'), SQLSTATE, left(SQLERRM, 200)
            USING ERRCODE = '01PN3';
    END IF;
END
$body{{ tag }}$;

-- Repairs the rows with ids in a range; `locked` counts those that need it but that a writer holds.
-- Locking is a statement of its own: the next one then reads the locked version of each row, so it
-- can neither overwrite an edit nor miss a row whose key has moved.
CREATE OR REPLACE FUNCTION {{ schema }}.repair_ids(
    first_id text, last_id text, dry_run boolean,
    OUT repaired bigint, OUT failed bigint, OUT postponed bigint, OUT locked bigint)
RETURNS record
LANGUAGE plpgsql AS $body{{ tag }}$
#variable_conflict use_variable
DECLARE
    low {{ table }}.{{ id }}%TYPE := first_id;
    high {{ table }}.{{ id }}%TYPE := last_id;
    parts oid[];
    addresses tid[];
    others record;
BEGIN
    IF NOT dry_run THEN
        SELECT array_agg(held.part), array_agg(held.address) INTO parts, addresses
        FROM (
            SELECT playlist.tableoid, playlist.ctid FROM {{ table }} AS playlist
            WHERE playlist.{{ id }} BETWEEN low AND high AND {{ schema }}.is_suspect({{ contents }})
            FOR NO KEY UPDATE SKIP LOCKED  -- waiting could make a writer the victim of a deadlock
        ) AS held(part, address);
    END IF;

    SELECT array_agg(playlist.tableoid) AS parts, array_agg(playlist.ctid) AS addresses INTO others
    FROM {{ table }} AS playlist
    WHERE playlist.{{ id }} BETWEEN low AND high AND CASE
        WHEN (playlist.tableoid, playlist.ctid) IN (SELECT * FROM unnest(parts, addresses)) THEN false
        ELSE {{ schema }}.is_suspect({{ contents }}) END;
    SELECT * INTO locked, failed, postponed
    FROM {{ schema }}.try_repairs(first_id, last_id, others.parts, others.addresses, true);

    SELECT tried.repaired, failed + tried.failed, postponed + tried.postponed
    INTO repaired, failed, postponed
    FROM {{ schema }}.try_repairs(
        first_id, last_id, parts, CASE WHEN postponed = 0 OR first_id = last_id THEN addresses END, false) AS tried;
END
$body{{ tag }}$;

-- Measures the next batch, without locking. It ends at `max_rows` rows, at `max_suspects` rows that
-- may need repair, at 15,000 entries in those, or after 30 ms of looking. It never splits an id,
-- because the rest of the key can change under it. `next_id` is NULL at the end of the range.
CREATE OR REPLACE FUNCTION {{ schema }}.next_batch(
    first_id text, last_id text, max_rows integer, max_suspects integer,
    OUT scanned bigint, OUT suspects bigint, OUT first_suspect text, OUT last_suspect text,
    OUT next_id text)
RETURNS record
LANGUAGE plpgsql AS $body{{ tag }}$
#variable_conflict use_variable
DECLARE
    low {{ table }}.{{ id }}%TYPE := first_id;
    high {{ table }}.{{ id }}%TYPE := last_id;
    deadline timestamptz := clock_timestamp() + interval '30 ms';
    work bigint := 0;
    this_id text;
    item record;
BEGIN
    scanned := 0;
    suspects := 0;
    FOR item IN
        SELECT page.id::text AS id, page.contents,
            rank() OVER by_id AS first_of_id, count(*) OVER by_id AS last_of_id
        FROM (
            SELECT playlist.{{ id }}, {{ contents }} FROM {{ table }} AS playlist
            WHERE playlist.{{ id }} BETWEEN low AND high
            ORDER BY 1 FETCH FIRST (max_rows::bigint + 1) ROWS WITH TIES
        ) AS page(id, contents)
        WINDOW by_id AS (ORDER BY page.id)
    LOOP
        IF item.first_of_id > scanned THEN
            IF scanned > 0 AND (item.last_of_id > max_rows OR suspects >= max_suspects
                OR work >= 15000 OR clock_timestamp() > deadline)
            THEN
                next_id := item.id;
                RETURN;
            END IF;
            this_id := item.id;
        END IF;
        scanned := scanned + 1;
        item.contents := item.contents #> '{}';  -- the empty path unpacks a large value once
        IF {{ schema }}.is_suspect(item.contents) THEN
            suspects := suspects + 1;
            first_suspect := coalesce(first_suspect, this_id);
            last_suspect := this_id;
            -- Other keys take time too: each 100 bytes count as an entry.
            work := work + greatest(pg_column_size(item.contents) / 100,
                jsonb_array_length({{ schema }}.entries_of(item.contents)));
        END IF;
    END LOOP;
    IF scanned > max_rows THEN  -- one id has filled the page
        SELECT playlist.{{ id }}::text INTO next_id FROM {{ table }} AS playlist
        WHERE playlist.{{ id }} <= high AND playlist.{{ id }} > (
            SELECT page.{{ id }} FROM {{ table }} AS page WHERE page.{{ id }} >= low ORDER BY 1 LIMIT 1)
        ORDER BY playlist.{{ id }} LIMIT 1;
    END IF;
END
$body{{ tag }}$;
