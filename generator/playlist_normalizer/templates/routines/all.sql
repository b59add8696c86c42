{% set planned_once = {"plan_cache_mode": "force_generic_plan"} %}
{% include "routines/hashid.sql" +%}
{% include "routines/entries.sql" +%}
{% include "routines/shortcuts.sql" +%}
{% include "routines/document.sql" +%}
{% if fill %}
{% include "routines/fill.sql" +%}
{% endif %}
{% include "routines/trigger.sql" +%}
{% include "routines/repair.sql" +%}
{% include "routines/backfill.sql" %}
