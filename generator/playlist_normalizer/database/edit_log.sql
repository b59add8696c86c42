{% block last_id %}
SELECT max(id) FROM {{ table }}
{% endblock %}

{# For one page of the log: its earliest time, and that of its playlist edits. The paging query
   calls each row `playlist`. #}
{% block span %}
SELECT min(created_at)::timestamptz, (min(created_at) FILTER (WHERE {{ is_playlist_edit }}))::timestamptz
FROM {{ table }} AS playlist WHERE {{ in_page }} AND isfinite(created_at)
{% endblock %}

{# The playlist edits in one page of the log. #}
{% block page %}
{% from "database/edit_text.sql" import edit_text, made_at with context %}
SELECT entity_id::bigint, id::bigint, {{ made_at() }}, {{ edit_text() }}
FROM {{ table }} AS playlist
WHERE {{ in_page }} AND {{ is_playlist_edit }} AND ($4::bigint[] IS NULL OR entity_id = ANY ($4))
{% endblock %}

{# The next rows after the id $1. Only a playlist edit has its playlist, and the size of its text. #}
{% block arrivals %}
{% from "database/edit_text.sql" import made_at with context %}
SELECT CASE WHEN {{ is_playlist_edit }} THEN entity_id::bigint END, id::bigint, {{ made_at() }},
    CASE WHEN {{ is_playlist_edit }} THEN octet_length(metadata::text) END
FROM {{ table }} AS playlist WHERE playlist.id > $1::bigint ORDER BY playlist.id LIMIT {{ page_rows }}
{% endblock %}

{% block texts %}
{% from "database/edit_text.sql" import edit_text with context %}
SELECT id::bigint, block_height::bigint, {{ edit_text() }} FROM {{ table }} WHERE id = ANY ($1::bigint[])
{% endblock %}
