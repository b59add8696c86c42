{% block bounds %}
SELECT
    (SELECT playlist.{{ id }} FROM {{ table }} AS playlist ORDER BY 1 LIMIT 1)::text,
    (SELECT playlist.{{ id }} FROM {{ table }} AS playlist ORDER BY 1 DESC LIMIT 1)::text,
    EXISTS (SELECT FROM {{ table }} AS playlist WHERE playlist.{{ id }} IS NULL)
{% endblock %}

{% block page %}
SELECT page.id::text
FROM (
    SELECT DISTINCT playlist.{{ id }} FROM {{ table }} AS playlist
    WHERE playlist.{{ id }} BETWEEN $1 AND $2
    ORDER BY 1 LIMIT $3
) AS page(id)
ORDER BY page.id
{% endblock %}

{% block has_flag %}
SELECT EXISTS (
    SELECT FROM pg_attribute
    WHERE attrelid = to_regclass($1) AND attname = $2 AND atttypid = 'boolean'::regtype)
{% endblock %}

{# One row for each playlist with an id from $1 to $2. $3 asks for the first entry that changes. #}
{% block examine %}
SELECT
    stored.id::text,
    verdict.changes,
    concat_ws(' ', pass.codes,
        CASE WHEN wanted AND entries IS NULL THEN {{ fn.why_unread("contents") }} END),
    (jsonb_typeof(contents) NOT IN ('object', 'null')
        OR jsonb_typeof(contents -> 'track_ids') <> 'array'
        OR pass.fails_read) IS TRUE,
    CASE WHEN $3 AND verdict.changes THEN (
        SELECT ARRAY[{{ fn.excerpt("was") }}, {{ fn.excerpt("becomes") }}]
        FROM ROWS FROM (jsonb_array_elements(entries), jsonb_array_elements(result -> 'track_ids'))
            AS pair(was, becomes)
        WHERE record_image_ne(ROW(was), ROW(becomes))
        LIMIT 1) END,
{% if junction %}
    CASE WHEN stored.compared THEN ARRAY(
        SELECT unnest(linked.tracks) EXCEPT SELECT unnest(pass.tracks) ORDER BY 1) END,
    CASE WHEN stored.compared THEN ARRAY(
        SELECT unnest(pass.tracks) EXCEPT SELECT unnest(linked.tracks) ORDER BY 1) END,
{% else %}
    NULL, NULL,
{% endif %}
    coalesce(entries = '[]', contents IS NULL OR contents IN ('null', '{}'))
FROM (
    SELECT playlist.{{ id }} AS id,
        playlist.{{ column }} #> '{}' AS contents,  -- the empty path unpacks a large value once
{% if fill %}
        {{ fn.whole_seconds("extract(epoch FROM playlist." ~ fill ~ ")") }} AS row_time,
{% endif %}
        {{ "playlist.is_current" if has_is_current else "true" }} AS compared
    FROM {{ table }} AS playlist
    WHERE playlist.{{ id }} BETWEEN $1 AND $2
    ORDER BY 1
    OFFSET 0
) AS stored,
LATERAL (
    SELECT {{ "true" if junction else "false" }}
{% if fill %}
        OR {{ fn.lacks_times("contents") }}
{% endif %}
        OR NOT {{ fn.is_canonical("contents") }} AS wanted
    OFFSET 0
) AS filter,
LATERAL (SELECT CASE WHEN wanted THEN {{ fn.entries_of("contents") }} END AS entries OFFSET 0) AS list,
LATERAL (
    SELECT
        jsonb_build_object('track_ids', coalesce(jsonb_agg(normalized ORDER BY entry_index), '[]'))
            AS normalized,
        string_agg(DISTINCT array_to_string(codes, ' '), ' ') FILTER (WHERE codes <> '{}') AS codes,
        array_agg(track) FILTER (WHERE track IS NOT NULL) AS tracks,
        -- What makes (entry->>'track')::int, or a struct of one integer and two floats, fail.
        bool_or(jsonb_typeof(entry) NOT IN ('object', 'null')
            OR jsonb_typeof(entry -> 'time') NOT IN ('number', 'null')
            OR jsonb_typeof(entry -> 'metadata_time') NOT IN ('number', 'null')
            OR CASE jsonb_typeof(entry -> 'track')
                WHEN 'null' THEN false
                WHEN 'number' THEN scale((entry -> 'track')::numeric) > 0
                    OR (entry -> 'track')::numeric NOT BETWEEN -2147483648 AND 2147483647
                ELSE entry -> 'track' IS NOT NULL
            END) AS fails_read
    FROM {{ fn.read_entries("entries") }} AS item
) AS pass,
LATERAL (
    SELECT {{ fn.fill_times("pass.normalized", "contents", "row_time") if fill else "pass.normalized" }} AS result
    OFFSET 0
) AS filled,
{% if junction %}
LATERAL (
    SELECT array_agg(link.track_id) AS tracks FROM {{ junction }} AS link
    WHERE link.{{ id }} = stored.id {{ "AND link.is_removed IS NOT TRUE" if has_is_removed }}
) AS linked,
{% endif %}
LATERAL (
    SELECT entries IS NOT NULL AND (jsonb_typeof(contents) = 'array'
        OR record_image_ne(ROW(entries), ROW(result -> 'track_ids'))) AS changes
) AS verdict
{% endblock %}
