---------------------------------------------------------------------------------------------------
-- The trigger function
---------------------------------------------------------------------------------------------------

-- A value as one short line of ASCII, which any log and any client encoding can take.
{% call define("excerpt", "value jsonb", "text", inlined=false) %}
    CASE
        WHEN pg_column_size(value) > 1000 THEN '(' || pg_column_size(value)::text || ' bytes)'
        ELSE regexp_replace(left(value::text, 160) COLLATE "C", '[^ -~]', '?', 'g')
    END
{% endcall %}

-- The problem codes of a few entries, with the entries; or else the code of the whole document.
{% call define("describe", "contents jsonb, indexes integer[]", "text",
    steps={"entries jsonb": fn.entries_of("contents")}, settings=planned_once) %}
    coalesce((
        SELECT string_agg(array_to_string(codes, ', ') || ' at entry ' || place::text || ': '
            || {{ fn.excerpt("entry") }}, '; ' ORDER BY place)
        FROM unnest(indexes) AS place,
            {{ fn.read_entries("jsonb_build_array(entries -> place)") }}
    ), {{ fn.why_unread("contents") }})
{% endcall %}

-- It reads and writes no table, and it turns any error of its own into a WARNING. It is SECURITY
-- DEFINER because a writer with no grants on this schema would otherwise land in that handler.
{% call define("normalize_row", "", "trigger", form="block", volatility="VOLATILE", definer=true,
    settings={"search_path": "pg_catalog, pg_temp", "jit": "off"}) %}
DECLARE
    examined record;
    contents jsonb;
    failure text;
BEGIN
    -- The bypass is tested here, because a WHEN clause is parsed anew for every statement.
    IF current_setting('{{ bypass }}', true) = 'on'
        OR {{ fn.is_canonical("NEW." ~ column) }}
{%- if fill +%}
        AND NOT {{ fn.lacks_times("NEW." ~ column) }}
{%- endif %} THEN
        RETURN NEW;
    END IF;

    examined := {{ fn.examine("NEW." ~ column) }};
{% if fill %}
    contents := {{ schema }}.fill_times(
        examined.result,
        OLD.{{ column }},  -- NULL in an INSERT
        {{ fn.whole_seconds("extract(epoch FROM NEW." ~ fill ~ ")") }});
{% else %}
    contents := examined.result;
{% endif %}
    IF examined.problem_count > 0 THEN
        RAISE WARNING 'playlist-normalizer: row % has % problem(s): %',
            {{ fn.excerpt("to_jsonb(NEW." ~ id ~ ")") }},
            examined.problem_count,
            {{ fn.describe("NEW." ~ column, "examined.flawed[1:3]") }};
    END IF;
    -- This comes last, so that an error leaves the row as it was sent.
    IF contents IS NOT NULL THEN
        NEW.{{ column }} := contents;
    END IF;
    RETURN NEW;
EXCEPTION WHEN OTHERS THEN
    failure := format('SQLSTATE %s: %s', SQLSTATE, left(SQLERRM, 200));
    BEGIN
        failure := format('row %s, %s', left(to_json(NEW.{{ id }})::text, 64), failure);
    EXCEPTION WHEN OTHERS THEN
        NULL;  -- the id column may be what is broken
    END;
    RAISE WARNING 'playlist-normalizer: internal error, stored as sent: %',
        regexp_replace(failure COLLATE "C", '[^ -~]', '?', 'g');
    RETURN NEW;
END
{% endcall %}
