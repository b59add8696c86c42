{% include "routines/hashid.sql" +%}
{% include "routines/entries.sql" +%}
{% include "routines/shortcuts.sql" +%}
{% include "routines/document.sql" +%}
{% if fill %}
{% include "routines/fill.sql" +%}
{% endif %}
{% include "routines/trigger.sql" %}
