"""The salt check: whether the stored strings suggest that the hashid settings are wrong.

`CALL backfill()` has the same rule in SQL, in routines/salt.sql.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from playlist_normalizer import database, encoded, limits
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, journal, paging, standby, table
from playlist_normalizer.errors import Finding
from playlist_normalizer.generate import render
from playlist_normalizer.reference import entries_of, read_decimal, read_hashid

_SQL = render.statements("repair/salt.sql")


class Doubt(NamedTuple):
    evidence: str
    about_digits: bool = False

    @property
    def remedy(self) -> str:
        fix = "correct `salt`, `min_length` or `alphabet`"
        if self.about_digits:
            fix = 'set `digit_strings = "decimal-first"`'
        return f"a person must decide whether to {fix}, or to add --force salt"


@dataclass
class _Sample:
    strings: int = 0
    decimals: int = 0  # that do not decode as hashids
    ambiguous: int = 0  # decimals that do, to another track
    with_decimals: set[str] = field(default_factory=set)  # playlists, but only as many as it takes
    # The first rows with strings that look like hashids: each one's playlist, and those strings.
    rows: list[tuple[str, list[str]]] = field(default_factory=list)

    def add(self, other: "_Sample") -> None:
        self.strings += other.strings
        self.decimals += other.decimals
        self.ambiguous += other.ambiguous
        if len(self.with_decimals) < limits.SALT_FEWEST_PLAYLISTS:
            self.with_decimals |= other.with_decimals
        self.rows += other.rows


def require(connection: Connection, settings: Settings) -> None:
    if found := doubt(connection, settings):
        raise Finding(f"Nothing was written, because {found.evidence}: {found.remedy}.")


def doubt(connection: Connection, settings: Settings, *, for_mend: bool = False) -> Doubt | None:
    """A mend also decodes bare strings, and those in a document that was encoded twice."""
    found = _Sample()

    def read(page: paging.Page) -> _Sample:
        query = _SQL("strings", settings, **page.slots, for_mend=for_mend)
        with database.streaming(connection, query, page.arguments) as rows:
            return _sample(rows, settings, limits.SALT_ROWS - len(found.rows))

    for some in paging.walk(connection, settings, table.describe(connection, settings), read):
        found.add(some)
    if (
        found.ambiguous
        and limits.SALT_FEWEST_STRINGS <= found.strings < 2 * found.decimals
        and len(found.with_decimals) >= limits.SALT_FEWEST_PLAYLISTS
    ):
        return Doubt(
            f"{found.decimals} of {found.strings} strings are plain decimals,"
            f" but {found.ambiguous} more would be read as hashids",
            about_digits=True,
        )

    tried, fitting = _count_playlists(found, settings)
    if fitting * 2 >= tried or tried - fitting < limits.SALT_FEWEST_PLAYLISTS:
        return None
    if _decoded_before(connection, settings, for_mend=for_mend):
        return None
    return Doubt(f"only {fitting} of {tried} sampled playlists have hashids that decode")


@standby.retried_read
def _decoded_before(connection: Connection, settings: Settings, *, for_mend: bool) -> bool:
    """A repaired table has only bad strings left, so its old values in the journal count too."""
    if not journal.describe(connection, settings).is_readable:
        return False
    query = _SQL("strings", settings, in_page=None, for_mend=for_mend)
    with database.streaming(connection, query) as rows:
        tried, fitting = _count_playlists(_sample(rows, settings, limits.SALT_ROWS), settings)
    return fitting * 2 >= max(1, tried)


def track_strings(document: Any, settings: Settings) -> Iterator[str]:
    for entry in entries_of(document, settings):
        values = map(entry.get, settings.track_keys) if isinstance(entry, dict) else [entry]
        yield from (value for value in values if isinstance(value, str))


def _sample(rows: Iterable[tuple[Any, ...]], settings: Settings, room: int) -> _Sample:
    found = _Sample()
    for playlist, text in rows:
        loose, *by_key = json.loads(text.decode(errors="replace"))
        strings = [string for some in by_key for string in some]
        if loose:
            strings += track_strings(encoded.parse(loose, settings), settings)
        found.strings += len(strings)
        if len(found.rows) < room and (
            likely := sorted(string for string in strings if _looks_like_hashid(string, settings))
        ):
            found.rows.append((playlist, likely[: limits.SALT_SAMPLES_PER_ROW]))
        if settings.digit_strings == "hashid-first":
            for string in strings:
                if string < ":" and (decimal := read_decimal(string)) is not None:
                    if (hashid := read_hashid(string, settings)) is None:
                        found.decimals += 1
                        found.with_decimals.add(playlist)
                    elif hashid != decimal:
                        found.ambiguous += 1
    return found


def _looks_like_hashid(string: str, settings: Settings) -> bool:
    """This leaves out decimals, and words such as "undefined"."""
    is_word = re.search("[^a-z]", settings.alphabet) and re.fullmatch(limits.WORD, string)
    shortest, longest = limits.hashid_lengths(settings.min_length)
    return (
        shortest <= len(string) <= longest
        and not (is_word or re.fullmatch("[+-]*[0-9]*", string))
        and bool(re.fullmatch("[0-9A-Za-z]+", string) or set(string) <= set(settings.alphabet))
    )


def _count_playlists(sample: _Sample, settings: Settings) -> tuple[int, int]:
    """Give how many playlists were sampled, and in how many at least half of the strings decode."""
    balance: dict[str, int] = defaultdict(int)
    for playlist, strings in sample.rows:
        balance[playlist] += sum(-1 if read_hashid(x, settings) is None else 1 for x in strings)
    return len(balance), sum(lead >= 0 for lead in balance.values())
