{# $1 has some tracks for each playlist. For each journaled change that wrote one of them: the
   playlist, when it was made, which of them it wrote, and the ids in the value that it replaced. #}
SELECT row_id::bigint, (extract(epoch FROM changed_at) * 1000000)::bigint, written,
{% for key in track_keys %}
    jsonb_path_query_array(coalesce(old_contents -> {{ list.text }}, old_contents),
        {{ E }}'$[*].{{ key.member }} ? (@.type() == "string" || @ >= 1 && @ <= 2147483647)'){{ " ||" if not loop.last }}
{% endfor %}
FROM jsonb_each($1) AS given(id, tracks)
JOIN {{ journal }} ON row_id = given.id COLLATE "C", jsonb_path_query_array(new_contents,
    {{ E }}'$.{{ list.member }}[*].{{ track.member }} ? (@ == $tracks[*])', jsonb_build_object('tracks', given.tracks)) AS written
WHERE written <> '[]'
ORDER BY change_id
