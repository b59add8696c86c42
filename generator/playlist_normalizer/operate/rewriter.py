"""Write given contents into rows, beside live writers. `restore` and `mend` both run on this.

It calls none of our SQL functions, so it outlives an uninstall. It keeps the backfill's promises:
it never waits for a row, yields to writers, holds locks for about a tenth of a second, narrows an
error down to its playlist, and counts a write only if it then sees the row hold it.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import psycopg

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.errors import DATABASE_FAILURES
from playlist_normalizer.generate import render
from playlist_normalizer.operate import manifest, table
from playlist_normalizer.operate.locks import CONFLICTS
from playlist_normalizer.operate.pacing import Pace

_SQL = render.statements("operate/rewriter.sql")
_PAUSES = (0.25, 0.5, 1, 2, 4)  # before each return to locked rows
_BATCH_SECONDS = 0.1
_BATCH_BYTES = 3_000_000
_FIRST_BATCH = 5
_MAX_STALLS = 50  # after so many playlists in a row have had to yield, a round stops trying


class Task(NamedTuple):
    id: str
    size: int  # in bytes, roughly
    detail: Any = None  # for the job's own use


@dataclass
class Outcome:
    written: int = 0
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # reason: ids

    def add(self, other: "Outcome") -> None:
        self.written += other.written
        for reason, ids in other.skipped.items():
            self.skipped[reason] += ids


Work = Callable[[Sequence[Task]], Outcome]


class Rewriter:
    def __init__(self, connection: Connection, settings: Settings, pace: Pace) -> None:
        self.connection, self.settings, self.pace = connection, settings, pace
        self.table = table.describe(connection, settings)
        self._revision = manifest.read(connection, settings).get("revision")
        self._size, self._stalls = min(_FIRST_BATCH, pace.batch_size), 0
        self._locked: list[Task] = []

    def run(self, tasks: Iterable[Task], work: Work) -> Iterator[Outcome]:
        """Call `work` on batches whose rows are locked. Give the totals after each, and last."""
        totals = Outcome()
        for pause in (*_PAUSES, None):
            self._locked, self._stalls = [], 0
            for batch in database.batches(tasks, lambda task: task.size, self._fits):
                for outcome in database.bisect(
                    batch,
                    lambda some: self._transaction(some, work),
                    _may_be_one_row,
                    lambda task, error: self._give_up(task, error, work),
                ):
                    totals.add(outcome)
                    yield totals
                    if outcome.written and not self.pace.dry_run:
                        time.sleep(self.pace.delay)
            tasks = self._locked
            if not tasks or pause is None:
                break
            time.sleep(pause)
        totals.skipped["locked"] = [task.id for task in self._locked]
        yield totals

    def write(self, source: str, columns: list[list[Any]], *, journaled: bool) -> None:
        """Make the changes that the query `source` gives, with `columns` as its parameters."""
        stored = self.execute(
            _SQL, "write", *columns, source=source, journaled=journaled
        ).fetchall()
        self.connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
        whole = [(len(columns[0]),)]
        # If an AFTER trigger has written a row again, its address has changed.
        if len(stored) < len(columns[0]) or (
            self.execute(_SQL, "count_at", *columns_of(stored, 2)).fetchall() != whole
            and self.execute(_SQL, "count_holding", *columns, source=source).fetchall() != whole
        ):
            raise psycopg.errors.RaiseException("a trigger on the table kept it from being stored")

    def execute(
        self, statements: Callable[..., str], block: str, *arguments: Any, **options: Any
    ) -> psycopg.Cursor:
        """Run one block of a file of queries, with the table's slots filled in."""
        query = statements(block, self.settings, **self.table.slots, **options)
        return self.connection.execute(query, arguments or None)

    def _fits(self, count: int, size: int) -> bool:
        return count <= self._size and size <= _BATCH_BYTES

    def _transaction(self, tasks: Sequence[Task], work: Work) -> Outcome:
        if self._stalls >= _MAX_STALLS:
            self._locked += tasks
            return Outcome()
        self.pace.wait_for_replicas(self.connection, self.settings)
        began, ids, busy = time.monotonic(), [task.id for task in tasks], set()
        with self.connection.transaction():
            begin = _SQL("begin", self.settings, installed_revision=self._revision)
            self.connection.execute(begin + database.EXACT_IDS)
            if not self.pace.dry_run:
                held = self.execute(_SQL, "lock", ids).fetchall()
                busy = {
                    row_id for (row_id,) in self.execute(_SQL, "busy", ids, *columns_of(held, 2))
                }
            outcome = work([task for task in tasks if task.id not in busy])
        self._locked += [task for task in tasks if task.id in busy]
        if outcome.written:
            fitting = int(len(tasks) * _BATCH_SECONDS / (time.monotonic() - began))
            self._size = max(1, min(self.pace.batch_size, self._size * 4, fitting))
            self._stalls = 0
        return outcome

    def _give_up(self, task: Task, error: psycopg.Error, work: Work) -> Outcome:
        if isinstance(error, CONFLICTS) and not _was_raised(error):
            self._locked.append(task)
            self._stalls += 1
            return Outcome()
        # An error that comes with no rows too, such as a missing privilege, stops the run here.
        self._transaction([], work)
        self.pace.tell(f"playlist {task.id}, SQLSTATE {error.sqlstate}: {database.explain(error)}")
        return Outcome(skipped={"rejected": [task.id]})


def columns_of(rows: Sequence[Sequence[Any]], width: int) -> list[list[Any]]:
    return [[row[place] for row in rows] for place in range(width)]


def _was_raised(error: psycopg.Error) -> bool:
    """A trigger can RAISE any SQLSTATE, so only the server's own errors are judged by class."""
    return error.diag.source_function in ("exec_stmt_raise", "exec_stmt_assert")


def _may_be_one_row(error: psycopg.Error) -> bool:
    return _was_raised(error) or not (error.sqlstate or "08").startswith(DATABASE_FAILURES)
