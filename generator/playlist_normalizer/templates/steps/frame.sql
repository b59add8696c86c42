{# Every change of the schema is one DO block, which is atomic under every migration runner. #}
{% block header %}{% endblock %}
DO $migration{{ tag }}$
DECLARE
    -- These settings would outlive the block in a runner's transaction, so its end puts them back.
    outer_search_path text := pg_catalog.current_setting('search_path');
    outer_lock_timeout text := pg_catalog.current_setting('lock_timeout');
    outer_quoting text := pg_catalog.current_setting('quote_all_identifiers');
    target regclass;
    table_family regclass[];  -- the table, then its partitions
    our_schema oid;
    trigger_function oid;
    installed jsonb;
    item record;
BEGIN

PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
PERFORM set_config('lock_timeout', '500ms', true);
PERFORM set_config('quote_all_identifiers', 'off', true);

IF current_setting('server_version_num')::integer < 140000 THEN
    RAISE EXCEPTION 'playlist-normalizer needs PostgreSQL 14 or later, and this is %',
        current_setting('server_version');
END IF;

-- One change at a time: two sessions that replace the same function would collide.
PERFORM pg_advisory_xact_lock({{ lock_key }});

target := to_regclass({{ table_text }});
our_schema := (SELECT oid FROM pg_namespace WHERE nspname = {{ schema_text }});
trigger_function := (
    SELECT oid FROM pg_proc
    WHERE pronamespace = our_schema AND proname = 'normalize_row' AND pronargs = 0);
table_family := ARRAY(
    WITH RECURSIVE family(member) AS (
        SELECT target::oid WHERE target IS NOT NULL
        UNION ALL
        SELECT inhrelid
        FROM family, pg_inherits, pg_class
        WHERE inhparent = member AND pg_class.oid = inhrelid AND relispartition
    ) SELECT member FROM family);

BEGIN
    installed := (
{% include "queries/manifest.sql" %}
    );
EXCEPTION WHEN OTHERS THEN
    installed := NULL;  -- damaged
END;
IF installed @@ '$.revision > {{ revision }}' THEN
    RAISE EXCEPTION 'the install is revision %, newer than this revision {{ revision }}: use a newer release',
        installed -> 'revision' USING ERRCODE = '{{ refusal }}';
END IF;

FOR item IN
    SELECT tgrelid::regclass AS other FROM pg_trigger
    WHERE tgfoid = trigger_function AND tgparentid = 0
        AND tgname = {{ insert_trigger_text }} AND tgrelid IS DISTINCT FROM target
LOOP
    RAISE EXCEPTION 'schema % serves table %: each table needs a "schema" setting of its own',
        quote_ident({{ schema_text }}), item.other USING ERRCODE = '{{ refusal }}';
END LOOP;

FOR item IN
    SELECT relowner::regrole AS owner FROM pg_class
    WHERE oid = target AND NOT pg_has_role(relowner, 'USAGE')
LOOP
    RAISE EXCEPTION 'run this as the owner of %, which is %', target, item.owner
        USING ERRCODE = 'insufficient_privilege';
END LOOP;

{% block body %}{% endblock %}

PERFORM set_config('quote_all_identifiers', outer_quoting, true);
PERFORM set_config('lock_timeout', outer_lock_timeout, true);
PERFORM set_config('search_path', outer_search_path, true);

END
$migration{{ tag }}$;
