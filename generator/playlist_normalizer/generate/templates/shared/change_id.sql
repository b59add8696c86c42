{# The id for the next change of a playlist: the time in microseconds, or more if the clock went back.
   With sequences, a subscriber and its publisher would give one playlist the same id twice. #}
{% macro next_change_id(id_text) %}
greatest((extract(epoch FROM clock_timestamp()) * 1000000)::bigint,
    (SELECT max(change_id) + 1 FROM {{ journal }} WHERE row_id = {{ id_text }} COLLATE "C"))
{%- endmacro %}
