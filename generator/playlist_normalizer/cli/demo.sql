{% block tracks %}
INSERT INTO tracks VALUES (28622946, 'First Light'), (123456, 'Night Bus'), (90210, 'Low Tide'), (4471, 'Paper Moon')
{% endblock %}

{# What the indexer does with an edit of playlist $1, whose list $2 has the tracks $3: it logs the
   edit, brings the junction into line, and stores the list. #}
{% block edit %}
WITH logged AS (
    INSERT INTO etl_manage_entities (entity_type, entity_id, action, metadata, block_height, created_at)
    SELECT 'Playlist', $1::integer, 'Update', jsonb_build_object('playlist_contents', $2::jsonb), count(*), now() AT TIME ZONE 'UTC'
    FROM etl_manage_entities
), added AS (
    INSERT INTO playlist_tracks SELECT $1, unnest($3::integer[]) ON CONFLICT DO NOTHING
), removed AS (
    UPDATE playlist_tracks SET is_removed = true, updated_at = now()
    WHERE playlist_id = $1 AND NOT is_removed AND track_id <> ALL ($3)
)
INSERT INTO playlists (playlist_id, playlist_contents) VALUES ($1, $2)
ON CONFLICT (playlist_id, txhash) DO UPDATE SET playlist_contents = $2, updated_at = DEFAULT
{% endblock %}

{% block last_entry %}
SELECT (playlist_contents -> {{ list.text }} -> -1)::text FROM playlists WHERE playlist_id = $1
{% endblock %}

{# The API's read. #}
{% block read %}
SELECT title
FROM playlists, jsonb_array_elements(playlist_contents -> {{ list.text }}) WITH ORDINALITY AS e(entry, place)
JOIN tracks ON track_id = (entry ->> {{ track.text }})::integer
WHERE playlist_id = $1
ORDER BY place
{% endblock %}
