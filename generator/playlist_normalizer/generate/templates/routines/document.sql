---------------------------------------------------------------------------------------------------
-- The rules for a document
---------------------------------------------------------------------------------------------------

-- A document's entries, or NULL if it has none that may be read. The empty path unpacks a large
-- bare list, which would otherwise be unpacked again for each entry that is looked up in it.
{% call routine("entries_of", {"contents": "jsonb"}, returns="jsonb") %}
DECLARE
    list jsonb := coalesce(contents -> {{ list.text }}, contents #> '{}');
BEGIN
    RETURN CASE WHEN jsonb_typeof(list) = 'array' THEN
        CASE WHEN jsonb_array_length(list) <= {{ max_entries }} THEN list END
    END;
END
{% endcall %}

-- The problem code of a document for which entries_of gives NULL, if it has a problem.
{% call routine("why_unread", {"contents": "jsonb"}, returns="text", language="sql") %}
    SELECT CASE
        WHEN contents IS NULL OR contents IN ('null', '{}') THEN NULL
        WHEN 'array' IN (jsonb_typeof(contents), jsonb_typeof(contents -> {{ list.text }}))
            THEN {{ code.too_many_entries }}
        ELSE {{ code.unrecognized_shape }}
    END
{% endcall %}

-- The normalized document, the number of its problems, and the indexes of the entries with any.
-- Left to choose, PostgreSQL plans these queries anew for each document, at five times the cost.
{% call routine("examine", {"contents": "jsonb"}, returns="record",
    out={"result": "jsonb", "problem_count": "bigint", "flawed": "integer[]"},
    settings={"plan_cache_mode": "force_generic_plan"}) %}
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
{% endcall %}

-- API. The normalized document.
{% call routine("normalize_contents", {"contents": "jsonb"}, returns="jsonb", language="sql") %}
    SELECT CASE WHEN {{ schema }}.is_canonical(contents) THEN contents
        ELSE ({{ schema }}.examine(contents)).result END
{% endcall %}

-- API. A document's problems. Entries count from 0; index and entry are NULL for a whole document.
{% call routine("problems", {"contents": "jsonb"}, returns="TABLE(entry_index integer, code text, entry jsonb)") %}
DECLARE
    entries jsonb := {{ schema }}.entries_of(contents);
BEGIN
    code := CASE WHEN entries IS NULL THEN {{ schema }}.why_unread(contents) END;
    IF code IS NOT NULL THEN
        RETURN NEXT;
    END IF;
    FOREACH entry_index IN ARRAY coalesce(({{ schema }}.examine(entries)).flawed, '{}') LOOP
        entry := entries -> entry_index;
        FOREACH code IN ARRAY ({{ schema }}.read_entry(entry)).codes LOOP
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
{% endcall %}
