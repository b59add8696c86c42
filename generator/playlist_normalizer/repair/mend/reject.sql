{# How many of the losses $1 to $3 are new, and how many are rejected already. #}
{% block count %}
SELECT count(*) - count(run_id), count(run_id)
FROM (SELECT DISTINCT id::{{ id_type }}::text COLLATE "C", track_id, lost_at FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS given(id, track_id, lost_at))
    AS loss(row_id, track_id, lost_at)
LEFT JOIN {{ schema }}.rejections USING (row_id, track_id, lost_at)
{% endblock %}

{% block record %}
INSERT INTO {{ schema }}.rejections (row_id, track_id, lost_at, run_id)
SELECT id::{{ id_type }}::text, track_id, lost_at, $4 FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS given(id, track_id, lost_at)
ON CONFLICT DO NOTHING
{% endblock %}

{# The rejections of the playlists $1. #}
{% block find %}
SELECT given.id, track_id, lost_at FROM unnest($1::text[]) AS given(id)
JOIN {{ schema }}.rejections ON row_id = given.id::{{ id_type }}::text COLLATE "C"
{% endblock %}
