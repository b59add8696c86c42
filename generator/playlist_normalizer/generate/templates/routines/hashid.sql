---------------------------------------------------------------------------------------------------
-- Decoding a hashid
--
-- Without its padding, a hashid is one "lottery" character, then the number in base {{ base }}. Which
-- character stands for which digit depends on the lottery character alone, so the generator has worked
-- out every alphabet in advance. They are constants, so that a schema-only dump keeps them.
---------------------------------------------------------------------------------------------------

-- A string's bytes, which are quicker to search than its characters. The replace() keeps decode()
-- from reading a backslash as an escape.
{% call routine("bytes_of", {"string": "text"}, returns="bytea", language="sql") %}
    SELECT decode(replace(string COLLATE "C", chr(92), repeat(chr(92), 2)), 'escape')
{% endcall %}

-- The digits that go with a hashid's lottery character, from zero up.
{% call routine("hashid_alphabet", {"unpadded": "bytea"}, returns="bytea", language="sql") %}
    SELECT (ARRAY[
{% for row in alphabets | batch([1, 100 // (alphabets[0] | length + 2)] | max) %}
        {{ row | join(", ") }}{{ "," if not loop.last }}
{% endfor %}
    ]::bytea[])[position(substr(unpadded, 1, 1) IN {{ lotteries }})]
{% endcall %}

-- The number that it spells; NULL if one of its characters is no digit, or it has a leading zero.
-- A loop would be slow, so this reads {{ max_digits }} digits, the most that an int4 has. Past the string's end
-- each reads as zero, and the division takes those zeros off again.
{% call routine("hashid_number", {"unpadded": "bytea", "alphabet": "bytea"}, returns="bigint", language="sql") %}
    SELECT CASE
        WHEN length(unpadded) NOT BETWEEN 2 AND {{ max_digits + 1 }} THEN NULL
        WHEN get_byte(unpadded, 1) = get_byte(alphabet, 0) AND length(unpadded) > 2 THEN NULL
        ELSE (
{% for place in range(1, max_digits + 1) %}
            {{ " " if loop.first else "+" }} (nullif(position(substr(unpadded, {{ place + 1 }}, 1) IN alphabet), 0) - 1) * {{ base ** (max_digits - place) }}::bigint
{% endfor %}
        ) / ({{ base }} ^ ({{ max_digits + 1 }} - length(unpadded)))::bigint
    END
{% endcall %}

-- The number, if it fits int4, and if encoding it would pick this hashid's lottery character.
{% call routine("hashid_checked", {"unpadded": "bytea", "n": "bigint"}, returns="integer", language="sql") %}
    SELECT CASE WHEN n <= 2147483647 THEN
        CASE WHEN get_byte(unpadded, 0)
            = get_byte({{ lotteries }}, n::integer % 100 % {{ base }})
        THEN n::integer END
    END
{% endcall %}

-- API. The number, if `hashid` is exactly the encoding of one int4. Else NULL, never an error.
{% call routine("decode_hashid", {"hashid": "text"}, returns="integer") %}
DECLARE
    unpadded text COLLATE "C" := hashid;
    bytes bytea;
    alphabet bytea;
    n bigint;
BEGIN
    IF octet_length(hashid) NOT BETWEEN {{ min_length }} AND {{ [min_length, max_digits + 1] | max }} THEN
        RETURN NULL;
    END IF;
{% if padding %}
    -- A hashid shorter than {{ min_length }} characters is padded, and stands between two "guard" characters.
    IF octet_length(hashid) = {{ min_length }} AND translate(unpadded, {{ padding.guards }}, '') <> unpadded THEN
        unpadded := split_part(translate(unpadded, {{ padding.guards }}, {{ padding.same_guards }}), {{ padding.one_guard }}, 2);
    END IF;
{% endif %}
    bytes := {{ schema }}.bytes_of(unpadded);
    alphabet := {{ schema }}.hashid_alphabet(bytes);
    n := {{ schema }}.hashid_number(bytes, alphabet);
    n := {{ schema }}.hashid_checked(bytes, n);
{% if padding %}
    IF n IS NULL OR unpadded = hashid COLLATE "C" THEN
        RETURN n;
    END IF;

    -- There is one right way to pad: two guards round the hashid, all put into the padding that goes
    -- with its lottery character, and cut to length from a start that depends on its own length.
    DECLARE
        guarded text := substr({{ padding.guards }}, (n::integer % 100 + get_byte(bytes, 0)) % {{ padding.guard_count }} + 1, 1)
            || unpadded || substr({{ padding.guards }}, (n::integer % 100 + get_byte(bytes, 1)) % {{ padding.guard_count }} + 1, 1);
        padding text := (ARRAY[
{% for row in padding.frames | batch([1, 80 // (padding.frames[0] | length + 2)] | max) %}
            {{ row | join(", ") }}{{ "," if not loop.last }}
{% endfor %}
        ])[n % 100 % {{ base }} + 1];
        padded text := overlay(padding PLACING guarded FROM {{ padding.left + 1 }} FOR 0);
        start integer := (ARRAY{{ padding.starts }})[length(unpadded) - 1];
    BEGIN
        RETURN CASE WHEN substr(padded, start, {{ min_length }}) = hashid COLLATE "C" THEN n END;
    END;
{% else %}
    RETURN n;
{% endif %}
END
{% endcall %}
