"""Bring stored rows to the client, in pages of bounded size. It needs nothing installed."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import starmap
from typing import Any, NamedTuple, TypeVar

import psycopg
import tenacity

from playlist_normalizer import database, jsontext
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.diagnose import readers
from playlist_normalizer.errors import BadInput, DatabaseFailure
from playlist_normalizer.generate import quoting, render
from playlist_normalizer.operate import journal, junction, table
from playlist_normalizer.operate.junction import Link
from playlist_normalizer.reference import Problem, codec, normalize

T = TypeVar("T")

PAGE_ROWS = 20_000  # at most; rows that are read count five times
PAGE_BYTES = 4_000_000
FETCH_BYTES = 1_000_000  # of printed documents, at a time
ROW_BYTES = 6_000_000  # a larger row is unreadable
ROW_OBJECTS = 200_000  # so is one with more; each takes 15 times its stored size in Python
_CONFLICT_RETRIES = 8
_SQL = render.statements("diagnose/rows.sql")


class Row(NamedTuple):
    id: str
    part: int
    address: str
    is_current: bool
    is_delete: bool
    is_null: bool
    fill_time: int | None  # in seconds, as is row_time
    row_time: int | None
    flawless: bool  # then the document stays on the server
    size: int | None
    tracks: list[int] | None  # of a flawless row, if there is a junction to compare them with
    linked: list[int] | None  # the junction's live tracks
    links_json: str | None  # all of the junction's rows, unless the row is flawless
    journaled_zeros: int | None  # in the last value with any that a repair replaced
    text: str | None = None  # None for a row that is flawless or unreadable

    @property
    def live(self) -> bool:
        return self.is_current and not self.is_delete

    def links(self) -> list[Link]:
        return list(starmap(Link, json.loads(self.links_json or "[]")))

    def repaired(self, document: Any, settings: Settings) -> tuple[Any, list[Problem]]:
        """Give what a backfill would make of the row's document."""
        moment = None
        if self.fill_time is not None:  # PostgreSQL's years go further than Python's
            seconds = min(max(self.fill_time, -6e10), 2.5e11)
            moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
        return normalize(document, settings, previous=document, row_time=moment)


@dataclass(frozen=True)
class Scope:
    junction: str | None = None
    time_column: str | None = None  # gives each row its row_time
    since: datetime | None = None  # by time_column
    only_id: str | None = None  # its rows all come with their documents


def scan(
    connection: Connection, settings: Settings, scope: Scope, judge: Callable[[Row], T]
) -> Iterator[T]:
    """Give what `judge` makes of each row, in id order, up to today's last id.

    A page is one short transaction. After a standby has cancelled it, its rows are judged again.
    """
    with ExitStack() as stack:
        reader = _Reader(connection, settings, scope, stack)
        first, last = (scope.only_id,) * 2 if scope.only_id is not None else reader.bounds()
        inclusive = True
        while True:
            end, verdicts = reader.retrying(reader.page, first, last, inclusive, judge)
            yield from verdicts
            if end is None:
                return
            first, inclusive = end, False


class _Reader:
    def __init__(
        self, connection: Connection, settings: Settings, scope: Scope, stack: ExitStack
    ) -> None:
        self.connection, self.settings, self.scope, self.stack = connection, settings, scope, stack
        self.reopen = database.reopener(connection)
        self.slots = _slots(connection, settings, scope)
        on_standby = connection.info.parameter_status("in_hot_standby") == "on"
        self.retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: on_standby and self._conflicts(error)),
            wait=tenacity.wait_exponential(multiplier=0.25, max=4),
            stop=tenacity.stop_after_attempt(_CONFLICT_RETRIES),
            reraise=True,
        )

    def _conflicts(self, error: BaseException) -> bool:
        """Recovery cancels a statement, or ends the session if that is between two statements."""
        cancelled = (psycopg.errors.SerializationFailure, psycopg.errors.DeadlockDetected)
        return isinstance(error, cancelled) or (
            isinstance(error, psycopg.Error) and self.connection.broken
        )

    def _execute(self, block: str, *arguments: Any, **options: Any) -> list[Any]:
        query = _SQL(block, self.settings, **self.slots, **options)
        return self.connection.execute(query, arguments or None).fetchall()

    def bounds(self) -> tuple[str | None, str | None]:
        with database.reading(self.connection):
            [(first, last, has_rows)] = self._execute("bounds")
        if has_rows and last is None:  # NULL sorts last
            raise DatabaseFailure(
                f"Some rows have no {self.settings.id_column}: choose an id_column without NULLs."
            )
        return first, last

    def page(
        self, first: str | None, last: str | None, inclusive: bool, judge: Callable[[Row], T]
    ) -> tuple[str | None, list[T]]:
        """Give the id at which the page was full, if it was, and the verdicts."""
        if self.connection.broken:
            self.connection = self.stack.enter_context(self.reopen())
        row_id, kind = f"playlist.{quoting.name(self.settings.id_column)}", self.slots["id_type"]
        in_range = (
            f"{row_id} {self.slots['at_least' if inclusive else 'above']} $1::text::{kind}"
            f" AND {row_id} {self.slots['at_most']} $2::text::{kind}"
        )
        with database.reading(self.connection):
            full = self._execute("page_end", first, last, self.scope.since, in_range=in_range)
            end = full[0][0] if full else last
            measured = self._execute("measure", first, end, self.scope.since, in_range=in_range)
            rows = (row for some in _fetches(measured) for row in self._with_texts(some))
            return end if full else None, [judge(row) for row in rows]

    def _with_texts(self, rows: list[Row]) -> Iterator[Row]:
        def fetch(some: Sequence[Row]) -> list[Any]:
            with self.connection.transaction():
                return self._execute("fetch", [r.part for r in some], [r.address for r in some])

        wanted = [row for row in rows if not row.flawless and _is_readable(row)]
        found = (
            database.bisect(wanted, fetch, database.is_odd_value, lambda *_: []) if wanted else ()
        )
        texts = {(part, address): text for some in found for part, address, text in some}
        for row in rows:
            yield row if row.flawless else row._replace(text=texts.get((row.part, row.address)))


def _is_readable(row: Row) -> bool:
    return row.size is not None and row.size <= ROW_BYTES


def _fetches(measured: list[Any]) -> Iterator[list[Row]]:
    return database.batches(
        starmap(Row, measured),
        lambda row: (row.size or 0) if _is_readable(row) else 0,
        lambda _, size: size <= FETCH_BYTES,
    )


def _slots(connection: Connection, settings: Settings, scope: Scope) -> dict[str, Any]:
    described = table.describe(connection, settings)
    time_column = None
    if scope.time_column is not None:
        if not described.has_time_column(scope.time_column):
            raise BadInput(
                f"{settings.table} has no timestamp column {scope.time_column}: "
                "name one with --time-column."
            )
        time_column = quoting.name(scope.time_column)
    slots = described.slots | {
        "page_rows": PAGE_ROWS,
        "page_bytes": PAGE_BYTES,
        "row_bytes": ROW_BYTES,
        "row_objects": ROW_OBJECTS,
        "last_second": readers.LAST_SECOND if readers.counts_seconds(settings) else None,
        "max_depth": jsontext.FETCH_DEPTH,
        "fetch_all": scope.only_id is not None,
        "time_column": time_column,
        "recent": f"playlist.{time_column} >= $3" if scope.since else "$3::timestamptz IS NULL",
        "junction": None,
    }
    if scope.junction is not None:
        slots |= junction.describe(connection, settings, described, scope.junction).slots
        zero = quoting.text(json.dumps({"zero": [0, "0", codec(settings).encode(0)]}))
        slots["zero_spellings"] = zero if journal.is_readable(connection, settings) else None
    return slots
