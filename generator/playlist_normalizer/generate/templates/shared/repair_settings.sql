{# The settings of every transaction of a repair. #}
    SET LOCAL row_security = off;  -- a hidden row is an error
    SET LOCAL jit = off;
    -- Under these three, an id's text reads back as the same id.
    {{ limits.EXACT_IDS }}
