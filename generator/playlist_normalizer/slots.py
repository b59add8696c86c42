"""Settings -> the values that templates may use.

This is the only way from a user's text into SQL: every string here is quoted by `psycopg.sql`,
or, for a comment, escaped to one line of ASCII.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

from psycopg import sql

from playlist_normalizer import lookup
from playlist_normalizer.config import MAX_NAME_BYTES, Settings, split_table

BYPASS = "playlist_normalizer.bypass"
REFUSAL = "PN001"  # the SQLSTATE of a finding: exit code 1, where other errors give 3


def name(*parts: str) -> str:
    return sql.Identifier(*parts).as_string()


def text(value: str) -> str:
    return sql.Literal(value).as_string().lstrip()


def trigger_name(settings: Settings, event: str) -> str:
    """Triggers fire in the order of their names, and ours should see the final value."""
    plain = f"zzz_{settings.schema}_{event}"
    if len(plain.encode()) <= MAX_NAME_BYTES:
        return plain
    return f"zzz_{digest(settings.schema)}_{event}"


def lock_key(settings: Settings) -> int:
    return int(digest(f"playlist-normalizer {settings.schema}")[:15], 16)


def digest(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Key:
    """An entry's key: as a SQL string, and as a jsonpath member inside an E'' or '' string."""

    text: str
    member: str
    own: bool  # whether the readers expect this key


def build(settings: Settings) -> dict[str, Any]:
    table = split_table(settings.table, "table")
    fill = settings.fill_time_from
    any_time = dict.fromkeys(settings.time_keys + settings.metadata_time_keys)
    schema = re.escape(settings.schema.replace('"', '""'))
    shown = {key: value for key, value in asdict(settings).items() if key != "salt" and value}
    return {
        "schema": name(settings.schema),
        "schema_text": text(settings.schema),
        "schema_call_pattern": text(rf'(?<![\w"$])("{schema}"|{schema})\s*\.\s*"?'),
        "table": name(*table),
        "table_schema": name(table[0]),
        "table_text": text(name(*table)),
        "column": name(settings.column),
        "column_text": text(settings.column),
        "id": name(settings.id_column),
        "id_text": text(settings.id_column),
        "fill": fill and name(fill),
        "fill_text": fill and text(fill),
        "journal": name(settings.schema, "journal"),
        "journal_text": text(name(settings.schema, "journal")),
        "insert_trigger_text": text(trigger_name(settings, "insert")),
        "update_trigger_text": text(trigger_name(settings, "update")),
        "lock_key": lock_key(settings),
        "bypass": BYPASS,
        "refusal": REFUSAL,
        "max_entries": settings.max_entries,
        "min_length": settings.min_length,
        "hashid_first": settings.digit_strings == "hashid-first",
        "alphabet_text": text(settings.alphabet),
        "track_keys": _keys(settings.track_keys),
        "time_keys": _keys(settings.time_keys),
        "metadata_time_keys": _keys(settings.metadata_time_keys),
        "any_time_keys": _keys(any_time),
        "path_prefix": "" if all(map(_is_plain, [*settings.track_keys, *any_time])) else "E",
        "settings_comment": [f"{key} = {json.dumps(value)}" for key, value in shown.items()],
        "tag": _tag(settings),
        **_tables(lookup.build(settings)),
    }


def _is_plain(key: str) -> bool:
    return "\\" not in json.dumps(key, ensure_ascii=False)


def _keys(keys: Iterable[str]) -> list[Key]:
    def member(key: str) -> str:
        return text(json.dumps(key, ensure_ascii=False)).removeprefix("E")[1:-1]

    return [Key(text(key), member(key), key in ("track", "time", "metadata_time")) for key in keys]


def _tag(settings: Settings) -> str:
    """A suffix for dollar-quote tags. A quoted name that held a tag would still end the body."""
    everything = json.dumps(asdict(settings))
    suffixes = (str(number or "") for number in count())
    return next(s for s in suffixes if not re.search(rf"\$[a-z]+{s}\$", everything))


def _tables(tables: lookup.Lookup) -> dict[str, Any]:
    slots = bytes(f"\0{tables.lotteries}".find(chr(byte)) % 256 for byte in range(256))
    padding = tables.padding
    return {
        "base": tables.base,
        "max_digits": tables.max_digits,
        "slot_rows": [slots[start : start + 32].hex() for start in range(0, 256, 32)],
        "digit_rows": [
            (bytes([0, *map(alphabet.index, tables.lotteries)]).hex(), json.dumps(lottery))
            for lottery, alphabet in zip(tables.lotteries, tables.alphabets, strict=True)
        ],
        "padding": padding
        and {
            "guards": text(padding.guards),
            "guard_count": len(padding.guards),
            "one_guard": text(padding.guards[0]),
            "same_guards": text(padding.guards[0] * len(padding.guards)),
            "frames": [text(frame) for frame in padding.frames],
            "left": padding.left,
            "starts": [cut + 1 for cut in padding.cuts],
        },
    }
