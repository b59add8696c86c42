{% from "shared/is_forced.sql" import is_forced with context %}
{% from "steps/macros.sql" import retry_on_lock %}
{% if checks_salt %}
-- Under the wrong hashid settings, a few ids would be stored as the wrong track, for good.
IF NOT {{ is_forced("salt") }}{{ " AND " ~ only_if if only_if }} THEN
{% call retry_on_lock(table_text) %}
        BEGIN
            PERFORM {{ schema }}.check_salt(on_sample => true);
            RAISE SQLSTATE 'PN003';  -- it passed; the rollback lets go of the table
        EXCEPTION WHEN SQLSTATE 'PN003' THEN
            NULL;
        END;
{% endcall +%}
END IF;
{% endif %}
