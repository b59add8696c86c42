"""Find the playlists that are already broken.

It runs the trigger's own rules as one plain query, so it needs no install, works on a replica,
and never brings a stored document to the client.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import psycopg

from playlist_normalizer import database, render, slots
from playlist_normalizer.config import Settings, split_table
from playlist_normalizer.database import Connection
from playlist_normalizer.errors import DatabaseFailure

PAGE = 2000
EXAMPLES = 3
_SETTLED_BY_REPAIR = {"conflicting_track", "ambiguous_digits"}
_ODD_VALUE = ("22", "54")  # SQLSTATE classes: a data exception, and a limit such as stack depth


@dataclass(frozen=True)
class Playlist:
    id: str
    verdict: str  # "canonical", "repairable" or "needs_person"
    would_change: bool
    fails_read: bool
    codes: list[str]
    example: list[str] | None = None  # the first entry that changes: before, and after
    junction: str | None = None  # "agrees", "stored_empty" or "differs"
    only_in_junction: list[int] | None = None
    only_in_contents: list[int] | None = None

    @property
    def needs_attention(self) -> bool:
        return self.verdict != "canonical" or self.junction not in (None, "agrees")


@dataclass
class Tally:
    playlists: int = 0
    fail_read: int = 0

    def add(self, playlist: Playlist) -> None:
        self.playlists += 1
        self.fail_read += playlist.fails_read


@dataclass
class Summary:
    playlists: int = 0
    would_change: int = 0
    verdicts: dict[str, Tally] = field(
        default_factory=lambda: {
            key: Tally() for key in ("canonical", "repairable", "needs_person")
        }
    )
    problems: dict[str, Tally] = field(default_factory=dict)
    junction: dict[str, int] = field(default_factory=dict)
    examples: list[Playlist] = field(default_factory=list)
    junction_examples: list[Playlist] = field(default_factory=list)

    @property
    def clean(self) -> bool:
        return not self.would_change and not self.junction_examples

    def add(self, playlist: Playlist) -> None:
        self.playlists += 1
        self.would_change += playlist.would_change
        self.verdicts[playlist.verdict].add(playlist)
        for code in playlist.codes:
            self.problems.setdefault(code, Tally()).add(playlist)
        if playlist.example and len(self.examples) < EXAMPLES:
            self.examples.append(playlist)
        if playlist.junction:
            self.junction[playlist.junction] = self.junction.get(playlist.junction, 0) + 1
            if playlist.junction != "agrees" and len(self.junction_examples) < EXAMPLES:
                self.junction_examples.append(playlist)


def scan(
    connection: Connection, settings: Settings, junction: str | None = None
) -> Iterator[Playlist]:
    """Give every row's verdict in id order, a page to a transaction, up to today's last id."""
    with database.reading(connection):
        if faults := database.table_faults(connection, settings):
            raise DatabaseFailure(f"Cannot audit: {faults[0]}.")
        [(first, last, has_nulls)] = connection.execute(render.statement("audit/bounds", settings))
        if has_nulls:
            raise DatabaseFailure(
                f"Some rows have no {settings.id_column}: choose an id_column without NULLs."
            )
        query = _query(connection, settings, junction)
        connection.execute(query, [None, None, False])  # a bad junction fails on an empty table too
    examples = 0
    while first is not None:
        with database.reading(connection):
            page = connection.execute(
                render.statement("audit/page", settings), [first, last, PAGE + 1]
            )
            ids = [row[0] for row in page]
        first = ids.pop() if len(ids) > PAGE else None
        for playlist in _examine(connection, query, ids, with_examples=examples < EXAMPLES):
            examples += bool(playlist.example)
            yield playlist


def _query(connection: Connection, settings: Settings, junction: str | None) -> str:
    def has_flag(table: str | None, column: str) -> bool:
        found = connection.execute(render.statement("audit/has_flag", settings), [table, column])
        return found.fetchone() == (True,)

    quoted = None if junction is None else slots.name(*split_table(junction, "--junction"))
    return render.statement(
        "audit/examine",
        settings,
        installed=False,
        junction=quoted,
        has_is_removed=has_flag(quoted, "is_removed"),
        has_is_current=has_flag(slots.name(*split_table(settings.table, "table")), "is_current"),
    )


def _examine(
    connection: Connection, query: str, ids: list[str], *, with_examples: bool
) -> Iterator[Playlist]:
    if not ids:
        return
    try:
        with database.reading(connection):
            rows = connection.execute(query, [ids[0], ids[-1], with_examples]).fetchall()
    except psycopg.Error as error:
        if not (error.sqlstate or "").startswith(_ODD_VALUE):
            raise
        if len(ids) == 1:
            yield Playlist(ids[0], "needs_person", False, False, ["unreadable"])
            return
        for half in ids[: len(ids) // 2], ids[len(ids) // 2 :]:
            yield from _examine(connection, query, half, with_examples=with_examples)
        return

    for row_id, changes, code_text, fails_read, example, lost, extra, empty in rows:
        codes = sorted(set(code_text.split()))
        verdict = "repairable" if changes else "canonical"
        if not _SETTLED_BY_REPAIR.issuperset(codes):
            verdict = "needs_person"
        junction = None
        if lost is not None:
            junction = ("stored_empty" if empty else "differs") if lost or extra else "agrees"
        yield Playlist(row_id, verdict, changes, fails_read, codes, example, junction, lost, extra)
