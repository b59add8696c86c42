---------------------------------------------------------------------------------------------------
-- Filling in missing times
---------------------------------------------------------------------------------------------------

-- Whether some entry has no positive time.
{% call define("lacks_times", "contents jsonb", "boolean") %}
    contents @? 'strict $.track_ids[*] ? (!exists(@ ? (@.time > 0)))' IS TRUE
{% endcall %}

-- Whole epoch seconds. Without a time zone, a timestamp counts as UTC.
{% call define("whole_seconds", "epoch numeric", "numeric") %}
    CASE WHEN abs(epoch) < 'Infinity' THEN floor(epoch) END
{% endcall %}

{% set entries %}
    CASE WHEN {{ fn.lacks_times("contents") }}
        THEN {{ fn.entries_of("contents") }} END
{% endset %}
{% set earlier %}
    CASE WHEN entries IS NOT NULL THEN (
        SELECT jsonb_object_agg(track, time)
        FROM (
            SELECT DISTINCT ON (track) track, normalized -> 'time' AS time
            FROM {{ fn.read_entries(fn.entries_of("previous")) }} AS item
            WHERE track IS NOT NULL AND normalized @? 'strict $.time ? (@ > 0)'
            ORDER BY track, entry_index
        ) AS first_times) END
{% endset %}
-- Gives each resolved entry of a normalized document whose time is missing, null, zero or negative
-- the first positive time that its track had in `previous`, else `fallback`, else nothing.
{% call define("fill_times", "contents jsonb, previous jsonb, fallback numeric", "jsonb",
    steps={"entries jsonb": entries, "earlier jsonb": earlier}, settings=planned_once) %}
    CASE WHEN entries IS NULL THEN contents ELSE jsonb_set(contents, '{track_ids}', (
        SELECT jsonb_agg(
            CASE WHEN track IS NOT NULL AND time IS NOT NULL
                    AND (entry -> 'time' IS NULL
                        OR entry @? 'strict $.time ? (@ == null || @ <= 0)')
                THEN jsonb_set(entry, '{time}', time) ELSE entry END
            ORDER BY ordinality)
        FROM jsonb_array_elements(entries) WITH ORDINALITY AS element(entry, ordinality),
            LATERAL (SELECT {{ fn.read_track("entry", "'track'") }} AS track) AS resolved,
            LATERAL (SELECT coalesce(earlier -> track::text, to_jsonb(fallback)) AS time) AS best
    )) END
{% endcall %}
