{# Strings from the track keys of the journal's first old values. #}
SELECT value #>> '{}'
FROM (SELECT coalesce(old_contents -> {{ list.text }}, old_contents) FROM {{ journal }} LIMIT 5000) AS old(entries),
LATERAL (
{% for key in track_keys %}
    {{ "UNION ALL " if not loop.first }}(SELECT jsonb_path_query(entries, {{ E }}'$[0 to 19].{{ key.member }} ? (@.type() == "string")'))
{% endfor %}
) AS found(value)
WHERE pg_column_size(value) < 2000
LIMIT 5000
