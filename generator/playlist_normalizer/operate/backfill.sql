{% block start %}
SELECT {{ schema }}.start_backfill($1, $2)
{% endblock %}

{% block step %}
SELECT {{ schema }}.continue_backfill($1, $2, $3)
{% endblock %}
