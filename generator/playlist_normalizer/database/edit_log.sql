{% block ids %}
SELECT coalesce(min(id), 0), coalesce(max(id), 0) FROM {{ table }}
{% endblock %}

{# Without statistics, the planner may read the whole log for each page. #}
{% block by_index %}
SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL max_parallel_workers_per_gather = 0
{% endblock %}

{# Sums up some rows: how many, the last id, the earliest time, the ids above $2, and a head for each
   playlist edit. They are the next page after the id $1, the ids listed in $1, or the range from $1
   to $2. A range is quicker, because it gives only the count and the heads. #}
{% block page %}
{% from "database/edit_text.sql" import made_at with context %}
{% if kind == "range" %}
SELECT count(*), $2::bigint, NULL, NULL,
{% else %}
SELECT count(*), max(id)::bigint, CASE WHEN isfinite(min(created_at)) THEN (extract(epoch FROM min(created_at)) * 1000000)::bigint END,
    array_agg(id::bigint) FILTER (WHERE id > $2::bigint),
{% endif %}
    array_agg(ARRAY[entity_id::bigint, {{ made_at() }}, id::bigint, octet_length(metadata::text)])
        FILTER (WHERE entity_type = 'Playlist' AND action IN ('Create', 'Update'))
FROM (
{% if kind == "listed" %}
    SELECT {{ columns }} FROM {{ table }} WHERE id = ANY ($1::bigint[])
{% elif kind == "range" %}
    SELECT {{ columns }} FROM {{ table }} WHERE id > $1::bigint AND id <= $2::bigint
{% else %}
    SELECT {{ columns }} FROM {{ table }} WHERE id > $1::bigint ORDER BY id LIMIT {{ page_rows }}
{% endif %}
) AS page
{% endblock %}

{% block texts %}
{% from "database/edit_text.sql" import edit_text with context %}
SELECT id::bigint, block_height::bigint, {{ edit_text() }} FROM {{ table }} WHERE id = ANY ($1::bigint[])
{% endblock %}
