{% block fill_type %}
SELECT atttypid = 'timestamptz'::regtype FROM pg_attribute
WHERE attrelid = to_regclass({{ table_text }}) AND attname = {{ fill_text or "NULL" }}
{% endblock %}

{# A stand-in for the real table, which is never written to. #}
{% block stand_in %}
SET LOCAL client_min_messages = warning; SET LOCAL TimeZone = 'UTC'; SET LOCAL jit = off;
SET LOCAL row_security = off; SET LOCAL {{ bypass }} = 'off';
CREATE TEMPORARY TABLE stand_in (
    {{ id }} integer PRIMARY KEY,
{% if fill %}
    {{ fill }} {{ "timestamptz" if zoned else "timestamp" }},
{% endif %}
    {{ column }} jsonb
)
{% endblock %}

{% block empty %}
TRUNCATE pg_temp.stand_in
{% endblock %}

{% block bypass %}
SELECT set_config('{{ bypass }}', $1, true)
{% endblock %}

{% block insert %}
INSERT INTO pg_temp.stand_in AS playlist ({{ id }}, {{ column }}{{ ", " ~ fill if fill }})
SELECT sent.number, sent.document{{ ", sent.row_time" if fill }}
FROM ROWS FROM (jsonb_array_elements($1), unnest($2::timestamptz[]))
    WITH ORDINALITY AS sent(document, row_time, number)
RETURNING playlist.{{ id }}, playlist.{{ column }}::text
{% endblock %}

{% block update %}
UPDATE pg_temp.stand_in AS playlist SET {{ column }} = sent.document
FROM jsonb_array_elements($1) WITH ORDINALITY AS sent(document, number)
WHERE playlist.{{ id }} = sent.number
RETURNING playlist.{{ id }}, playlist.{{ column }}::text
{% endblock %}

{# Documents as PostgreSQL prints them: the only form in which they are compared. #}
{% block print %}
SELECT document::text FROM jsonb_array_elements($1) WITH ORDINALITY AS sent(document, number) ORDER BY number
{% endblock %}

{% block functions %}
SELECT {{ schema }}.normalize_contents(document)::text, (
    SELECT coalesce(jsonb_agg(jsonb_build_array(entry_index, code, entry) ORDER BY place), '[]')::text
    FROM {{ schema }}.problems(document) WITH ORDINALITY AS found(entry_index, code, entry, place))
FROM jsonb_array_elements($1) WITH ORDINALITY AS sent(document, number)
ORDER BY number
{% endblock %}

{% block decode %}
SELECT number, hashid, decoded
FROM unnest($1::text[], $2::integer[]) AS sent(hashid, number), {{ schema }}.decode_hashid(hashid) AS decoded
WHERE decoded IS DISTINCT FROM number
{% endblock %}

{# Real rows, picked by the seed. One too deep or too long for the reference comes as NULL. #}
{% block sample %}
SELECT id, CASE
    WHEN contents @? 'strict $.**{ {{ max_depth }} }' THEN NULL
    WHEN contents @? 'strict $.** ? (@.abs() > 1e1000 || (@.abs() < 1e-1000 && @ != 0))' THEN NULL
    ELSE coalesce(contents::text, 'null')
END
FROM (
    SELECT playlist.{{ id }}::text AS id, playlist.{{ column }} AS contents
    FROM {{ table }} AS playlist
    ORDER BY hashtextextended(playlist.{{ id }}::text COLLATE "C", $1)
    LIMIT $2
) AS sample
{% endblock %}

{% block scratch_table %}
CREATE SCHEMA IF NOT EXISTS {{ table_schema }};
CREATE TABLE {{ table }} ({{ id }} integer, {{ column }} jsonb{{ ", %s timestamp" % fill if fill }})
{% endblock %}
