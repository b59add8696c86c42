---------------------------------------------------------------------------------------------------
-- The rules for a document
---------------------------------------------------------------------------------------------------

-- A document's entries, or NULL if it has none that may be read. The empty path unpacks a large
-- bare list, which would otherwise be unpacked again for each entry that is looked up in it.
CREATE OR REPLACE FUNCTION {{ schema }}.entries_of(contents jsonb)
RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
DECLARE
    list jsonb := coalesce(contents -> {{ list.text }}, contents #> '{}');
BEGIN
    RETURN CASE WHEN jsonb_typeof(list) = 'array' THEN
        CASE WHEN jsonb_array_length(list) <= {{ max_entries }} THEN list END
    END;
END
$body{{ tag }}$;

-- The problem code of a document for which entries_of gives NULL, if it has a problem.
CREATE OR REPLACE FUNCTION {{ schema }}.why_unread(contents jsonb)
RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
    SELECT CASE
        WHEN contents IS NULL OR contents IN ('null', '{}') THEN NULL
        WHEN 'array' IN (jsonb_typeof(contents), jsonb_typeof(contents -> {{ list.text }}))
            THEN {{ code.too_many_entries }}
        ELSE {{ code.unrecognized_shape }}
    END
$body{{ tag }}$;

-- The normalized document, the number of its problems, and the indexes of the entries with any.
-- Left to choose, PostgreSQL plans these queries anew for each document, at five times the cost.
CREATE OR REPLACE FUNCTION {{ schema }}.examine(
    contents jsonb, OUT result jsonb, OUT problem_count bigint, OUT flawed integer[])
RETURNS record
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
SET plan_cache_mode = force_generic_plan
AS $body{{ tag }}$
DECLARE
    entries jsonb := {{ schema }}.entries_of(contents);
    shortcut record;
BEGIN
    IF entries IS NULL THEN
        result := contents;
        problem_count := num_nonnulls({{ schema }}.why_unread(contents));
        RETURN;
    END IF;

    shortcut := {{ schema }}.rewrite_plain_entries(entries);
    result := shortcut.result;
    problem_count := 0;
    IF NOT shortcut.complete THEN
        -- The plain entries get their other keys back, and the rest go through the rules.
        SELECT
            jsonb_build_object({{ list.text }}, array_agg(CASE
                WHEN others IS NULL THEN (ruling).normalized
                WHEN others = '{}' THEN plain
                ELSE others || plain
            END)),
            coalesce(sum(cardinality((ruling).codes)), 0),
            array_agg(ordinality::integer - 1) FILTER (WHERE (ruling).codes <> '{}')
        INTO result, problem_count, flawed
        FROM (
            SELECT plain, others, ordinality, {{ schema }}.read_entry(
                CASE WHEN others IS NULL THEN entries -> (ordinality::integer - 1) END) AS ruling
            FROM ROWS FROM (jsonb_array_elements(result -> {{ list.text }}), unnest(shortcut.other_keys))
                WITH ORDINALITY AS pair(plain, others, ordinality)
            ORDER BY ordinality OFFSET 0
        ) AS ruled;
    END IF;

    IF jsonb_typeof(contents) = 'object' AND contents - {{ list.text }} <> '{}' THEN
        result := contents - {{ list.text }} || result;
    END IF;
END
$body{{ tag }}$;

-- API. The normalized document.
CREATE OR REPLACE FUNCTION {{ schema }}.normalize_contents(contents jsonb)
RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
    SELECT CASE WHEN {{ schema }}.is_canonical(contents) THEN contents
        ELSE ({{ schema }}.examine(contents)).result END
$body{{ tag }}$;

-- API. What needs a look. Entries count from 0; index and entry are NULL for a whole document.
CREATE OR REPLACE FUNCTION {{ schema }}.problems(contents jsonb)
RETURNS TABLE(entry_index integer, code text, entry jsonb)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body{{ tag }}$
DECLARE
    entries jsonb := {{ schema }}.entries_of(contents);
BEGIN
    IF entries IS NULL THEN
        code := {{ schema }}.why_unread(contents);
        IF code IS NOT NULL THEN
            RETURN NEXT;
        END IF;
        RETURN;
    END IF;
    FOREACH entry_index IN ARRAY coalesce(({{ schema }}.examine(entries)).flawed, '{}') LOOP
        entry := entries -> entry_index;
        FOREACH code IN ARRAY ({{ schema }}.read_entry(entry)).codes LOOP
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
$body{{ tag }}$;
