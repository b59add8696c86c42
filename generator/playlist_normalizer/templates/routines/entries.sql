---------------------------------------------------------------------------------------------------
-- The rules for entries
---------------------------------------------------------------------------------------------------

-- A string of ASCII digits that fits int4. The first two tests spare most hashids the regex.
{% call define("read_decimal", "string text", "integer") %}
    CASE WHEN string COLLATE "C" < ':' AND right(string, 1) COLLATE "C" < ':'
        AND string COLLATE "C" ~ '^[+-]?[0-9]{1,18}$' THEN
        CASE WHEN string::bigint BETWEEN -2147483648 AND 2147483647 THEN string::integer END
    END
{% endcall %}

{% set first, second = (fn.decode_hashid, fn.read_decimal) if hashid_first else (fn.read_decimal, fn.decode_hashid) %}
-- Whether the string that gave `track` could also be read as another track.
{% call define("is_ambiguous", "string text, track integer", "boolean") %}
    {{ second("string") }} <> track
{% endcall %}

-- The track under one key of an entry, or NULL. Nested CASE fixes the order of the tests: a cast
-- alone would round 200.5 and fail on 1e400.
{% call define("read_track", "entry jsonb, key text", "integer") %}
    CASE jsonb_typeof(entry -> key)
        WHEN 'number' THEN
            CASE WHEN (entry -> key)::numeric BETWEEN -2147483648 AND 2147483647 THEN
                CASE WHEN min_scale((entry -> key)::numeric) = 0 THEN (entry -> key)::integer END
            END
        WHEN 'string' THEN coalesce(
            {{ first("entry ->> key") }},
            {{ second("entry ->> key") }})
    END
{% endcall %}

-- Every rule for entries, in one set-based pass. OFFSET 0 has each key decoded only once.
{% call define("read_entries", "entries jsonb",
    "TABLE(entry_index integer, entry jsonb, track integer, normalized jsonb, codes text[])",
    form="query", volatility="STABLE") %}
    SELECT
        entry_index,
        entry,
        track,
        CASE WHEN track IS NULL THEN entry ELSE
            entry - ARRAY[
{% for key in track_keys if not key.own %}
                {{ key.text }},
{% endfor %}
{% for key in any_time_keys %}
{% if not key.own %}
                CASE WHEN time_type_{{ loop.index }} IN ('number', 'null') THEN {{ key.text }} END,
{% endif %}
{% endfor %}
                'track']
            || jsonb_strip_nulls(jsonb_build_object(
                'track', track,
{% for field, keys in [("time", time_keys), ("metadata_time", metadata_time_keys)] %}
                '{{ field }}', CASE
{% for key in keys %}
                    WHEN time_type_{{ any_time_keys.index(key) + 1 }} = 'number' THEN entry -> {{ key.text }}
{% endfor %}
                END{{ "))" if loop.last else "," }}
{% endfor %}
        END AS normalized,
        CASE
            WHEN jsonb_typeof(entry) <> 'object' THEN ARRAY['not_an_object']
            WHEN track IS NULL THEN ARRAY['unresolved_track']
            ELSE array_remove(ARRAY[
                CASE
{% for key in track_keys %}
                    WHEN track_{{ loop.index }} IS DISTINCT FROM track AND entry -> {{ key.text }} <> 'null'
                        THEN 'conflicting_track'
{% endfor %}
                END,
                CASE
{% for key in any_time_keys %}
                    WHEN time_type_{{ loop.index }} NOT IN ('number', 'null') THEN 'bad_time'
{% endfor %}
                END,
                CASE WHEN jsonb_typeof(entry -> track_key) = 'string'
                    AND {{ fn.is_ambiguous("entry ->> track_key", "track") }}
                    THEN 'ambiguous_digits' END
            ], NULL)
        END AS codes
    FROM (
        SELECT
            (ordinality - 1)::integer AS entry_index,
{% for key in track_keys %}
            {{ fn.read_track("entry", key.text) }} AS track_{{ loop.index }},
{% endfor %}
{% for key in any_time_keys %}
            jsonb_typeof(entry -> {{ key.text }}) AS time_type_{{ loop.index }},
{% endfor %}
            entry
        FROM jsonb_array_elements(entries) WITH ORDINALITY AS element(entry, ordinality)
        OFFSET 0
    ) AS keys, LATERAL (
        SELECT
            coalesce({% for key in track_keys %}track_{{ loop.index }}{{ "" if loop.last else ", " }}{% endfor %}) AS track,
            CASE
{% for key in track_keys %}
                WHEN track_{{ loop.index }} IS NOT NULL THEN {{ key.text }}
{% endfor %}
            END AS track_key
    ) AS chosen
{% endcall %}
