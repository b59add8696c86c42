{# The earliest time at which the trigger is known to have been there, in microseconds. An earlier
   release did not note it, but each repair needed an install too. #}
SELECT (extract(epoch FROM least((
    SELECT nullif(split_part(pg_get_expr(typdefaultbin, 0), '''', 2), '')::timestamptz
    FROM pg_type JOIN pg_namespace ON pg_namespace.oid = typnamespace
    WHERE nspname = {{ schema_text }} AND typname = 'installed_at')
{% if has_journal %}
    , (SELECT min(changed_at) FROM {{ journal }})
{% endif %}
)) * 1000000)::bigint
