{% include "routines/hashid.sql" +%}
{% include "routines/entries.sql" +%}
{% include "routines/shortcuts.sql" +%}
{% include "routines/document.sql" +%}
{% include "routines/fill.sql" +%}
{% include "routines/trigger.sql" +%}
{% include "routines/salt.sql" %}
