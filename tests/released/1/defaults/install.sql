-- Written by `playlist-normalizer generate`. To change it, change the settings and run that again.
--
-- Rewrites playlist entries, as they are written, to the {track, time, metadata_time} that readers
-- expect. What it cannot resolve it keeps as sent, with a WARNING. It changes no existing row.
--
-- Run      psql -v ON_ERROR_STOP=1 -f install.sql
--          as the table's owner, on PostgreSQL 14 to 18. It is one statement, so all of it happens
--          or none, inside or outside a transaction. It can be run again.
-- Creates  a schema with functions, a backfill procedure and that procedure's empty journal; and
--          one BEFORE INSERT and one BEFORE UPDATE trigger on the table. What is marked PUBLIC
--          below is yours to call, and the rest may change.
-- Locks    SHARE ROW EXCLUSIVE on the table, near the end, and only if a trigger has to change.
--          Writers wait for it and readers do not. After waiting 500 ms for a lock, it gives up.
-- Undo     uninstall.sql
--
-- Settings, apart from the salt:
--   table = "public.playlists"
--   column = "playlist_contents"
--   id_column = "playlist_id"
--   schema = "playlist_normalizer"
--   min_length = 5
--   alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890"
--   track_keys = ["track", "track_id"]
--   time_keys = ["time", "timestamp", "metadata_timestamp"]
--   metadata_time_keys = ["metadata_time", "metadata_timestamp", "timestamp"]
--   digit_strings = "hashid-first"
--   max_entries = 100000

DO $migration$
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
PERFORM pg_advisory_xact_lock(180626358876398867);

target := to_regclass('"public"."playlists"');
our_schema := (SELECT oid FROM pg_namespace WHERE nspname = 'playlist_normalizer');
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
        SELECT substring(prosrc FROM '[{].*[}]')::jsonb
        FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
        WHERE nspname = 'playlist_normalizer' AND proname = 'manifest' AND pronargs = 0
    );
EXCEPTION WHEN OTHERS THEN
    installed := NULL;  -- damaged
END;
IF installed @@ '$.revision > 1' THEN
    RAISE EXCEPTION 'the install is revision %, newer than this revision 1: use a newer release',
        installed -> 'revision' USING ERRCODE = 'PN001';
END IF;

FOR item IN
    SELECT tgrelid::regclass AS other FROM pg_trigger
    WHERE tgfoid = trigger_function AND tgparentid = 0
        AND tgname = 'zzz_playlist_normalizer_insert' AND tgrelid IS DISTINCT FROM target
LOOP
    RAISE EXCEPTION 'schema % serves table %: each table needs a "schema" setting of its own',
        quote_ident('playlist_normalizer'), item.other USING ERRCODE = 'PN001';
END LOOP;

FOR item IN
    SELECT relowner::regrole AS owner FROM pg_class
    WHERE oid = target AND NOT pg_has_role(relowner, 'USAGE')
LOOP
    RAISE EXCEPTION 'run this as the owner of %, which is %', target, item.owner
        USING ERRCODE = 'insufficient_privilege';
END LOOP;

---------------------------------------------------------------------------------------------------
-- The table and the schema
---------------------------------------------------------------------------------------------------

FOR item IN
    SELECT CASE
        WHEN relation.oid IS NULL THEN format('table %s does not exist', '"public"."playlists"')
        WHEN relkind NOT IN ('r', 'p') THEN format('%s is not a table', relation.oid::regclass)
        WHEN attname IS NULL THEN format('%s has no column %I', relation.oid::regclass, name)
        WHEN atttypid <> ALL (types) THEN format('column %I is %s, but must be %s',
            name, atttypid::regtype, array_to_string(types, ' or '))
        WHEN attgenerated <> '' AND types IS NOT NULL
            THEN format('column %I is generated, so a BEFORE trigger cannot use it', name)
    END AS fault
    FROM (VALUES
        ('playlist_contents', '{jsonb}'::regtype[]),
        ('playlist_id', NULL)
    ) AS needed(name, types)
    LEFT JOIN pg_class AS relation ON relation.oid = to_regclass('"public"."playlists"')
    LEFT JOIN pg_attribute ON attrelid = relation.oid AND attname = name AND NOT attisdropped
LOOP
    IF item.fault IS NOT NULL THEN
        RAISE EXCEPTION '%', item.fault USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
END LOOP;

DECLARE
    owner regrole := (SELECT relowner FROM pg_class WHERE oid = target);
    schema_owner regrole := (SELECT nspowner FROM pg_namespace WHERE oid = our_schema);
    create_schema text := format('CREATE SCHEMA %I AUTHORIZATION %s', 'playlist_normalizer', owner);
BEGIN
    IF schema_owner IS NULL THEN
        IF NOT has_database_privilege(current_database(), 'CREATE') THEN
            RAISE EXCEPTION '% may not create a schema here: have the database''s owner run %',
                current_user, create_schema USING ERRCODE = 'insufficient_privilege';
        END IF;
        EXECUTE create_schema;
        COMMENT ON SCHEMA "playlist_normalizer" IS 'Created by playlist-normalizer';
        GRANT USAGE ON SCHEMA "playlist_normalizer" TO PUBLIC;
    ELSIF NOT pg_has_role(schema_owner, owner, 'USAGE') THEN
        -- The schema's owner can replace the functions, and those run as the table's owner.
        RAISE EXCEPTION 'schema % belongs to %, but must belong to the table''s owner, %',
            quote_ident('playlist_normalizer'), schema_owner, owner
            USING ERRCODE = 'insufficient_privilege';
    END IF;
END;

-- With no install here, a function that bears one of our names is somebody else's.
FOR item IN
    SELECT oid::regprocedure AS routine FROM pg_proc
    WHERE installed IS NULL AND trigger_function IS NULL
        AND pronamespace = our_schema
        AND proname IN (
            'hashid_slot', 'hashid_digit', 'hashid_weight', 'bytes_of', 'hashid_core',
            'hashid_padded', 'hashid_bytes', 'hashid_row', 'hashid_number', 'hashid_checked',
            'decode_hashid', 'read_decimal', 'is_ambiguous', 'read_track', 'read_entries',
            'is_canonical', 'rewrite_sdk_entries', 'entries_of', 'why_unread', 'examine',
            'normalize_contents', 'problems', 'excerpt', 'describe', 'normalize_row',
            'check_salt', 'repair_range', 'backfill_start', 'backfill_step', 'backfill',
            'manifest')
LOOP
    RAISE EXCEPTION '% exists and is not ours: choose another "schema"', item.routine
        USING ERRCODE = 'PN001';
END LOOP;

---------------------------------------------------------------------------------------------------
-- The backfill's journal. The trigger never touches it.
---------------------------------------------------------------------------------------------------

IF to_regclass('"playlist_normalizer"."journal"') IS NULL THEN
    CREATE TABLE "playlist_normalizer"."journal" (
        row_id text COLLATE "C" NOT NULL,
        change_id bigint GENERATED ALWAYS AS IDENTITY,
        row_key jsonb NOT NULL,  -- the primary key, to tell apart the rows that share an id
        twin_keys jsonb[] NOT NULL,  -- those of them that held new_contents already
        old_contents jsonb NOT NULL,
        new_contents jsonb NOT NULL,
        changed_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (row_id, change_id)
    );
END IF;

---------------------------------------------------------------------------------------------------
-- The list of routines
---------------------------------------------------------------------------------------------------

-- What is installed, for `playlist-normalizer status` and for the next install or uninstall. Beside
-- each routine is a digest of its arguments and its result.
CREATE OR REPLACE FUNCTION "playlist_normalizer".manifest()
RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT '{
        "revision": 1,
        "fingerprint": "d89eacef0ebeeea0",
        "routines": {
            "hashid_slot(integer)": "300ba3229422fb46",
            "hashid_digit(integer, integer)": "500d274df94874f8",
            "hashid_weight(integer)": "00b289c78783ac9f",
            "bytes_of(text)": "667d1116fa4e4662",
            "hashid_core(text)": "c7ea3b91179bcffc",
            "hashid_padded(text, bigint)": "ba683ef16c01519f",
            "hashid_bytes(text)": "223d4b2a2a7e3aae",
            "hashid_row(bytea)": "ae87cbc7922abe77",
            "hashid_number(bytea, integer)": "855056e7a8d04530",
            "hashid_checked(text, bytea, integer, bigint)": "425628770e130ad9",
            "decode_hashid(text)": "9bbf43d045bd1bf7",
            "read_decimal(text)": "2ef3c7a2224fc720",
            "is_ambiguous(text, integer)": "f63b1ea6ed214c7a",
            "read_track(jsonb, text)": "65611b27ada7f7cb",
            "read_entries(jsonb)": "5cabf1a46003bf7d",
            "is_canonical(jsonb)": "21e97082448d7475",
            "rewrite_sdk_entries(jsonb)": "d4d74f53caa07300",
            "entries_of(jsonb)": "5b0da895b087dc68",
            "why_unread(jsonb)": "ec8769beea514eb2",
            "examine(jsonb)": "d636481a9a2a1c60",
            "normalize_contents(jsonb)": "5b0da895b087dc68",
            "problems(jsonb)": "03a99f180c14e4f1",
            "excerpt(jsonb)": "04b2115f86368bfd",
            "describe(jsonb, integer[])": "fa072f707829a9e3",
            "normalize_row()": "683259feabbf5eb3",
            "check_salt()": "445be54d48a2e629",
            "repair_range(text, text, boolean)": "375de13267240155",
            "backfill_start(integer, boolean)": "6fcb37752e641505",
            "backfill_step(jsonb, double precision, boolean)": "1dd4c35e23b487ce",
            "backfill(integer, double precision, boolean, boolean)": "07bc1e3f3314155b",
            "manifest()": "a1bebb5410c4e1a6"
        }
    }'::jsonb
$body$;

-- Drop what CREATE OR REPLACE cannot mend: a routine that only the old install had, or one whose
-- arguments or result differ.
FOR item IN
    SELECT pg_proc.oid::regprocedure AS routine
    FROM (SELECT "playlist_normalizer".manifest() -> 'routines') AS manifest(wanted),
        jsonb_object_keys(coalesce(installed -> 'routines', '{}') || wanted) AS signature
    JOIN pg_proc ON oid = to_regprocedure(format('%I.%s', 'playlist_normalizer', signature))
    WHERE wanted ->> signature IS DISTINCT FROM left(encode(sha256(convert_to(
        concat(pg_get_function_arguments(oid), pg_get_function_result(oid)), 'UTF8')), 'hex'), 16)
LOOP
    EXECUTE format('DROP ROUTINE %s', item.routine);
END LOOP;

---------------------------------------------------------------------------------------------------
-- Decoding a hashid
--
-- The core of a hashid is a "lottery" character, then the number in base 44. Which character
-- stands for which digit depends on the lottery character alone, so the generator has worked out
-- every alphabet in advance. The tables are constants, so that a schema-only dump keeps them.
---------------------------------------------------------------------------------------------------

-- Numbers the 44 characters that a core can hold, from 1. Any other byte (ff) gives NULL, but for
-- the zero byte, which no text can hold.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_slot(byte integer)
RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT nullif(get_byte(decode(
        '00ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff'  -- bytes 0 to 31
        'ffffffffffffffffffffffffffffffff172a23181603291a210cffffffffffff'  -- bytes 32 to 63
        'ff1d2bffff1cff13ffff0805ff270b26020a12ffffff110919010dffffffffff'  -- bytes 64 to 95
        'ff0604ff1bffff10ffff222c0715ff280e1e1fffffff0f25202414ffffffffff'  -- bytes 96 to 127
        'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff'  -- bytes 128 to 159
        'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff'  -- bytes 160 to 191
        'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff'  -- bytes 192 to 223
        'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff'  -- bytes 224 to 255
        , 'hex'), byte), 255)
$body$;

-- A digit's value: a row of 45 bytes for each lottery character, and in it one byte for each slot.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_digit(row_start integer, byte integer)
RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT get_byte(decode(
'0005190712080b2b0424221a030228202309060d1d0c1e29261114130e1b1c00212a0f161815271f010a251710' -- "Y"
'00221a01082820230d02031d061e2926040b190a0e1512212a11091300271c142b1707162418101f1b0c250f05' -- "P"
'001a27101805140d222401201c1d11231e0e281f072b0b092512260829211319061b040a150f0c2a1716020300' -- "5"
'001e1f0a0b070e09270f031904120108100224221a0c0528202b1406001d181c2926111617151b13210d2a2523' -- "b"
'0020230d02011d081e29260e0c190b061505212a04122b1a27110709031b22240a17161c1814101f280f250013' -- "K"
'001f0a0b070e09270f031902120604100524221a0d0c282b230014131d011e292617111618151c1b212a250820' -- "a"
'00292b0b1a260316090c2a1e1f020804000d2706011905151317110f2422101c1b280723180a1225210e141d20' -- "l"
'00230d01041d081e29260e0c19030b1506212a052b121a270011071302222414200a161b181c1028171f25090f' -- "J"
'0007122b0b100224221a01062820230005091d0d1e2926040f1911130a1b212a03171c1627150e1f180c251408' -- "W"
'0024221a02082820230d06041d0a1e29260509190e120107212a0b13001b271403172b161815101f1c0c25110f' -- "Q"
'0002082820230d05001d061e29260e0b1907091501212a120f111a272b1b1c140a2224171816101f040c251303' -- "N"
'002a0a04051a27101800140d222409201c1d01231e06281f0c120e08252b261929211b03150f0b131716021107' -- "9"
'000f05190712080b102b24221a010a282023090d0e1d041e292614130c1b1c0611212a16181502271f00251703' -- "Z"
'000d04092329200b1a262b160a022a1e1f0c0705011127151319170f0018101c2422030e08281225211b141d06' -- "p"
'000224281022190d0409232920031a260c1606082a1e2b151117010f27180b1c1b0e070500131225210a141d1f' -- "v"
'000416090c2a1e1f0a0b080e07270f03190d120006050224221a14172820231c1b18112b102926152101251d13' -- "g"
'002b080b100224221a00042820230a03051d061e2926010719110f1309212a140d171b2718150e1f160c251c12' -- "V"
'000224221a01082820230d03041d0b1e29260905191200070f212a130a1b1c27061711162b15101f140c250e18' -- "R"
'00041d081e29260e0c190b0715002b2a0d03091a271218010f13222402201c140a2316052806101f171b251121' -- "G"
'0018170f090224281022190d0803232920061a260b1611152a1e1f0005122b1c27011b040c130725210a141d0e' -- "z"
'002329202b1a260116090c2a1e1f0004030d07270a1119151317020f0524221c1b0e2810081812252106141d0b' -- "m"
'0027101805140d222402201c1d11231e08281f2b040009250c261a2921031319071b010a150f2a1217160b0e06' -- "4"
'00140d222406201c1d11232b0e281f0708120c2517261a29210b010403051319101b2a0a270f0902151618001e' -- "0"
'00101805140d222403201c1d11231e0b282b0c0600022517261a2921070113190e1b120a152a04270816090f1f' -- "3"
'00190712082b100324221a06052820230a09001d0e1e29260f1114130d1b1c212a170c161827041f150225010b' -- "X"
'0004051a27101802140d222401201c1d11231e06281f0e0b0c2b250826092921001b190a150f0307172a131612' -- "7"
'000c2a1e1f0a0b070e09270f04190512000d030824221a0213282023012b101c1b142926061511162117251d18' -- "d"
'00081e29260e0c190b052b07212a00090d1a270618121302222403201c1d04230a1b2801140f101f1716251115' -- "E"
'000e2b190b081507212a0a03061a27101809140d222413201c1d04231e02281f011b160f25002605291217110c' -- "A"
'00190d04092329200b1a26002b020c2a1e1f070605110a271317030f0118101c1b242215080e28252112141d16' -- "q"
'0022190d04092329200b1a260a162b002a1e1f02061101152717030f0718101c1b0e2405081312282125141d0c' -- "r"
'000f090124281022190d05062329200c1a2600160b112a1e1f172b021518271c1b0e070308131225210a141d04' -- "x"
'000a04051a27101800140d222407201c1d11231e01281f020c12032b06261329211b0e09150f080b17162a1925' -- "8"
'000b1a260416090c2a1e1f020a050e03270d00190706011513172422081810282023110f1b141225292b211d1c' -- "j"
'001805140d222403201c1d11231e0e2b1f080c06042517261a29210200071319101b0b0a2a0f27090116121528' -- "2"
'00170f090024281022190d0608232920021a260c16110b2a1e1f03072b1815271b011c0405131225210a141d0e' -- "y"
'00090224281022190d00052329200c1a260716030b2a1e1f2b17010f1527111c1b0e180406131225210a141d08' -- "w"
'001a02082820230d04031d001e292605011909071512212a0f110a13271b2b140b1722241816101f060c250e1c' -- "O"
'00082820230d01051d031e29260e0b1904021506212a13090f1a2b11001b1c14222416071817101f0a0c251227' -- "M"
'0004092329200b1a2b0516000c2a1e1f030d07020a2706151917130f01181024220e111b281c12252108141d26' -- "o"
'00051a27101802140d222403201c1d11231e0b281f00012b0c250e2604292119091b130a150f12082a16071706' -- "6"
'0005140d222406201c1d11231e2b281f080b120c2517261a2921040901031319101b022a152707000f16180a0e' -- "1"
'00260e0c2b0b081502212a0706051a27101803140f222401201c1d00231e04280a1b160d0925131f1729121119' -- "B"
'00200b1a260316090c2a1e1f0a05070400270d0619080115131714242218101c280e2302110f122521291b2b1d' -- "k"
        , 'hex'), row_start + "playlist_normalizer".hashid_slot(byte))
$body$;

-- The weight of the first digit in a number of so many digits.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_weight(digits integer)
RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT ('{1, 44, 1936, 85184, 3748096, 164916224}'::bigint[])[digits]
$body$;

-- A string's bytes. The replace() keeps decode() from reading a backslash as an escape.
CREATE OR REPLACE FUNCTION "playlist_normalizer".bytes_of(string text)
RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT decode(replace(string COLLATE "C", chr(92), repeat(chr(92), 2)), 'escape')
$body$;

-- A core shorter than 5 characters is padded, and follows the first guard character.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_core(hashid text)
RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body$
BEGIN
    RETURN coalesce(
        nullif(split_part(translate(hashid COLLATE "C", 'DenL', 'DDDD'), 'D', 2), ''),
        hashid);
END
$body$;

-- The one right way to pad a core: between two guards, inside its lottery character's padding.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_padded(core text, n bigint)
RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body$
BEGIN
    RETURN substr(
        overlay(
            (ARRAY[
                'G', '7', 'M', 'l', 'E', 'p', 'A', 'O', 'w', 'R', 'B', '1', '2', '5', 'x', 'V',
                'K', 'm', '5', 'r', 'W', 'A', 'E', 'N', 'v', 'j', 'm', 'v', '1', 'x', '0', '9',
                'q', '8', 'M', 'A', 'P', 'A', '0', '2', 'N', 'r', 'X', 'E'
            ])[n % 100 % 44 + 1]
            PLACING substr('DenL', ((n % 100)::integer + ascii(core)) % 4 + 1, 1)
                || core
                || substr('DenL', ((n % 100)::integer + ascii(substr(core, 2))) % 4 + 1, 1)
            FROM 2 FOR 0),
        (ARRAY[1, 2, 2])[length(core) - 1],  -- where to start, for 1, 2, ... digits
        5);
END
$body$;

-- Step 1. The core's bytes, then 6 zero bytes. NULL if the length is wrong for an int4.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_bytes(hashid text)
RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT CASE
        WHEN octet_length(hashid) = 5
            THEN "playlist_normalizer".bytes_of("playlist_normalizer".hashid_core(hashid))
        WHEN octet_length(hashid) BETWEEN 5 AND 7 THEN "playlist_normalizer".bytes_of(hashid)
    END || decode('000000000000', 'hex')
$body$;

-- Step 2. Where the lottery character's row starts.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_row(bytes bytea)
RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT ("playlist_normalizer".hashid_slot(get_byte(bytes, 0)) - 1) * 45
$body$;

-- Step 3. A loop would be slow, so read 6 digits and divide off the zeros that step 1 added.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_number(bytes bytea, row_start integer)
RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT (
          "playlist_normalizer".hashid_digit(row_start, get_byte(bytes, 1)) * 164916224::bigint
        + "playlist_normalizer".hashid_digit(row_start, get_byte(bytes, 2)) * 3748096::bigint
        + "playlist_normalizer".hashid_digit(row_start, get_byte(bytes, 3)) * 85184::bigint
        + "playlist_normalizer".hashid_digit(row_start, get_byte(bytes, 4)) * 1936::bigint
        + "playlist_normalizer".hashid_digit(row_start, get_byte(bytes, 5)) * 44::bigint
        + "playlist_normalizer".hashid_digit(row_start, get_byte(bytes, 6)) * 1::bigint
    ) / "playlist_normalizer".hashid_weight(14 - length(bytes))
$body$;

-- Step 4. The number, but only if encoding it would give this very hashid.
CREATE OR REPLACE FUNCTION "playlist_normalizer".hashid_checked(
    hashid text,
    bytes bytea,
    row_start integer,
    n bigint
)
RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT CASE
        WHEN n IS NULL OR n > 2147483647 THEN NULL
        WHEN n % 100 % 44 * 45 <> row_start THEN NULL  -- n picks its lottery character
        WHEN n < "playlist_normalizer".hashid_weight(length(bytes) - 7) AND length(bytes) > 8
            THEN NULL  -- a leading zero
        WHEN length(bytes) - 6 = octet_length(hashid) THEN n::integer
        WHEN "playlist_normalizer".hashid_padded("playlist_normalizer".hashid_core(hashid), n)
            = hashid COLLATE "C" THEN n::integer
    END
$body$;

-- PUBLIC. The number, if `hashid` is exactly the encoding of one int4. Else NULL, never an error.
CREATE OR REPLACE FUNCTION "playlist_normalizer".decode_hashid(hashid text)
RETURNS integer
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body$
DECLARE
    bytes bytea := "playlist_normalizer".hashid_bytes(hashid);
    row_start integer := "playlist_normalizer".hashid_row(bytes);
    n bigint := "playlist_normalizer".hashid_number(bytes, row_start);
BEGIN
    RETURN "playlist_normalizer".hashid_checked(hashid, bytes, row_start, n);
END
$body$;

---------------------------------------------------------------------------------------------------
-- The rules for entries
---------------------------------------------------------------------------------------------------

-- A string of ASCII digits that fits int4. The first two tests spare most hashids the regex.
CREATE OR REPLACE FUNCTION "playlist_normalizer".read_decimal(string text)
RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT CASE WHEN string COLLATE "C" < ':' AND right(string, 1) COLLATE "C" < ':'
        AND string COLLATE "C" ~ '^[+-]?[0-9]{1,18}$' THEN
        CASE WHEN string::bigint BETWEEN -2147483648 AND 2147483647 THEN string::integer END
    END
$body$;

-- Whether the string that gave `track` could also be read as another track.
CREATE OR REPLACE FUNCTION "playlist_normalizer".is_ambiguous(string text, track integer)
RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT "playlist_normalizer".read_decimal(string) <> track
$body$;

-- The track under one key of an entry, or NULL. Nested CASE fixes the order of the tests: a cast
-- alone would round 200.5 and fail on 1e400.
CREATE OR REPLACE FUNCTION "playlist_normalizer".read_track(entry jsonb, key text)
RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT CASE jsonb_typeof(entry -> key)
        WHEN 'number' THEN
            CASE WHEN (entry -> key)::numeric BETWEEN -2147483648 AND 2147483647 THEN
                CASE WHEN min_scale((entry -> key)::numeric) = 0 THEN (entry -> key)::integer END
            END
        WHEN 'string' THEN coalesce(
            "playlist_normalizer".decode_hashid(entry ->> key),
            "playlist_normalizer".read_decimal(entry ->> key))
    END
$body$;

-- Every rule for entries, in one set-based pass. OFFSET 0 has each key decoded only once.
CREATE OR REPLACE FUNCTION "playlist_normalizer".read_entries(entries jsonb)
RETURNS TABLE(entry_index integer, entry jsonb, track integer, normalized jsonb, codes text[])
LANGUAGE sql STABLE PARALLEL SAFE AS $body$
    SELECT
        entry_index,
        entry,
        track,
        CASE WHEN track IS NULL THEN entry ELSE
            entry - ARRAY[
                'track_id',
                CASE WHEN time_type_2 IN ('number', 'null') THEN 'timestamp' END,
                CASE WHEN time_type_3 IN ('number', 'null') THEN 'metadata_timestamp' END,
                'track']
            || jsonb_strip_nulls(jsonb_build_object(
                'track', track,
                'time', CASE
                    WHEN time_type_1 = 'number' THEN entry -> 'time'
                    WHEN time_type_2 = 'number' THEN entry -> 'timestamp'
                    WHEN time_type_3 = 'number' THEN entry -> 'metadata_timestamp'
                END,
                'metadata_time', CASE
                    WHEN time_type_4 = 'number' THEN entry -> 'metadata_time'
                    WHEN time_type_3 = 'number' THEN entry -> 'metadata_timestamp'
                    WHEN time_type_2 = 'number' THEN entry -> 'timestamp'
                END))
        END AS normalized,
        CASE
            WHEN jsonb_typeof(entry) <> 'object' THEN ARRAY['not_an_object']
            WHEN track IS NULL THEN ARRAY['unresolved_track']
            ELSE array_remove(ARRAY[
                CASE
                    WHEN track_1 IS DISTINCT FROM track AND entry -> 'track' <> 'null'
                        THEN 'conflicting_track'
                    WHEN track_2 IS DISTINCT FROM track AND entry -> 'track_id' <> 'null'
                        THEN 'conflicting_track'
                END,
                CASE
                    WHEN time_type_1 NOT IN ('number', 'null') THEN 'bad_time'
                    WHEN time_type_2 NOT IN ('number', 'null') THEN 'bad_time'
                    WHEN time_type_3 NOT IN ('number', 'null') THEN 'bad_time'
                    WHEN time_type_4 NOT IN ('number', 'null') THEN 'bad_time'
                END,
                CASE WHEN jsonb_typeof(entry -> track_key) = 'string'
                    AND "playlist_normalizer".is_ambiguous(entry ->> track_key, track)
                    THEN 'ambiguous_digits' END
            ], NULL)
        END AS codes
    FROM (
        SELECT
            (ordinality - 1)::integer AS entry_index,
            "playlist_normalizer".read_track(entry, 'track') AS track_1,
            "playlist_normalizer".read_track(entry, 'track_id') AS track_2,
            jsonb_typeof(entry -> 'time') AS time_type_1,
            jsonb_typeof(entry -> 'timestamp') AS time_type_2,
            jsonb_typeof(entry -> 'metadata_timestamp') AS time_type_3,
            jsonb_typeof(entry -> 'metadata_time') AS time_type_4,
            entry
        FROM jsonb_array_elements(entries) WITH ORDINALITY AS element(entry, ordinality)
        OFFSET 0
    ) AS keys, LATERAL (
        SELECT
            coalesce(track_1, track_2) AS track,
            CASE
                WHEN track_1 IS NOT NULL THEN 'track'
                WHEN track_2 IS NOT NULL THEN 'track_id'
            END AS track_key
    ) AS chosen
$body$;

---------------------------------------------------------------------------------------------------
-- Two shortcuts for the common documents. Each may decline; read_entries then gives the answer.
-- Both test whole columns with jsonpath, which is far cheaper than a test for each entry, and both
-- check a number's range before they print it, because 1e131071 prints as 131 kB.
---------------------------------------------------------------------------------------------------

-- True only if nothing would change and nothing be reported: no key to rename, times that are
-- numbers, and a positive int4 track in every entry. Only its text tells 200.0 from 200.
CREATE OR REPLACE FUNCTION "playlist_normalizer".is_canonical(contents jsonb)
RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT CASE
        WHEN contents @@ 'lax
            exists($.track_ids[*]."track_id") ||
            exists($.track_ids[*]."timestamp") ||
            exists($.track_ids[*]."metadata_timestamp") ||
            $.track_ids[*].time.type() != "number" ||
            $.track_ids[*].metadata_time.type() != "number"' IS NOT FALSE THEN false
        WHEN contents @@ 'strict $.track_ids.size() > 100000 ||
            +$.track_ids[*].track > 2147483647 ||
            $.track_ids[*].track < 1' IS NOT FALSE THEN false
        ELSE strpos(
            jsonb_path_query_array(contents, '$.track_ids[*].track')::text COLLATE "C", '.') = 0
    END
$body$;

-- The normalized document, if the entries have the SDK's keys alone, and tracks that all resolve
-- and are all strings or all numbers. Else NULL. It writes text and parses it once, which is much
-- faster than building each entry.
CREATE OR REPLACE FUNCTION "playlist_normalizer".rewrite_sdk_entries(
    entries jsonb,
    OUT result jsonb,
    OUT ambiguous integer[]
)
RETURNS record
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body$
DECLARE
    hashids boolean := jsonb_typeof(entries -> 0 -> 'track_id') = 'string';
    rewritten text;
    resolved bigint;
    values_used bigint;
BEGIN
    -- A comparison with anything but a number or null is unknown, so these test the types too.
    IF (CASE WHEN hashids THEN entries @@ 'strict $[*]."track_id".type() != "string"'
        ELSE entries @@ 'strict $[*]."track_id" < 1 || $[*]."track_id" > 2147483647'
        END) IS NOT FALSE
        OR entries @@ '$[*]."timestamp" < 1 || $[*]."timestamp" > 1e18'
            IS NOT FALSE
        OR entries @@ '$[*]."metadata_timestamp" < 1 || $[*]."metadata_timestamp" > 1e18'
            IS NOT FALSE
    THEN
        RETURN;
    END IF;

    -- The steps of decode_hashid are spelled out, because a call would cost as much as all four.
    WITH keys AS (
        SELECT
            (ordinality - 1)::integer AS entry_index,
            entry ->> 'timestamp' AS time_1,
            entry ->> 'metadata_timestamp' AS time_2,
            entry ->> 'track_id' AS sent
        FROM jsonb_array_elements(entries) WITH ORDINALITY AS element(entry, ordinality)
        ORDER BY ordinality  -- the aggregate keeps this order, as no join comes between
        OFFSET 0
    ), step_1 AS (
        SELECT *, CASE WHEN hashids THEN "playlist_normalizer".hashid_bytes(sent) END AS bytes
        FROM keys OFFSET 0
    ), step_2 AS (
        SELECT *, "playlist_normalizer".hashid_row(bytes) AS row_start FROM step_1 OFFSET 0
    ), step_3 AS (
        SELECT *,
            CASE WHEN hashids THEN "playlist_normalizer".hashid_number(bytes, row_start) END AS n
        FROM step_2 OFFSET 0
    ), tracks AS (
        SELECT *, CASE
            WHEN hashids THEN coalesce(
                "playlist_normalizer".hashid_checked(sent, bytes, row_start, n),
                "playlist_normalizer".read_decimal(sent))::text
            WHEN strpos(sent COLLATE "C", '.') = 0 THEN sent
        END AS track
        FROM step_3
        WHERE ascii(time_1) IS DISTINCT FROM ascii('[')  -- lax jsonpath looks through an array
            AND ascii(time_2) IS DISTINCT FROM ascii('[')
        OFFSET 0
    )
    SELECT
        string_agg(concat('{"track":', track,
            ',"time":' || coalesce(time_1, time_2),
            ',"metadata_time":' || coalesce(time_2, time_1),
            '}'), ','),
        count(track),
        sum(num_nonnulls(track, time_1, time_2)),
        array_agg(entry_index) FILTER (
            WHERE hashids AND "playlist_normalizer".is_ambiguous(sent, track::integer))
    INTO rewritten, resolved, values_used, ambiguous
    FROM tracks;

    -- If we used every value that the entries hold, then they have no other key.
    IF resolved = jsonb_array_length(entries)
        AND values_used = jsonb_array_length(jsonb_path_query_array(entries, '$[*].*'))
    THEN
        result := ('{"track_ids":[' || rewritten || ']}')::jsonb;
    END IF;
END
$body$;

---------------------------------------------------------------------------------------------------
-- The rules for documents
---------------------------------------------------------------------------------------------------

-- A document's entries, or NULL if it has none that may be read.
CREATE OR REPLACE FUNCTION "playlist_normalizer".entries_of(contents jsonb)
RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body$
DECLARE
    list jsonb := CASE jsonb_typeof(contents)
        WHEN 'array' THEN contents ELSE contents -> 'track_ids' END;
BEGIN
    RETURN CASE WHEN jsonb_typeof(list) = 'array' THEN
        CASE WHEN jsonb_array_length(list) <= 100000 THEN list END
    END;
END
$body$;

-- The problem code of a document for which entries_of gives NULL, if it has a problem.
CREATE OR REPLACE FUNCTION "playlist_normalizer".why_unread(contents jsonb)
RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT CASE
        WHEN contents IS NULL OR contents IN ('null', '{}') THEN NULL
        WHEN 'array' IN (jsonb_typeof(contents), jsonb_typeof(contents -> 'track_ids'))
            THEN 'too_many_entries'
        ELSE 'unrecognized_shape'
    END
$body$;

-- The normalized document, the number of its problems, and the indexes of the entries with any.
-- Left to choose, PostgreSQL plans these queries anew for each document, at five times the cost.
CREATE OR REPLACE FUNCTION "playlist_normalizer".examine(
    contents jsonb,
    OUT result jsonb,
    OUT problem_count bigint,
    OUT flawed integer[]
)
RETURNS record
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
SET plan_cache_mode = force_generic_plan AS $body$
DECLARE
    entries jsonb := "playlist_normalizer".entries_of(contents);
    shortcut record;
BEGIN
    IF entries IS NULL THEN
        result := contents;
        problem_count := num_nonnulls("playlist_normalizer".why_unread(contents));
        RETURN;
    END IF;

    shortcut := "playlist_normalizer".rewrite_sdk_entries(entries);
    result := shortcut.result;
    flawed := shortcut.ambiguous;
    problem_count := coalesce(cardinality(flawed), 0);
    IF result IS NULL THEN
        SELECT
            jsonb_build_object(
                'track_ids', coalesce(jsonb_agg(normalized ORDER BY entry_index), '[]')),
            coalesce(sum(cardinality(codes)), 0),
            array_agg(entry_index ORDER BY entry_index) FILTER (WHERE codes <> '{}')
        INTO result, problem_count, flawed
        FROM "playlist_normalizer".read_entries(entries);
    END IF;
    IF jsonb_typeof(contents) = 'object' THEN
        result := (contents - 'track_ids') || result;
    END IF;
END
$body$;

-- PUBLIC. The normalized document.
CREATE OR REPLACE FUNCTION "playlist_normalizer".normalize_contents(contents jsonb)
RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $body$
    SELECT CASE WHEN "playlist_normalizer".is_canonical(contents) THEN contents
        ELSE ("playlist_normalizer".examine(contents)).result END
$body$;

-- PUBLIC. What needs a look. Entries count from 0; index and entry are NULL for a whole document.
CREATE OR REPLACE FUNCTION "playlist_normalizer".problems(contents jsonb)
RETURNS TABLE(entry_index integer, code text, entry jsonb)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
SET plan_cache_mode = force_generic_plan AS $body$
DECLARE
    entries jsonb := "playlist_normalizer".entries_of(contents);
BEGIN
    IF entries IS NULL THEN
        RETURN QUERY
        SELECT NULL::integer, reason, NULL::jsonb
        FROM "playlist_normalizer".why_unread(contents) AS reason
        WHERE reason IS NOT NULL;
    ELSE
        RETURN QUERY
        SELECT item.entry_index, listed.code, item.entry
        FROM "playlist_normalizer".read_entries(entries) AS item,
            unnest(item.codes) WITH ORDINALITY AS listed(code, ordinality)
        ORDER BY item.entry_index, listed.ordinality;
    END IF;
END
$body$;

---------------------------------------------------------------------------------------------------
-- The trigger function
---------------------------------------------------------------------------------------------------

-- A value as one short line of ASCII, which any log and any client encoding can take.
CREATE OR REPLACE FUNCTION "playlist_normalizer".excerpt(value jsonb)
RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $body$
BEGIN
    RETURN CASE
        WHEN pg_column_size(value) > 1000 THEN '(' || pg_column_size(value)::text || ' bytes)'
        ELSE regexp_replace(left(value::text, 160) COLLATE "C", '[^ -~]', '?', 'g')
    END;
END
$body$;

-- The problem codes of a few entries, with the entries; or else the code of the whole document.
CREATE OR REPLACE FUNCTION "playlist_normalizer".describe(contents jsonb, indexes integer[])
RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
SET plan_cache_mode = force_generic_plan AS $body$
DECLARE
    entries jsonb := "playlist_normalizer".entries_of(contents);
BEGIN
    RETURN coalesce((
        SELECT string_agg(array_to_string(codes, ', ') || ' at entry ' || place::text || ': '
            || "playlist_normalizer".excerpt(entry), '; ' ORDER BY place)
        FROM unnest(indexes) AS place,
            "playlist_normalizer".read_entries(jsonb_build_array(entries -> place))
    ), "playlist_normalizer".why_unread(contents));
END
$body$;

-- It reads and writes no table, and it turns any error of its own into a WARNING. It is SECURITY
-- DEFINER because a writer with no grants on this schema would otherwise land in that handler.
CREATE OR REPLACE FUNCTION "playlist_normalizer".normalize_row()
RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET jit = off AS $body$
DECLARE
    examined record;
    contents jsonb;
    failure text;
BEGIN
    -- The bypass is tested here, because a WHEN clause is parsed anew for every statement.
    IF current_setting('playlist_normalizer.bypass', true) = 'on'
        OR "playlist_normalizer".is_canonical(NEW."playlist_contents") THEN
        RETURN NEW;
    END IF;

    examined := "playlist_normalizer".examine(NEW."playlist_contents");
    contents := examined.result;
    IF examined.problem_count > 0 THEN
        RAISE WARNING 'playlist-normalizer: row % has % problem(s): %',
            "playlist_normalizer".excerpt(to_jsonb(NEW."playlist_id")),
            examined.problem_count,
            "playlist_normalizer".describe(NEW."playlist_contents", examined.flawed[1:3]);
    END IF;
    -- This comes last, so that an error leaves the row as it was sent.
    IF contents IS NOT NULL THEN
        NEW."playlist_contents" := contents;
    END IF;
    RETURN NEW;
EXCEPTION WHEN OTHERS THEN
    failure := format('SQLSTATE %s: %s', SQLSTATE, left(SQLERRM, 200));
    BEGIN
        failure := format('row %s, %s', left(to_json(NEW."playlist_id")::text, 64), failure);
    EXCEPTION WHEN OTHERS THEN
        NULL;  -- the id column may be what is broken
    END;
    RAISE WARNING 'playlist-normalizer: internal error, stored as sent: %',
        regexp_replace(failure COLLATE "C", '[^ -~]', '?', 'g');
    RETURN NEW;
END
$body$;

---------------------------------------------------------------------------------------------------
-- Repairing old rows. Nothing from here on runs unless you call the backfill.
---------------------------------------------------------------------------------------------------

-- Refuses if most hashids in a sample do not decode: under a wrong salt, a few would decode to a
-- wrong track. A repaired table has only bad strings left, so the journal's old values vouch too.
CREATE OR REPLACE FUNCTION "playlist_normalizer".check_salt()
RETURNS void
LANGUAGE plpgsql AS $body$
DECLARE
    verdict record;
BEGIN
    WITH sample(source, contents) AS (
        (SELECT 'table', playlist."playlist_contents" FROM "public"."playlists" AS playlist
            WHERE playlist."playlist_contents" @? 'lax $.**{1 to 2} ? (
                @."track".type() == "string" ||
                @."track_id".type() == "string")'
            LIMIT 1000)
        UNION ALL
        (SELECT 'journal', old_contents FROM "playlist_normalizer"."journal" LIMIT 1000)
    ), tally AS (
        SELECT source, count(*) AS tried,
            count("playlist_normalizer".decode_hashid(string)) AS decoded
        FROM sample, LATERAL (
            SELECT entry ->> key AS string
            FROM jsonb_array_elements("playlist_normalizer".entries_of(contents)) AS entry,
                unnest(ARRAY['track', 'track_id']) AS key
            WHERE jsonb_typeof(entry -> key) = 'string'
            LIMIT 20
        ) AS strings
        WHERE string !~ '^[+-]?[0-9]*$'
            AND (string ~ '^[0-9A-Za-z]+$' OR translate(string,
                'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890', '') = '')
        GROUP BY source
    )
    SELECT tried, decoded INTO verdict FROM tally
    WHERE source = 'table' AND NOT EXISTS (SELECT FROM tally WHERE decoded * 2 >= tried);
    IF FOUND THEN
        RAISE EXCEPTION 'only % of % sampled hashids decode, so nothing was written: '
            'check salt, min_length and alphabet, or force the backfill',
            verdict.decoded, verdict.tried USING ERRCODE = 'PN001';
    END IF;
END
$body$;

-- Repairs and journals the rows with ids in a range, and gives the ids of those it had to leave.
-- Locking is a statement of its own: the next one then reads the locked version of each row, so it
-- can neither overwrite an edit nor miss a row whose key has moved.
CREATE OR REPLACE FUNCTION "playlist_normalizer".repair_range(
    first_id text,
    last_id text,
    dry_run boolean,
    OUT repaired bigint,
    OUT left_ids text[]
)
RETURNS record
LANGUAGE plpgsql AS $body$
#variable_conflict use_variable
DECLARE
    low "public"."playlists"."playlist_id"%TYPE := first_id;
    high "public"."playlists"."playlist_id"%TYPE := last_id;
    outer_bypass text := coalesce(current_setting('playlist_normalizer.bypass', true), '');
    row_key text := (
        SELECT format('jsonb_build_array(%s)',
            string_agg('playlist.' || quote_ident(attname), ', ' ORDER BY attnum))
        FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
        WHERE indrelid = to_regclass('"public"."playlists"') AND indisprimary
    );
    tables oid[];
    places tid[];
BEGIN
    IF NOT dry_run THEN
        SELECT array_agg(locked.part), array_agg(locked.place) INTO tables, places
        FROM (
            SELECT playlist.tableoid, playlist.ctid
            FROM "public"."playlists" AS playlist
            WHERE playlist."playlist_id" BETWEEN low AND high
                AND NOT "playlist_normalizer".is_canonical(playlist."playlist_contents")
            FOR NO KEY UPDATE SKIP LOCKED  -- waiting could make a writer the victim of a deadlock
        ) AS locked(part, place);
    END IF;

    left_ids := ARRAY(
        SELECT playlist."playlist_id"::text
        FROM "public"."playlists" AS playlist
        WHERE playlist."playlist_id" BETWEEN low AND high AND CASE
            WHEN (playlist.tableoid, playlist.ctid) IN (SELECT * FROM unnest(tables, places))
                THEN false
            WHEN NOT "playlist_normalizer".is_canonical(playlist."playlist_contents")
                THEN record_image_ne(ROW(playlist."playlist_contents"),
                    ROW("playlist_normalizer".normalize_contents(playlist."playlist_contents")))
        END
        ORDER BY playlist."playlist_id");
    repaired := 0;
    IF places IS NULL THEN
        RETURN;
    END IF;

    -- Without the bypass, the trigger would do the same work again.
    PERFORM set_config('playlist_normalizer.bypass', 'on', true);
    EXECUTE $update$
        WITH repair(part, place, was, becomes) AS MATERIALIZED (
            SELECT playlist.tableoid, playlist.ctid, playlist."playlist_contents",
                "playlist_normalizer".normalize_contents(playlist."playlist_contents")
            FROM unnest($1, $2) AS locked(part, place)
            JOIN "public"."playlists" AS playlist
                ON playlist.tableoid = locked.part AND playlist.ctid = locked.place
        ), written(id, was, becomes, key) AS (
            UPDATE "public"."playlists" AS playlist SET "playlist_contents" = repair.becomes
            FROM repair
            WHERE playlist.tableoid = repair.part AND playlist.ctid = repair.place
                AND playlist."playlist_id" BETWEEN $3 AND $4
                AND record_image_ne(ROW(repair.was), ROW(repair.becomes))
            RETURNING playlist."playlist_id", repair.was, playlist."playlist_contents",
                $update$ || row_key || $update$
        )
        INSERT INTO "playlist_normalizer"."journal"
            (row_id, old_contents, new_contents, row_key, twin_keys)
        SELECT id::text, was, becomes, key, ARRAY(
            SELECT $update$ || row_key || $update$
            FROM "public"."playlists" AS playlist
            WHERE playlist."playlist_id" = written.id
                AND record_image_eq(ROW(playlist."playlist_contents"), ROW(written.becomes)))
        FROM written
    $update$ USING tables, places, low, high;
    GET DIAGNOSTICS repaired = ROW_COUNT;
    PERFORM set_config('playlist_normalizer.bypass', outer_bypass, true);
END
$body$;

-- A backfill's progress is a value that its caller holds, so a crash leaves nothing to clean up.
-- `todo` lists [first id, last id, batch size]. Its end is fixed here; the trigger covers the rest.
CREATE OR REPLACE FUNCTION "playlist_normalizer".backfill_start(batch_size integer, force boolean)
RETURNS jsonb
LANGUAGE plpgsql
SET row_security = off
SET jit = off AS $body$
#variable_conflict use_variable
BEGIN
    IF batch_size >= 1 IS NOT TRUE THEN
        RAISE EXCEPTION 'batch_size must be 1 or more' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    PERFORM FROM "public"."playlists" AS playlist WHERE playlist."playlist_id" IS NULL LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'some rows have no %: choose an id_column without NULLs', 'playlist_id';
    END IF;
    IF force IS NOT TRUE THEN
        PERFORM "playlist_normalizer".check_salt();
    END IF;
    RETURN jsonb_build_object(
        'todo', jsonb_build_array(jsonb_build_array(
            (SELECT playlist."playlist_id" FROM "public"."playlists" AS playlist
                ORDER BY 1 LIMIT 1)::text,
            (SELECT playlist."playlist_id" FROM "public"."playlists" AS playlist
                ORDER BY 1 DESC LIMIT 1)::text,
            batch_size)),
        'again', '[]'::jsonb, 'round', 1, 'scanned', 0, 'repaired', 0, 'locked', 0, 'failed', 0);
END
$body$;

-- Does one batch. The caller commits, sleeps for `pause` seconds, and calls again until `done`.
CREATE OR REPLACE FUNCTION "playlist_normalizer".backfill_step(
    progress jsonb,
    delay double precision,
    dry_run boolean
)
RETURNS jsonb
LANGUAGE plpgsql
SET row_security = off
SET jit = off
SET lock_timeout = '500ms' AS $body$
#variable_conflict use_variable
DECLARE
    low "public"."playlists"."playlist_id"%TYPE := progress #>> '{todo, 0, 0}';
    high "public"."playlists"."playlist_id"%TYPE := progress #>> '{todo, 0, 1}';
    size integer := (progress #> '{todo, 0, 2}')::integer;
    todo jsonb := (progress -> 'todo') - 0;
    again jsonb := progress -> 'again';
    round integer := (progress -> 'round')::integer;
    locked bigint := (progress -> 'locked')::bigint;
    failed bigint := (progress -> 'failed')::bigint;
    batch_end low%TYPE;
    next_start low%TYPE;
    scanned bigint;
    repaired bigint := 0;
    left_ids text[];
    pause double precision := 0;
BEGIN
    -- A batch takes all rows of an id, because the rest of the key can change under it.
    SELECT batch.id, count(*) OVER () INTO batch_end, scanned
    FROM (
        SELECT playlist."playlist_id" FROM "public"."playlists" AS playlist
        WHERE playlist."playlist_id" BETWEEN low AND high
        ORDER BY 1 FETCH FIRST (size) ROWS WITH TIES
    ) AS batch(id)
    ORDER BY 1 DESC LIMIT 1;
    SELECT playlist."playlist_id" INTO next_start FROM "public"."playlists" AS playlist
    WHERE playlist."playlist_id" > batch_end AND playlist."playlist_id" <= high
    ORDER BY 1 LIMIT 1;
    IF FOUND THEN
        todo := jsonb_build_array(jsonb_build_array(next_start::text, high::text, size)) || todo;
    END IF;

    BEGIN
        SELECT * INTO repaired, left_ids
        FROM "playlist_normalizer".repair_range(low::text, batch_end::text, dry_run);
        IF dry_run THEN
            repaired := cardinality(left_ids);
        ELSIF left_ids <> '{}' THEN
            locked := locked + cardinality(left_ids);
            again := again || jsonb_build_array(
                jsonb_build_array(left_ids[1], left_ids[cardinality(left_ids)], size));
        END IF;
    EXCEPTION
        WHEN lock_not_available OR transaction_rollback THEN  -- in one of the table's own triggers
            locked := locked + scanned;
            again := again || jsonb_build_array(
                jsonb_build_array(low::text, batch_end::text, size));
        WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded
            OR plpgsql_error THEN
            -- One row must not stop the rest: narrow the batch down to its id, and name it.
            IF size > 1 THEN
                todo := jsonb_build_array(
                    jsonb_build_array(low::text, batch_end::text, greatest(1, size / 10))) || todo;
                scanned := 0;
            ELSE
                failed := failed + 1;
                RAISE WARNING 'playlist-normalizer: row % cannot be repaired, SQLSTATE %: %',
                    "playlist_normalizer".excerpt(to_jsonb(batch_end)),
                    SQLSTATE, left(SQLERRM, 200);
            END IF;
    END;

    IF repaired > 0 AND NOT dry_run THEN
        pause := delay;
    END IF;
    progress := progress || jsonb_build_object(
        'scanned', (progress -> 'scanned')::bigint
            + CASE round WHEN 1 THEN coalesce(scanned, 0) ELSE 0 END,
        'repaired', (progress -> 'repaired')::bigint + repaired,
        'failed', failed);
    -- Come back for locked rows five times, after 0.25 to 4 s.
    IF todo = '[]' AND again <> '[]' AND round <= 5 THEN
        RETURN progress || jsonb_build_object('todo', again, 'again', '[]'::jsonb,
            'round', round + 1, 'locked', 0, 'pause', 2 ^ round / 8, 'done', false);
    END IF;
    RETURN progress || jsonb_build_object('todo', todo, 'again', again,
        'locked', locked, 'pause', pause, 'done', todo = '[]');
END
$body$;

-- PUBLIC. Repairs every old row, in short transactions. Call it outside a transaction.
CREATE OR REPLACE PROCEDURE "playlist_normalizer".backfill(
    IN batch_size integer DEFAULT 500,
    IN delay double precision DEFAULT 0,
    IN dry_run boolean DEFAULT false,
    IN force boolean DEFAULT false
)
LANGUAGE plpgsql AS $body$
DECLARE
    progress jsonb := "playlist_normalizer".backfill_start(batch_size, force);
BEGIN
    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        progress := "playlist_normalizer".backfill_step(progress, delay, dry_run);
        COMMIT;
        RAISE NOTICE 'scanned %, % %', progress -> 'scanned',
            CASE WHEN dry_run THEN 'would repair' ELSE 'repaired' END, progress -> 'repaired';
        EXIT WHEN progress -> 'done' = 'true';
        PERFORM pg_sleep((progress -> 'pause')::double precision);
    END LOOP;
    IF progress @@ '$.locked + $.failed > 0' THEN
        RAISE EXCEPTION '% row(s) stayed locked and % failed; the other repairs are committed',
            progress -> 'locked', progress -> 'failed' USING ERRCODE = 'PN001';
    END IF;
END
$body$;

---------------------------------------------------------------------------------------------------
-- Ownership and grants
---------------------------------------------------------------------------------------------------

-- All belongs to the table's owner, so the trigger never runs as a superuser who applied this.
-- What writes is for that owner alone, whatever default privileges would grant.
DECLARE
    table_owner regrole := (SELECT relowner FROM pg_class WHERE oid = target);
    grantee_name text;
BEGIN
    FOR item IN
        SELECT 'ROUTINE ' || oid::regprocedure AS object, proowner AS owner,
            CASE WHEN provolatile = 'v' THEN coalesce(proacl, acldefault('f', proowner)) END AS acl
        FROM pg_proc, jsonb_object_keys("playlist_normalizer".manifest() -> 'routines') AS signature
        WHERE oid = to_regprocedure(format('%I.%s', 'playlist_normalizer', signature))
        UNION ALL
        SELECT 'TABLE ' || oid::regclass, relowner, relacl
        FROM pg_class WHERE oid = to_regclass('"playlist_normalizer"."journal"')
    LOOP
        FOR grantee_name IN
            SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM aclexplode(item.acl) WHERE grantee <> item.owner AND grantor = item.owner
        LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s', item.object, grantee_name);
        END LOOP;
        IF item.owner <> table_owner THEN
            EXECUTE format('ALTER %s OWNER TO %s', item.object, table_owner);
        END IF;
    END LOOP;
END;

---------------------------------------------------------------------------------------------------
-- The triggers. Only this step locks the table, and only if a trigger has to change.
---------------------------------------------------------------------------------------------------

DECLARE
    column_number smallint := (
        SELECT attnum FROM pg_attribute WHERE attrelid = target AND attname = 'playlist_contents');
    strays name[] := ARRAY(  -- ours, but renamed or copied by hand
        SELECT tgname FROM pg_trigger
        WHERE tgrelid = target AND tgfoid = trigger_function
            AND tgname NOT IN ('zzz_playlist_normalizer_insert', 'zzz_playlist_normalizer_update'));
    stray name;
    keep_states text;
BEGIN
FOR item IN
    SELECT name, format(
        'CREATE TRIGGER %1$I BEFORE ' || event || ' EXECUTE FUNCTION %4$I.normalize_row()',
        name, to_regclass('"public"."playlists"'), 'playlist_contents', 'playlist_normalizer'
    ) AS definition
    FROM (VALUES
        ('zzz_playlist_normalizer_insert', 'INSERT ON %2$s FOR EACH ROW'),
        -- This compares bytes. To jsonb's own operators 200.0 equals 200, but not to the readers.
        ('zzz_playlist_normalizer_update',
            'UPDATE ON %2$s FOR EACH ROW WHEN (record_image_ne(ROW(old.%3$I), ROW(new.%3$I)))')
    ) AS wanted(name, event)
LOOP
    -- Printing a trigger locks its table. So its comment holds a digest of the live catalog row,
    -- and only a mismatch, as after a dump and restore, makes us print it.
    CONTINUE WHEN strays = '{}' AND (
        SELECT CASE
            WHEN obj_description(oid, 'pg_trigger') = encode(sha256(convert_to(
                ROW(item.definition, column_number, tgfoid, tgtype, tgattr, tgargs, tgqual)::text,
                'UTF8')), 'hex')
            THEN true ELSE pg_get_triggerdef(oid) = item.definition END
        FROM pg_trigger WHERE tgrelid = target AND tgname = item.name);

    -- All partitions share one 500 ms allowance, because writers wait while we do.
    DECLARE
        deadline timestamptz := clock_timestamp() + interval '500 ms';
        member regclass;
    BEGIN
        FOREACH member IN ARRAY table_family LOOP
            CONTINUE WHEN (SELECT relkind = 'f' FROM pg_class WHERE oid = member);
            PERFORM set_config('lock_timeout', greatest(1,
                floor(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);
            EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', member,
                CASE WHEN strays = '{}' THEN 'SHARE ROW EXCLUSIVE' ELSE 'ACCESS EXCLUSIVE' END);
        END LOOP;
    EXCEPTION WHEN lock_not_available THEN
        RAISE EXCEPTION '% stayed locked for 500 ms, so nothing was changed: try again', member
            USING ERRCODE = 'lock_not_available';
    END;

    -- Replacing a trigger enables it. Each partition gets back the state that it had, or, where
    -- this trigger was missing, the state of the other one.
    SELECT string_agg(format('ALTER TABLE ONLY %s %s TRIGGER %I', member, CASE tgenabled
        WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA'
    END, item.name), ';')
    INTO keep_states
    FROM unnest(table_family) AS member, LATERAL (
        SELECT tgenabled FROM pg_trigger
        WHERE tgrelid = member AND (tgname = item.name OR tgfoid = trigger_function)
        ORDER BY tgname = item.name DESC LIMIT 1
    ) AS earlier
    WHERE tgenabled <> 'O';

    EXECUTE 'CREATE OR REPLACE' || substr(item.definition, length('CREATE') + 1);
    EXECUTE coalesce(keep_states, '');
    EXECUTE format('COMMENT ON TRIGGER %I ON %s IS %L', item.name, target, (
        SELECT encode(sha256(convert_to(
                ROW(item.definition, column_number, tgfoid, tgtype, tgattr, tgargs, tgqual)::text,
                'UTF8')), 'hex')
        FROM pg_trigger WHERE tgrelid = target AND tgname = item.name));
END LOOP;

FOREACH stray IN ARRAY strays LOOP
    EXECUTE format('DROP TRIGGER %I ON %s', stray, target);
END LOOP;

IF EXISTS (SELECT FROM pg_trigger WHERE tgfoid = trigger_function AND tgenabled IN ('D', 'R')) THEN
    RAISE NOTICE 'a trigger was disabled, and stays so';
END IF;
END;

---------------------------------------------------------------------------------------------------
-- The self-test. PostgreSQL accepts a function that calls a missing one, so only a call tells.
---------------------------------------------------------------------------------------------------

FOR item IN
    SELECT document
    FROM (VALUES
        ('{"track_ids": [{"track": 200, "time": 1700000000}]}',
         '{"track_ids": [{"track": 200, "time": 1700000000}]}',
         ''),
        ('{"track_ids": [{"track_id": "5z9kr6", "timestamp": 1700000000}]}',
         '{"track_ids": [{"track": 28622946, "time": 1700000000, "metadata_time": 1700000000}]}',
         ''),
        ('[{"track": "7eP5n"}, {"track_id": "+200"}]',
         '{"track_ids": [{"track": 1}, {"track": 200}]}',
         ''),
        ('{"track_ids": [{"track_id": "K5BWWmy"}, 7]}',
         '{"track_ids": [{"track_id": "K5BWWmy"}, 7]}',
         'unresolved_track not_an_object')
    ) AS known(document, result, codes)
    WHERE "playlist_normalizer".normalize_contents(document::jsonb)::text
            IS DISTINCT FROM result::jsonb::text
        OR codes <> array_to_string(
            ARRAY(SELECT code FROM "playlist_normalizer".problems(document::jsonb)), ' ')
LOOP
    RAISE EXCEPTION 'the self-test gave a wrong answer for %, so nothing was changed',
        item.document;
END LOOP;

PERFORM set_config('quote_all_identifiers', outer_quoting, true);
PERFORM set_config('lock_timeout', outer_lock_timeout, true);
PERFORM set_config('search_path', outer_search_path, true);

END
$migration$;
