{# Whether this role can see all of the journal's rows, and whether it has revision 4's column. #}
{% block exists %}
SELECT has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')
        AND NOT row_security_active(oid),
    EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'evidence')
FROM pg_class
WHERE relname = 'journal'
    AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = {{ schema_text }})
{% endblock %}

{% block as_spelled %}
SELECT row_id FROM {{ journal }} WHERE row_id = $1 LIMIT 1
{% endblock %}

{# An id's text depends on the session that wrote it, as a timestamp's does on TimeZone. #}
{% block by_value %}
SELECT DISTINCT row_id FROM {{ journal }} WHERE row_id::{{ id_type }} {{ equals }} $1::text::{{ id_type }}
{% endblock %}

{% block now %}
SELECT now()
{% endblock %}

{% block changed %}
SELECT FROM {{ journal }} WHERE changed_at >= $1 LIMIT 1
{% endblock %}
