{# An edit's text as UTF-8 bytes, or NULL if it is too large to bring to the client. #}
{% macro edit_text() %}
CASE WHEN octet_length(metadata::text) <= {{ max_bytes }} THEN convert_to(metadata::text,
    CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END) END
{%- endmacro %}
