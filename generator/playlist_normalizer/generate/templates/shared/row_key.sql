{# SQL text for the primary key of the row `playlist`, as a JSON array. #}
        SELECT format('jsonb_build_array(%s)',
            string_agg('playlist.' || quote_ident(attname), ', ' ORDER BY attnum))
        FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
        WHERE indrelid = to_regclass({{ table_text }}) AND indisprimary
