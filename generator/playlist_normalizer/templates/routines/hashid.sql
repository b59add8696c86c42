---------------------------------------------------------------------------------------------------
-- Decoding a hashid
--
-- The core of a hashid is a "lottery" character, then the number in base {{ base }}. Which character
-- stands for which digit depends on the lottery character alone, so the generator has worked out
-- every alphabet in advance. The tables are constants, so that a schema-only dump keeps them.
---------------------------------------------------------------------------------------------------

-- Numbers the {{ base }} characters that a core can hold, from 0. Any other byte (ff) gives NULL.
{% call define("hashid_slot", "byte integer", "integer") %}
    nullif(get_byte(decode(
{% for row in slot_rows %}
        '{{ row }}'  -- bytes {{ loop.index0 * 32 }} to {{ loop.index0 * 32 + 31 }}
{% endfor %}
        , 'hex'), byte), 255)
{% endcall %}

-- A digit's value: one row for each lottery character's slot, one byte for each digit's slot.
{% call define("hashid_digit", "lottery integer, byte integer", "integer") %}
    get_byte(decode(
{% for row, lottery in digit_rows %}
  '{{ row }}' -- {{ lottery }}
{% endfor %}
        , 'hex'), lottery * {{ base }} + {{ fn.hashid_slot("byte") }})
{% endcall %}

-- The number that a core's digits spell, read from the right. It is unrolled: a loop is slower.
{% call define("hashid_number", "core bytea, lottery integer", "bigint") %}
    0
{% for place in range(max_digits) %}
        + CASE WHEN length(core) <= {{ place + 1 }} THEN 0 ELSE {{ base ** place }}::bigint
            * {{ fn.hashid_digit("lottery", "get_byte(core, length(core) - %d)" % (place + 1)) }} END
{% endfor %}
{% endcall %}

-- A string's bytes. The replace() keeps decode() from reading a backslash as an escape.
{% call define("bytes_of", "string text", "bytea") %}
    decode(replace(string COLLATE "C", chr(92), repeat(chr(92), 2)), 'escape')
{% endcall %}

{% if padding %}
-- A core shorter than {{ min_length }} characters is padded, and follows the first guard character.
{% call define("hashid_core", "hashid text", "text") %}
    coalesce(
        nullif(split_part(translate(hashid COLLATE "C", {{ padding.guards }}, {{ padding.same_guards }}), {{ padding.one_guard }}, 2), ''),
        hashid)
{% endcall %}

-- The one right way to pad a core: between two guards, inside its lottery character's padding.
{% call define("hashid_padded", "core text, lottery integer, n bigint", "text") %}
    substr(
        overlay(
            (ARRAY[
{% for row in padding.frames | batch([1, 80 // (padding.frames[0] | length + 2)] | max) %}
                {{ row | join(", ") }}{{ "" if loop.last else "," }}
{% endfor %}
            ])[lottery + 1]
            PLACING substr({{ padding.guards }}, ((n % 100)::integer + ascii(core)) % {{ padding.guard_count }} + 1, 1)
                || core
                || substr({{ padding.guards }}, ((n % 100)::integer + ascii(substr(core, 2))) % {{ padding.guard_count }} + 1, 1)
            FROM {{ padding.left + 1 }} FOR 0),
        (ARRAY{{ padding.starts }})[length(core) - 1],  -- where to start, for 1, 2, ... digits
        {{ min_length }})
{% endcall %}

{% endif %}
{% set core %}
    CASE
{% if padding %}
        WHEN octet_length(hashid) = {{ min_length }}
            THEN {{ fn.bytes_of(fn.hashid_core("hashid")) }}
{% endif %}
        WHEN octet_length(hashid) BETWEEN {{ min_length }} AND {{ max_digits + 1 }} THEN {{ fn.bytes_of("hashid") }}
    END
{% endset %}
{% set lottery %}
    CASE WHEN length(core) BETWEEN 2 AND {{ max_digits + 1 }}
        THEN {{ fn.hashid_slot("get_byte(core, 0)") }} END
{% endset %}
-- PUBLIC. The number, if `hashid` is exactly the encoding of one int4. Else NULL, never an error.
{% call define("decode_hashid", "hashid text", "integer", steps={
    "core bytea": core,
    "lottery integer": lottery,
    "n bigint": fn.hashid_number("core", "lottery"),
}) %}
    CASE
        WHEN n IS NULL OR n > 2147483647 THEN NULL
        WHEN n % 100 % {{ base }} <> lottery THEN NULL  -- the number picks its lottery character
        WHEN length(core) > 2 AND {{ fn.hashid_digit("lottery", "get_byte(core, 1)") }} = 0
            THEN NULL  -- a leading zero
        WHEN length(core) = octet_length(hashid) THEN n::integer
{% if padding %}
        WHEN hashid COLLATE "C" = {{ fn.hashid_padded(fn.hashid_core("hashid"), "lottery", "n") | replace("(" ~ schema, "(\n            " ~ schema) }} THEN n::integer
{% endif %}
    END
{% endcall %}
