{# A sentence for each part of the table `paged` in which rows cannot be found by their id. A
   partitioned table takes no CREATE INDEX CONCURRENTLY, so each partition is named. #}
        SELECT format('no index of %s leads with %I, so this can take hours: run CREATE INDEX CONCURRENTLY ON %1$s (%2$I)',
            oid::regclass, attname) AS detail
        FROM pg_class JOIN pg_attribute ON attrelid = oid AND attname = {{ id_text }}
        WHERE relkind = 'r' AND oid IN (SELECT to_regclass({{ paged }}) UNION SELECT relid FROM pg_partition_tree(to_regclass({{ paged }})))
            AND NOT EXISTS (
                SELECT FROM pg_index JOIN pg_opclass ON pg_opclass.oid = indclass[0] JOIN pg_am ON pg_am.oid = opcmethod
                WHERE indrelid = attrelid AND indkey[0] = attnum AND indcollation[0] = attcollation
                    AND amname = 'btree' AND opcdefault AND indisvalid AND indpred IS NULL)
