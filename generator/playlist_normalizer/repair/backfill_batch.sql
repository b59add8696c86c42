{% extends "repair/batch.sql" %}
{% block new_value %}{% from "shared/repaired.sql" import repaired with context %}{{ repaired() }}{% endblock %}
{% block is_due %}record_image_ne(ROW(old_value), ROW(new_value)){% endblock %}
