{% block tracks %}
INSERT INTO tracks VALUES (28622946, 'First Light'), (123456, 'Night Bus')
{% endblock %}

{% block write %}
INSERT INTO playlists (playlist_id, playlist_contents) VALUES ($1, $2)
{% endblock %}

{% block stored %}
SELECT (playlist_contents -> {{ list.text }} -> 0)::text FROM playlists WHERE playlist_id = $1
{% endblock %}

{# The API's read. #}
{% block read %}
SELECT title
FROM playlists, jsonb_array_elements(playlist_contents -> {{ list.text }}) WITH ORDINALITY AS e(entry, place)
JOIN tracks ON track_id = (entry ->> {{ track.text }})::integer
WHERE playlist_id = $1
ORDER BY place
{% endblock %}

{# What the indexer leaves in the junction when an edit turns a hidden track into track 0. #}
{% block damage %}
INSERT INTO playlist_tracks
VALUES ($1, 123456, true, to_timestamp(1700000000), now()), ($1, 0, false, now(), now())
{% endblock %}
