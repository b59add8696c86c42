---------------------------------------------------------------------------------------------------
-- Decoding a hashid
--
-- The core of a hashid is a "lottery" character, then the number in base {{ base }}. Which character
-- stands for which digit depends on the lottery character alone, so the generator has worked out
-- every alphabet in advance. The tables are constants, so that a schema-only dump keeps them.
---------------------------------------------------------------------------------------------------

-- Numbers the {{ base }} characters that a core can hold, from 1. Any other byte (ff) gives NULL, but for
-- the zero byte, which no text can hold.
{% call define("hashid_slot", "byte integer", "integer") %}
    nullif(get_byte(decode(
{% for row in slot_rows %}
        '{{ row }}'  -- bytes {{ loop.index0 * 32 }} to {{ loop.index0 * 32 + 31 }}
{% endfor %}
        , 'hex'), byte), 255)
{% endcall %}

-- A digit's value: a row of {{ base + 1 }} bytes for each lottery character, and in it one byte for each slot.
{% call define("hashid_digit", "row_start integer, byte integer", "integer") %}
    get_byte(decode(
{% for row, lottery in digit_rows %}
'{{ row }}' -- {{ lottery }}
{% endfor %}
        , 'hex'), row_start + {{ fn.hashid_slot("byte") }})
{% endcall %}

-- The weight of the first digit in a number of so many digits.
{% call define("hashid_weight", "digits integer", "bigint") %}
    ('{ {%- for place in range(max_digits) %}{{ base ** place }}{{ "" if loop.last else ", " }}{% endfor -%} }'::bigint[])[digits]
{% endcall %}

-- A string's bytes. The replace() keeps decode() from reading a backslash as an escape.
{% call define("bytes_of", "string text", "bytea") %}
    decode(replace(string COLLATE "C", chr(92), repeat(chr(92), 2)), 'escape')
{% endcall %}

{% if padding %}
-- A core shorter than {{ min_length }} characters is padded, and follows the first guard character.
{% call define("hashid_core", "hashid text", "text", inlined=false) %}
    coalesce(
        nullif(split_part(translate(hashid COLLATE "C", {{ padding.guards }}, {{ padding.same_guards }}), {{ padding.one_guard }}, 2), ''),
        hashid)
{% endcall %}

-- The one right way to pad a core: between two guards, inside its lottery character's padding.
{% call define("hashid_padded", "core text, n bigint", "text", inlined=false) %}
    substr(
        overlay(
            (ARRAY[
{% for row in padding.frames | batch([1, 80 // (padding.frames[0] | length + 2)] | max) %}
                {{ row | join(", ") }}{{ "" if loop.last else "," }}
{% endfor %}
            ])[n % 100 % {{ base }} + 1]
            PLACING substr({{ padding.guards }}, ((n % 100)::integer + ascii(core)) % {{ padding.guard_count }} + 1, 1)
                || core
                || substr({{ padding.guards }}, ((n % 100)::integer + ascii(substr(core, 2))) % {{ padding.guard_count }} + 1, 1)
            FROM {{ padding.left + 1 }} FOR 0),
        (ARRAY{{ padding.starts }})[length(core) - 1],  -- where to start, for 1, 2, ... digits
        {{ min_length }})
{% endcall %}

{% endif %}
-- Step 1. The core's bytes, then {{ max_digits }} zero bytes. NULL if the length is wrong for an int4.
{% call define("hashid_bytes", "hashid text", "bytea") %}
    CASE
{% if padding %}
        WHEN octet_length(hashid) = {{ min_length }}
            THEN {{ fn.bytes_of(fn.hashid_core("hashid")) }}
{% endif %}
        WHEN octet_length(hashid) BETWEEN {{ [2, min_length] | max }} AND {{ max_digits + 1 }} THEN {{ fn.bytes_of("hashid") }}
    END || decode('{{ "00" * max_digits }}', 'hex')
{% endcall %}

-- Step 2. Where the lottery character's row starts.
{% call define("hashid_row", "bytes bytea", "integer") %}
    ({{ fn.hashid_slot("get_byte(bytes, 0)") }} - 1) * {{ base + 1 }}
{% endcall %}

-- Step 3. A loop would be slow, so read {{ max_digits }} digits and divide off the zeros that step 1 added.
{% call define("hashid_number", "bytes bytea, row_start integer", "bigint") %}
    (
{% for place in range(1, max_digits + 1) %}
        {{ "+" if place > 1 else " " }} {{ fn.hashid_digit("row_start", "get_byte(bytes, %d)" % place) }} * {{ base ** (max_digits - place) }}::bigint
{% endfor %}
    ) / {{ fn.hashid_weight("%d - length(bytes)" % (2 * max_digits + 2)) }}
{% endcall %}

-- Step 4. The number, but only if encoding it would give this very hashid.
{% call define("hashid_checked", "hashid text, bytes bytea, row_start integer, n bigint", "integer") %}
    CASE
        WHEN n IS NULL OR n > 2147483647 THEN NULL
        WHEN n % 100 % {{ base }} * {{ base + 1 }} <> row_start THEN NULL  -- n picks its lottery character
        WHEN n < {{ fn.hashid_weight("length(bytes) - %d" % (max_digits + 1)) }} AND length(bytes) > {{ max_digits + 2 }}
            THEN NULL  -- a leading zero
        WHEN length(bytes) - {{ max_digits }} = octet_length(hashid) THEN n::integer
{% if padding %}
        WHEN {{ fn.hashid_padded(fn.hashid_core("hashid"), "n") }}
            = hashid COLLATE "C" THEN n::integer
{% endif %}
    END
{% endcall %}

-- PUBLIC. The number, if `hashid` is exactly the encoding of one int4. Else NULL, never an error.
{% call define("decode_hashid", "hashid text", "integer", steps={
    "bytes bytea": fn.hashid_bytes("hashid"),
    "row_start integer": fn.hashid_row("bytes"),
    "n bigint": fn.hashid_number("bytes", "row_start"),
}) %}
    {{ fn.hashid_checked("hashid", "bytes", "row_start", "n") }}
{% endcall %}
