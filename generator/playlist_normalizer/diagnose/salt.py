"""The backfill's check of the salt, for where nothing need be installed."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from playlist_normalizer import database, jsontext
from playlist_normalizer.config import INT4_MAX, Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.diagnose import rows
from playlist_normalizer.generate import render
from playlist_normalizer.operate import journal
from playlist_normalizer.reference import codec, entries_of

_SAMPLES = 1000
_SAMPLES_IN_A_ROW = 20


def doubt(connection: Connection, settings: Settings) -> str | None:
    """Give the reason, if the stored hashids speak against the settings."""

    def sample(row: rows.Row) -> list[str]:
        document = jsontext.loads_shallow(row.text or "null")
        hashids = (s for s in track_strings(document, settings) if _looks_like_hashid(s, settings))
        return list(islice(hashids, _SAMPLES_IN_A_ROW))

    samples: list[str] = []
    row_count = 0
    for found in rows.scan(connection, settings, rows.Scope(), sample):
        row_count += 1
        samples += found
        if len(samples) >= _SAMPLES:
            break
    tried, decoded = len(set(samples)), _decoded(set(samples), settings)
    if decoded * 2 >= tried or len(samples) < min(3, row_count // 2):
        return None

    if journal.is_readable(connection, settings):  # a repaired table has only bad strings left
        with database.reading(connection):
            strings = connection.execute(render.render("diagnose/salt.sql", settings))
            earlier = [string for (string,) in strings if _looks_like_hashid(string, settings)]
        if _decoded(earlier, settings) * 2 >= max(1, len(earlier)):
            return None
    return f"only {decoded:,} of {tried:,} sampled hashids decode"


def track_strings(document: Any, settings: Settings) -> Iterable[str]:
    for entry in entries_of(document, settings):
        values = map(entry.get, settings.track_keys) if isinstance(entry, dict) else [entry]
        yield from (value for value in values if isinstance(value, str))


def _looks_like_hashid(string: str, settings: Settings) -> bool:
    """A decimal is none, and nor is a word, such as "undefined"."""
    is_word = re.search("[^a-z]", settings.alphabet) and re.fullmatch(
        "[A-Za-z][a-z]{3,}|[A-Z]{4,}", string
    )
    return (
        min(4, max(2, settings.min_length)) <= len(string) <= max(100, settings.min_length)
        and not (is_word or re.fullmatch("[+-]*[0-9]*", string))
        and bool(re.fullmatch("[0-9A-Za-z]+", string) or set(string) <= set(settings.alphabet))
    )


def _decoded(strings: Iterable[str], settings: Settings) -> int:
    found = map(codec(settings).decode, strings)
    return sum(len(numbers) == 1 and numbers[0] <= INT4_MAX for numbers in found)
