{% extends "repair/batch.sql" %}
{% block fields %}, before text, after text{% endblock %}
{% block new_value %}given.after::jsonb{% endblock %}
{% block is_due %}is_live AND record_image_eq(ROW(old_value), ROW(before::jsonb)){% endblock %}
