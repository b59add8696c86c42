{% block routine %}
SELECT
    prosrc AS body,
    lanname AS language,
    pg_get_function_arguments(pg_proc.oid) AS arguments,
    pg_get_function_result(pg_proc.oid) AS result,
    provolatile AS volatility,
    proparallel AS parallel,
    prosecdef AS security,
    proisstrict AS strictness,
    proleakproof AS leakproof,
    procost AS cost,
    prorows AS rows,
    coalesce(proconfig, '{}') AS settings,
    proowner = (SELECT relowner FROM pg_class WHERE oid = to_regclass({{ table_text }})) AS owner,
    provolatile = 'v' AND EXISTS (
        SELECT FROM aclexplode(coalesce(proacl, acldefault('f', proowner))) WHERE grantee <> proowner
    ) AS grants
FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
WHERE pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = {{ schema_text }})
    AND format('%s(%s)', proname, oidvectortypes(proargtypes)) = $1
{% endblock %}

{% block journal %}
SELECT to_regclass({{ journal_text }}) IS NOT NULL
{% endblock %}

{# Each trigger on the table or a partition that is ours by its name or by its function. #}
{% block triggers %}
SELECT tgname, tgrelid::regclass::text, tgrelid = to_regclass({{ table_text }}), tgenabled,
    pg_get_triggerdef(oid)
FROM pg_trigger
WHERE (tgrelid = to_regclass({{ table_text }})
        OR tgrelid IN (SELECT relid FROM pg_partition_tree(to_regclass({{ table_text }}))))
    AND (tgname IN ({{ insert_trigger_text }}, {{ update_trigger_text }})
        OR tgfoid = to_regprocedure(format('%I.normalize_row()', {{ schema_text }})))
ORDER BY tgname, tgrelid
{% endblock %}

{% block warnings %}
WITH family(member) AS (
    SELECT to_regclass({{ table_text }})
    UNION SELECT relid FROM pg_partition_tree(to_regclass({{ table_text }}))
)
SELECT 'later_trigger',
    format('BEFORE trigger %I on %s fires after ours, and could undo its work', tgname, member)
FROM family JOIN pg_trigger ON tgrelid = member
WHERE tgtype & 3 = 3 AND tgenabled <> 'D' AND tgparentid = 0  -- 1: each row, 2: BEFORE
    AND (tgtype & 4 > 0 AND tgname > {{ insert_trigger_text }}
        OR tgtype & 16 > 0 AND tgname > {{ update_trigger_text }})
UNION ALL
SELECT 'inheritance_child', format('child table %s does not inherit the triggers', oid::regclass)
FROM family JOIN pg_inherits ON inhparent = member JOIN pg_class ON oid = inhrelid
WHERE NOT relispartition
UNION ALL
SELECT 'subscription',
    format('a logical subscription writes to %s past the triggers: run `enable --always`', member)
FROM family
WHERE member IN (SELECT srrelid FROM pg_subscription_rel) AND EXISTS (
    SELECT FROM pg_trigger WHERE tgrelid = member AND tgenabled = 'O'
        AND tgname IN ({{ insert_trigger_text }}, {{ update_trigger_text }}))
UNION ALL
SELECT 'bypass_default', format('%s is the default for %s', setting,
    CASE setrole WHEN 0 THEN 'every role' ELSE 'role ' || setrole::regrole END)
FROM pg_db_role_setting, unnest(setconfig) AS setting
WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
    AND setting IN ('{{ bypass }}=on', 'session_replication_role=replica')
UNION ALL
SELECT 'check_constraint',
    format('CHECK %I on %s sees the normalized value, and fails the write if it objects', conname, member)
FROM family
JOIN pg_constraint ON conrelid = member AND contype = 'c' AND conislocal
JOIN pg_attribute ON attrelid = member AND attnum = ANY (conkey) AND attname = {{ column_text }}
ORDER BY 1, 2
{% endblock %}
