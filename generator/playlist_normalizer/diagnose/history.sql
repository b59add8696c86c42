{# Each journaled change of playlist $1 that wrote one of the tracks $2: when it was made, which of
   them it wrote, and the ids in the value that it replaced. #}
SELECT (extract(epoch FROM changed_at) * 1000000)::bigint, written,
{% for key in track_keys %}
    jsonb_path_query_array(coalesce(old_contents -> {{ list.text }}, old_contents),
        {{ E }}'$[*].{{ key.member }} ? (@.type() == "string" || @ >= 1 && @ <= 2147483647)'){{ " ||" if not loop.last }}
{% endfor %}
FROM {{ journal }}, jsonb_path_query_array(new_contents,
    {{ E }}'$.{{ list.member }}[*].{{ track.member }} ? (@ == $tracks[*])', jsonb_build_object('tracks', $2::bigint[])) AS written
WHERE row_id = $1 AND written <> '[]'
ORDER BY change_id
