{# The two triggers, worded exactly as pg_get_triggerdef prints them with search_path = pg_catalog. #}
            SELECT name, format(
                'CREATE TRIGGER %1$I BEFORE ' || event || ' EXECUTE FUNCTION %4$I.normalize_row()',
                name, to_regclass({{ table_text }}), {{ column_text }}, {{ schema_text }})
            FROM (VALUES
                ({{ insert_trigger_text }}, 'INSERT ON %2$s FOR EACH ROW'),
                ({{ update_trigger_text }},
                    'UPDATE ON %2$s FOR EACH ROW WHEN (record_image_ne(ROW(old.%3$I), ROW(new.%3$I)))')
            ) AS wanted(name, event)
