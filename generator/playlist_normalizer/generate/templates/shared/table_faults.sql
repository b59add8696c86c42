{# Why the table cannot take the trigger, one sentence a row. It takes no lock. #}
    SELECT CASE
        WHEN relation.oid IS NULL THEN format('table %s does not exist', {{ table_text }})
        WHEN relkind NOT IN ('r', 'p') THEN format('%s is not a table', relation.oid::regclass)
        WHEN attname IS NULL THEN format('%s has no column %I', relation.oid::regclass, name)
        WHEN atttypid <> ALL (types) THEN format('column %I is %s, but must be %s',
            name, atttypid::regtype, array_to_string(types, ' or '))
        WHEN attgenerated <> '' AND types IS NOT NULL
            THEN format('column %I is generated, so a BEFORE trigger cannot use it', name)
    END AS fault
    FROM (VALUES
        ({{ column_text }}, '{jsonb}'::regtype[]),
{% if fill_is_named %}
        ({{ fill_text }}, '{timestamp, timestamptz}'),
{% endif %}
        ({{ id_text }}, NULL)
    ) AS needed(name, types)
    LEFT JOIN pg_class AS relation ON relation.oid = to_regclass({{ table_text }})
    LEFT JOIN pg_attribute ON attrelid = relation.oid AND attname = name AND NOT attisdropped
