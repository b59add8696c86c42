---------------------------------------------------------------------------------------------------
-- Filling in missing times
---------------------------------------------------------------------------------------------------

-- False only if every entry has a positive time. The plus sign fails on any other type.
{% call routine("lacks_times", {"contents": "jsonb"}, returns="boolean", language="sql") %}
    SELECT
{% include "shared/lacks_times.sql" %}
{% endcall %}

-- Fills in each time of a normalized document that is missing, null, zero or negative. It takes the
-- first positive time that the track had in `previous`, else `row_time` in whole seconds.
-- One time can be copied into every entry, so only one of sane size is carried over.
{% call routine("fill_times", {"contents": "jsonb", "previous": "jsonb", "row_time": "jsonb"}, returns="jsonb",
    settings={"plan_cache_mode": "force_generic_plan", "TimeZone": "UTC"}) %}
DECLARE
    entries jsonb := CASE WHEN {{ schema }}.lacks_times(contents)
        THEN {{ schema }}.entries_of(contents) END;
    moment timestamptz := (row_time #>> '{}')::timestamptz;
    fallback jsonb := CASE WHEN isfinite(moment) THEN to_jsonb(floor(extract(epoch FROM moment))) END;
    earlier jsonb;
BEGIN
    IF entries IS NULL THEN
        RETURN contents;
    END IF;
    previous := {{ schema }}.normalize_contents(previous);
    SELECT jsonb_object_agg(track, time) INTO earlier
    FROM (
        SELECT DISTINCT ON (track) track, time
        FROM jsonb_array_elements({{ schema }}.entries_of(previous)) WITH ORDINALITY AS element(entry, ordinality),
            LATERAL (SELECT {{ schema }}.read_track(entry -> {{ track.text }}), entry -> {{ time.text }}) AS fields(track, time)
        WHERE track IS NOT NULL AND CASE WHEN time @@ 'strict $ > 0 && $ < 1e{{ sane_digits }}'
            THEN scale(time::numeric) <= {{ sane_digits }} END
        ORDER BY track, ordinality
    ) AS first_times;

    RETURN jsonb_set(contents, ARRAY[{{ list.text }}], (
        SELECT jsonb_agg(CASE
            WHEN track IS NOT NULL AND best IS NOT NULL
                AND coalesce(time, 'null') @@ 'strict $ == null || $ <= 0'
            THEN jsonb_set(entry, ARRAY[{{ time.text }}], best) ELSE entry
        END ORDER BY ordinality)
        FROM jsonb_array_elements(entries) WITH ORDINALITY AS element(entry, ordinality),
            LATERAL (SELECT {{ schema }}.read_track(entry -> {{ track.text }}), entry -> {{ time.text }}) AS fields(track, time),
            LATERAL (SELECT coalesce(earlier -> track::text, fallback)) AS choice(best)));
END
{% endcall %}
