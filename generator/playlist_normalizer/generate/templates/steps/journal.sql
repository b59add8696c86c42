---------------------------------------------------------------------------------------------------
-- The backfill's journal, from which `restore` undoes it. The trigger never touches it.
---------------------------------------------------------------------------------------------------

IF old_journal IS NULL THEN
{% with margin = "    " %}
{% include "shared/journal_table.sql" %}
{% endwith %}
END IF;
