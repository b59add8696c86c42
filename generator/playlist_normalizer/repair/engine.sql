{% block read_only %}
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL lock_timeout = '5s';
{% include "shared/repair_settings.sql" %}
{% endblock %}

{# The start of a batch's one message. `writes` is the batch, as quoted JSON. The trigger of
   revision 1 knows only the bypass that covers everything. #}
{% block begin %}
BEGIN ISOLATION LEVEL READ COMMITTED;
{% include "shared/repair_settings.sql" %}
SET LOCAL {{ bypass }} = '{{ "on" if installed_revision == 1 else "direct" }}';
SET LOCAL lock_timeout = '{{ lock_timeout }}';
SET LOCAL client_min_messages = error;  -- sending a notice could wait for the client
SELECT set_config('playlist_normalizer.batch', {{ writes }}, true) IS NULL
{% if deadline %}
    , set_config('statement_timeout', least({{ (deadline * 1000) | int }},
        nullif(1000 * extract(epoch FROM current_setting('statement_timeout')::interval), 0))::integer::text, true)
{% endif %}
;
{% endblock %}

{# The end of that message. The result is sent only when the locks are gone, and is not left in the
   session, which a pool may give to someone else. #}
{% block commit %}
COMMIT;
SELECT current_setting('playlist_normalizer.written')::integer[], set_config('playlist_normalizer.written', '', false)
{% endblock %}
