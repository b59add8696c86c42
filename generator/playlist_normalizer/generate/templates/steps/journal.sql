{% from "steps/macros.sql" import retry_on_lock %}
---------------------------------------------------------------------------------------------------
-- The journal, from which `restore` undoes a backfill or a mend. The trigger never touches it.
---------------------------------------------------------------------------------------------------

IF old_journal IS NULL THEN
{% with margin = "    " %}
{% include "shared/journal_table.sql" %}
{% endwith %}
ELSIF NOT EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = old_journal AND attname = 'evidence') THEN
{% call retry_on_lock(journal_text) %}
        ALTER TABLE {{ journal }} ADD COLUMN evidence jsonb;  -- new in revision 4
{% endcall +%}
END IF;
