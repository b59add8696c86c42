{% extends "steps/frame.sql" %}
{% block header %}
-- Written by `playlist-normalizer generate`. To change it, change the settings and run that again.
--
-- Rewrites playlist entries, as they are written, to the {track, time, metadata_time} that readers
-- expect. What it cannot resolve it keeps as sent, with a WARNING. It changes no existing row.
--
-- Run      psql -v ON_ERROR_STOP=1 -f install.sql
--          as the table's owner, on PostgreSQL 14 to 18. It is one statement, so all of it happens
--          or none, inside or outside a transaction. It can be run again.
-- Creates  a schema with functions, a backfill procedure and that procedure's empty journal; and
--          one BEFORE INSERT and one BEFORE UPDATE trigger on the table. What is marked PUBLIC
--          below is yours to call, and the rest may change.
-- Locks    SHARE ROW EXCLUSIVE on the table, near the end, and only if a trigger has to change.
--          Writers wait for it and readers do not. After waiting 500 ms for a lock, it gives up.
-- Undo     uninstall.sql
--
-- Settings, apart from the salt:
{% for line in settings_comment %}
--   {{ line }}
{% endfor %}

{% endblock %}
{% block body %}
{% include "steps/preflight.sql" +%}
{% include "steps/journal.sql" +%}
{% include "steps/manifest.sql" +%}
{{ definitions }}
{% include "steps/ownership.sql" +%}
{% include "steps/triggers.sql" +%}
---------------------------------------------------------------------------------------------------
-- The self-test. PostgreSQL accepts a function that calls a missing one, so only a call tells.
---------------------------------------------------------------------------------------------------

FOR item IN
{% include "queries/self_test.sql" %}
LOOP
    RAISE EXCEPTION 'the self-test gave a wrong answer for %, so nothing was changed',
        item.document;
END LOOP;
{% endblock %}
