{% set first, second = ("decode_hashid", "read_decimal") if hashid_first else ("read_decimal", "decode_hashid") %}
---------------------------------------------------------------------------------------------------
-- The rules for one entry
---------------------------------------------------------------------------------------------------

-- A whole number that fits int4. Nested CASE fixes the order of the tests: a cast alone would
-- round 200.5, and fail on 1e400.
{% call routine("read_number", {"number": "numeric"}, returns="integer", language="sql") %}
    SELECT CASE WHEN number BETWEEN -2147483648 AND 2147483647 THEN
        CASE WHEN min_scale(number) = 0 THEN number::integer END
    END
{% endcall %}

-- A string of ASCII digits that fits int4. The first two tests rule out most hashids cheaply.
{% call routine("read_decimal", {"string": "text"}, returns="integer", language="sql") %}
    SELECT CASE WHEN string COLLATE "C" < ':' AND right(string, 1) COLLATE "C" < ':'
        AND string COLLATE "C" ~ '^[+-]{0,1}[0-9]{1,18}$' THEN
        CASE WHEN string::bigint BETWEEN -2147483648 AND 2147483647 THEN string::integer END
    END
{% endcall %}

-- The track that a value resolves to, or NULL.
{% call routine("read_track", {"value": "jsonb"}, returns="integer", language="sql") %}
    SELECT CASE jsonb_typeof(value)
        WHEN 'number' THEN {{ schema }}.read_number(value::numeric)
        WHEN 'string' THEN coalesce(
            {{ schema }}.{{ first }}(value #>> '{}'),
            {{ schema }}.{{ second }}(value #>> '{}'))
    END
{% endcall %}

-- The entry in its canonical form, and its problem codes. With no track, it stays as it was sent.
{% call routine("read_entry", {"entry": "jsonb"}, returns="record", strict=true,
    out={"normalized": "jsonb", "codes": "text[]"}) %}
DECLARE
{% for key in track_keys %}
    in_{{ key.word }} integer := {{ schema }}.read_track(entry -> {{ key.text }});
{% endfor %}
    first_track integer := coalesce({% for key in track_keys %}in_{{ key.word }}{{ ", " if not loop.last }}{% endfor %});
    track integer := CASE WHEN first_track <> 0 THEN first_track  -- a real track wins over 0
        {%+ for key in track_keys %}WHEN in_{{ key.word }} > 0 THEN in_{{ key.word }} {% endfor %}ELSE first_track END;
    chosen jsonb := CASE track
{% for key in track_keys %}
        WHEN in_{{ key.word }} THEN entry -> {{ key.text }}
{% endfor %}
    END;
{% for key in any_time_keys %}
    type_of_{{ key.word }} text := jsonb_typeof(entry -> {{ key.text }});
{% endfor %}
BEGIN
    IF track IS NULL THEN
        normalized := entry;
        codes := ARRAY[CASE jsonb_typeof(entry)
            WHEN 'object' THEN {{ code.unresolved_track }} ELSE {{ code.not_an_object }} END];
        RETURN;
    END IF;

    -- The other track keys go, and so do the other time keys, unless they hold neither a number nor null.
    normalized := entry - ARRAY[
{% for key in any_time_keys if not key.own %}
        CASE WHEN type_of_{{ key.word }} IN ('number', 'null') THEN {{ key.text }} END,
{% endfor %}
        {{ track_keys | map(attribute="text") | join(", ") }}
    ] || jsonb_strip_nulls(jsonb_build_object(
        {{ track.text }}, track,
{% for field, keys in [(time, time_keys), (metadata_time, metadata_time_keys)] %}
        {{ field.text }}, CASE 'number'
{% for key in keys %}
            WHEN type_of_{{ key.word }} THEN entry -> {{ key.text }}
{% endfor %}
        END{{ "));" if loop.last else "," }}
{% endfor %}

    codes := array_remove(ARRAY[
        CASE
{% for key in track_keys %}
            {{ "WHEN" if loop.first else "  OR" }} in_{{ key.word }} IS DISTINCT FROM track AND entry -> {{ key.text }} <> 'null'
{% endfor %}
            THEN {{ code.conflicting_track }} END,
        CASE
{% for key in any_time_keys %}
            {{ "WHEN" if loop.first else "  OR" }} type_of_{{ key.word }} NOT IN ('number', 'null')
{% endfor %}
            THEN {{ code.bad_time }} END,
        CASE WHEN jsonb_typeof(chosen) = 'string'
            AND {{ schema }}.{{ second }}(chosen #>> '{}') <> track
            THEN {{ code.ambiguous_digits }} END,
        CASE WHEN track = 0 THEN {{ code.zero_track }} END
    ], NULL);
END
{% endcall %}
