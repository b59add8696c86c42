---------------------------------------------------------------------------------------------------
-- The rules for documents
---------------------------------------------------------------------------------------------------

{% set list %}
    CASE jsonb_typeof(contents)
        WHEN 'array' THEN contents ELSE contents -> 'track_ids' END
{% endset %}
-- A document's entries, or NULL if it has none that may be read.
{% call define("entries_of", "contents jsonb", "jsonb", steps={"list jsonb": list}) %}
    CASE WHEN jsonb_typeof(list) = 'array' THEN
        CASE WHEN jsonb_array_length(list) <= {{ max_entries }} THEN list END
    END
{% endcall %}

-- The problem code of a document for which entries_of gives NULL, if it has a problem.
{% call define("why_unread", "contents jsonb", "text") %}
    CASE
        WHEN contents IS NULL OR contents IN ('null', '{}') THEN NULL
        WHEN 'array' IN (jsonb_typeof(contents), jsonb_typeof(contents -> 'track_ids'))
            THEN 'too_many_entries'
        ELSE 'unrecognized_shape'
    END
{% endcall %}

-- The normalized document, the number of its problems, and the indexes of the entries with any.
-- Left to choose, PostgreSQL plans these queries anew for each document, at five times the cost.
{% call define("examine", "contents jsonb, OUT result jsonb, OUT problem_count bigint, OUT flawed integer[]",
    "record", form="block", settings=planned_once) %}
DECLARE
    entries jsonb := {{ fn.entries_of("contents") }};
{% if "rewrite_sdk_entries" in routines %}
    shortcut record;
{% endif %}
BEGIN
    IF entries IS NULL THEN
        result := contents;
        problem_count := num_nonnulls({{ fn.why_unread("contents") }});
        RETURN;
    END IF;

{% if "rewrite_sdk_entries" in routines %}
    shortcut := {{ fn.rewrite_sdk_entries("entries") }};
    result := shortcut.result;
    flawed := shortcut.ambiguous;
    problem_count := coalesce(cardinality(flawed), 0);
{% endif %}
    IF result IS NULL THEN
        SELECT
            jsonb_build_object(
                'track_ids', coalesce(jsonb_agg(normalized ORDER BY entry_index), '[]')),
            coalesce(sum(cardinality(codes)), 0),
            array_agg(entry_index ORDER BY entry_index) FILTER (WHERE codes <> '{}')
        INTO result, problem_count, flawed
        FROM {{ fn.read_entries("entries") }};
    END IF;
    IF jsonb_typeof(contents) = 'object' THEN
        result := (contents - 'track_ids') || result;
    END IF;
END
{% endcall %}

-- PUBLIC. The normalized document.
{% call define("normalize_contents", "contents jsonb", "jsonb") %}
    CASE WHEN {{ fn.is_canonical("contents") }} THEN contents
        ELSE ({{ fn.examine("contents") }}).result END
{% endcall %}

-- PUBLIC. What needs a look. Entries count from 0; index and entry are NULL for a whole document.
{% call define("problems", "contents jsonb", "TABLE(entry_index integer, code text, entry jsonb)",
    form="block", settings=planned_once) %}
DECLARE
    entries jsonb := {{ fn.entries_of("contents") }};
BEGIN
    IF entries IS NULL THEN
        RETURN QUERY
        SELECT NULL::integer, reason, NULL::jsonb
        FROM {{ fn.why_unread("contents") }} AS reason
        WHERE reason IS NOT NULL;
    ELSE
        RETURN QUERY
        SELECT item.entry_index, listed.code, item.entry
        FROM {{ fn.read_entries("entries") }} AS item,
            unnest(item.codes) WITH ORDINALITY AS listed(code, ordinality)
        ORDER BY item.entry_index, listed.ordinality;
    END IF;
END
{% endcall %}
