{% block overview %}
SELECT max(id), min(created_at)::timestamptz,
    (min(created_at) FILTER (WHERE {{ is_playlist_edit }}))::timestamptz
FROM {{ table }}
{% endblock %}

{# The playlist edits in one page of the log. The paging query calls each row `playlist`.
   The text comes as bytes, because a SQL_ASCII database can hold text that is not UTF-8. #}
{% block page %}
{% from "database/edit_text.sql" import edit_text with context %}
SELECT entity_id::bigint, id::bigint, {{ edit_text() }}
FROM {{ table }} AS playlist
WHERE {{ in_page }} AND {{ is_playlist_edit }} AND ($4::bigint[] IS NULL OR entity_id = ANY ($4))
{% endblock %}

{# The edits of the playlists $1: those with the ids $2, and any that arrived after id $3. #}
{% block edits %}
{% from "database/edit_text.sql" import edit_text with context %}
SELECT entity_id::bigint, block_height::bigint, (extract(epoch FROM created_at) * 1000000)::bigint, {{ edit_text() }}
FROM {{ table }}
WHERE (id = ANY ($2::bigint[]) OR id > $3::bigint) AND entity_id = ANY ($1::bigint[]) AND {{ is_playlist_edit }}
    AND isfinite(created_at) AND block_height IS NOT NULL
ORDER BY entity_id, created_at, id
{% endblock %}
