{# A change's id is the time in microseconds, or more if the clock went back. With sequences, a
   subscriber and its publisher would give one playlist the same id twice. #}
{% set clock_id = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint" %}
