{# Ways round the trigger, and things that it or a repair can upset: for each a code, a sentence,
   and the words of the command that ends the sentence, if one does. #}
{% block install %}
WITH family(member) AS (
    SELECT to_regclass({{ table_text }})
    UNION SELECT relid FROM pg_partition_tree(to_regclass({{ table_text }}))
), contents(member, number) AS (
    SELECT member, attnum FROM family
    JOIN pg_attribute ON attrelid = member AND attname = {{ column_text }}
), subscribed(member, has_key, passed_by) AS (
    -- A subscriber finds a row by its key, or with none by all of its values.
    SELECT member,
        coalesce((
            SELECT number <> ALL (indkey) FROM pg_index
            WHERE indrelid = member AND (indisreplident OR indisprimary)
            ORDER BY indisreplident DESC LIMIT 1), false),
        EXISTS (
            SELECT FROM pg_trigger WHERE tgrelid = member AND tgenabled = 'O'
                AND tgname IN ({{ insert_trigger_text }}, {{ update_trigger_text }}))
    FROM contents WHERE member IN (SELECT srrelid FROM pg_subscription_rel)
)
SELECT 'later_trigger',
    format('BEFORE trigger %I on %s fires after ours, and could undo its work', tgname, member), NULL::text[]
FROM family JOIN pg_trigger ON tgrelid = member
WHERE tgtype & 3 = 3 AND tgenabled <> 'D' AND tgparentid = 0  -- 1: each row, 2: BEFORE
    AND (tgtype & 4 > 0 AND tgname > {{ insert_trigger_text }}
        OR tgtype & 16 > 0 AND tgname > {{ update_trigger_text }})
UNION ALL
SELECT 'inheritance_child', format('child table %s does not inherit the triggers', oid::regclass), NULL
FROM family JOIN pg_inherits ON inhparent = member JOIN pg_class ON oid = inhrelid
WHERE NOT relispartition
UNION ALL
SELECT 'subscription', format('a logical subscription writes to %s without firing the triggers: run', member),
    ARRAY['enable', '--always']
FROM subscribed WHERE passed_by AND NOT EXISTS (SELECT FROM subscribed WHERE NOT has_key)
UNION ALL
SELECT 'keyless_subscriber', format('a logical subscription writes to %s, which has no key apart '
    'from its contents, so later changes to a row that was normalized here are lost: %s', member,
    CASE WHEN passed_by THEN 'normalize on the publisher, or add a primary key first'
        ELSE 'add a primary key, or stop normalizing its writes with' END),
    CASE WHEN NOT passed_by THEN ARRAY['enable'] END
FROM subscribed WHERE NOT has_key
UNION ALL
SELECT 'bypass_default', format('%s is the default for %s', setting,
    CASE setrole WHEN 0 THEN 'every role' ELSE 'role ' || setrole::regrole END), NULL
FROM pg_db_role_setting, unnest(setconfig) AS setting
WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
    AND setting IN ('{{ bypass }}=on', '{{ bypass }}=direct', 'session_replication_role=replica')
UNION ALL
{% if fill and not fill_is_named %}
SELECT 'no_fill_column', format('%s has no timestamp column %I, so a new entry with time 0 keeps that time: '
    'set fill_time_from to the right column, or to false', oid::regclass, {{ fill_text }}), NULL
FROM pg_class WHERE oid = to_regclass({{ table_text }}) AND NOT EXISTS (
    SELECT FROM pg_attribute WHERE attrelid = oid AND attname = {{ fill_text }} AND atttypid = ANY ('{timestamp, timestamptz}'::regtype[]))
UNION ALL
{% endif %}
SELECT 'check_constraint',
    format('CHECK %I on %s sees the normalized value, and fails the write if that value breaks it', conname, member), NULL
FROM contents
JOIN pg_constraint ON conrelid = member AND contype = 'c' AND conislocal AND number = ANY (conkey)
UNION ALL
SELECT 'foreign_key', format('foreign key %I on %s refers to %s: an UPDATE that lists a key column '
    'now waits for open inserts there, and two such can deadlock', conname, conrelid::regclass, member), NULL
FROM family JOIN pg_constraint ON confrelid = member AND contype = 'f' AND conparentid = 0
UNION ALL
SELECT 'btree_index', format('btree index %s holds the contents, and fails a write whose '
    'normalized value has grown past its limit', indexrelid::regclass), NULL
FROM contents JOIN pg_index ON indrelid = member JOIN pg_class ON oid = indexrelid
WHERE relam = (SELECT oid FROM pg_am WHERE amname = 'btree') AND NOT relispartition
    AND (number = ANY (indkey) OR EXISTS (  -- or an expression of no fixed size that uses them
        SELECT FROM pg_attribute, pg_depend
        WHERE attrelid = indexrelid AND indkey[attnum - 1] = 0 AND attlen = -1
            AND classid = 'pg_class'::regclass AND objid = indexrelid
            AND refobjid = member AND refobjsubid = number))
UNION ALL
SELECT 'published_journal', detail, NULL FROM (
{% include "shared/published_journal.sql" %}
) AS published
ORDER BY 1, 2
{% endblock %}

{# The user's triggers that an UPDATE of the contents fires in this session. #}
{% block update_triggers %}
SELECT DISTINCT quote_ident(tgname)
FROM pg_trigger
JOIN pg_attribute ON attrelid = tgrelid AND attname = {{ column_text }}
WHERE (tgrelid = to_regclass({{ table_text }})
        OR tgtype & 1 > 0 AND tgrelid IN (SELECT relid FROM pg_partition_tree(to_regclass({{ table_text }}))))
    AND tgtype & 16 > 0 AND NOT tgisinternal AND (tgattr = '' OR attnum = ANY (tgattr))
    AND tgenabled::text IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END)
    AND tgname <> {{ update_trigger_text }}
ORDER BY 1
{% endblock %}
