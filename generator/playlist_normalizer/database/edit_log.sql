{% block last_id %}
SELECT max(id) FROM {{ table }}
{% endblock %}

{# Without statistics, the planner may read the whole log for each page. #}
{% block by_index %}
SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off
{% endblock %}

{# Sums up the next page after the id $1, or else the rows whose ids are in $1: how many rows, the
   last id, the earliest time, the ids above $2, and a head for each playlist edit. #}
{% block page %}
{% from "database/edit_text.sql" import made_at with context %}
SELECT count(*), max(id)::bigint, CASE WHEN isfinite(min(created_at)) THEN (extract(epoch FROM min(created_at)) * 1000000)::bigint END,
    array_agg(id::bigint) FILTER (WHERE id > $2::bigint),
    array_agg(ARRAY[entity_id::bigint, {{ made_at() }}, id::bigint, octet_length(metadata::text)])
        FILTER (WHERE entity_type = 'Playlist' AND action IN ('Create', 'Update'))
FROM (
{% if by_id %}
    SELECT * FROM {{ table }} WHERE id = ANY ($1::bigint[])
{% else %}
    SELECT * FROM {{ table }} WHERE id > $1::bigint ORDER BY id LIMIT {{ page_rows }}
{% endif %}
) AS page
{% endblock %}

{% block texts %}
{% from "database/edit_text.sql" import edit_text with context %}
SELECT id::bigint, block_height::bigint, {{ edit_text() }} FROM {{ table }} WHERE id = ANY ($1::bigint[])
{% endblock %}
