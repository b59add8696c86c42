{# What counts as written: whether `stored` holds `wanted`, in a row that held `old`. A user's
   trigger may stamp other keys of the document, but must leave its list alone. #}
{% macro is_stored(stored, wanted, old) %}
record_image_eq(ROW({{ stored }}), ROW({{ wanted }}))
    OR record_image_ne(ROW({{ stored }}), ROW({{ old }}))
        AND record_image_eq(ROW({{ stored }} -> {{ list.text }}), ROW({{ wanted }} -> {{ list.text }}))
        AND ({{ wanted }} -> {{ list.text }} IS NOT NULL OR {{ wanted }} @> '{}' AND {{ stored }} @> {{ wanted }})
{%- endmacro %}
