"""The one engine that rewrites old rows beside live writers, for `backfill`, `mend` and `restore`.

It never waits for a row, yields to writers, holds locks for about a tenth of a second, narrows an
error down to its row, and counts a write only if it then sees the row hold it. It calls none of our
SQL functions itself, so `restore` outlives an uninstall.
"""

import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import psycopg

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, table
from playlist_normalizer.database.locks import CONFLICTS
from playlist_normalizer.errors import DATABASE_FAILURES
from playlist_normalizer.generate import render
from playlist_normalizer.install import manifest
from playlist_normalizer.repair.pacing import BatchSizer, Pace, ReplicaWatch

_SQL = render.statements("repair/engine.sql")
_PAUSES = (0.25, 0.5, 1, 2, 4)  # before each return to locked rows
_BATCH_BYTES = 3_000_000
_MAX_STALLS = 50  # after so many playlists in a row have had to yield, a round stops trying


class Task(NamedTuple):
    """One playlist's share of a job."""

    id: str
    size: int  # in bytes, roughly
    rows: int = 1
    detail: Any = None  # for the job's own use


class Write(NamedTuple):
    """A locked row, and the value that the job's `becomes` sees as `given.value`."""

    id: str
    part: int
    address: str
    value: str | None = None


@dataclass
class Outcome:
    written: int = 0
    failed: int = 0  # rows that a constraint or trigger rejected
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # reason: ids
    notes: list[str] = field(default_factory=list)  # to tell once the batch has committed


class Job(ABC):
    """What to write. The engine decides when, and whether it took."""

    becomes: str  # SQL for the new contents of the row `playlist`
    journaled = True  # else it undoes a change, whose change_id is each write's value
    failure = "playlist {}"

    @abstractmethod
    def work(self, tasks: Sequence[Task], held: list[Write], outcome: Outcome) -> None:
        """Do a batch, through `Engine.write`. `held` has its rows, except in a dry run."""

    def still_due(self, tasks: list[Task]) -> list[Task]:
        """Give those of the locked tasks that are worth coming back for."""
        return tasks


class _Result(NamedTuple):
    """Counts of a statement's rows, then those that it wrote, as the text of four arrays."""

    found: int
    changing: int
    stored: int
    exact: int  # stored with no trigger's stamp
    row_ids: str
    parts: str
    addresses: str
    change_ids: str


class Engine:
    def __init__(self, connection: Connection, settings: Settings, pace: Pace) -> None:
        self.connection, self.settings, self.pace = connection, settings, pace
        self.table = table.describe(connection, settings)
        self.totals, self.locked = Outcome(), list[Task]()
        self._revision = manifest.read(connection, settings).get("revision")
        self._replicas = ReplicaWatch(connection, settings, pace)
        self._sizer, self._stalls = BatchSizer(pace.batch_size), 0

    def run(self, job: Job, tasks: Iterable[Task]) -> Iterator[Outcome]:
        """Give the totals after each batch, and last."""
        yield from self.attempt(job, tasks)
        yield from self.come_back(job)
        yield self.totals

    def attempt(self, job: Job, tasks: Iterable[Task]) -> Iterator[Outcome]:
        """Try each task once. Those that a writer is in the way of go into `locked`."""
        for batch in database.batches(tasks, lambda task: (task.rows, task.size), self._fits):
            for outcome in database.bisect(
                batch,
                lambda some: self._transaction(job, some),
                _may_be_one_row,
                lambda task, error: self._give_up(job, task, error),
            ):
                self._count(outcome)
                yield self.totals
                if outcome.written and not self.pace.dry_run:
                    time.sleep(self.pace.delay)

    def come_back(self, job: Job) -> Iterator[Outcome]:
        self.locked = job.still_due(self.locked)
        for pause in _PAUSES:
            if self.locked:
                time.sleep(pause)
                tasks, self.locked, self._stalls = self.locked, [], 0
                yield from self.attempt(job, tasks)
                self.locked = job.still_due(self.locked)
        self.totals.skipped["locked"] = [task.id for task in self.locked]

    def write(self, job: Job, writes: list[Write], outcome: Outcome) -> list[Write]:
        """Give the writes that took. Of one playlist's rows, each can fail by itself."""

        def apart(some: Sequence[Write]) -> Sequence[Write]:
            with self.connection.transaction():
                outcome.written += self._store(job, some)
            return some

        def reject(write: Write, error: psycopg.Error) -> Sequence[Write]:
            self._store(job, [])  # see _give_up
            _reject(job, Task(write.id, 0), error, outcome)
            return []

        if len(writes) > 1 and len({write.id for write in writes}) == 1:
            halves = database.bisect(writes, apart, _is_rejection, reject)
            return [write for some in halves for write in some]
        outcome.written += self._store(job, writes)
        return writes

    def execute(
        self, statements: Callable[..., str], block: str, *arguments: Any, **options: Any
    ) -> psycopg.Cursor:
        """Run one block of a file of queries, with the table's slots filled in."""
        query = statements(block, self.settings, **self.table.slots, **options)
        return self.connection.execute(query, arguments or None)

    def _store(self, job: Job, writes: Sequence[Write]) -> int:
        """Give the number of rows that changed, or raise unless all now hold what they should."""
        options = {"becomes": job.becomes, "journaled": job.journaled}
        [result] = map(
            _Result._make, self.execute(_SQL, "write", *columns_of(writes, 4), **options)
        )
        # A deferred trigger fires now, where its error can still be traced to its row.
        self.connection.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")
        places = result.row_ids, result.parts, result.addresses

        def all_pass(block: str, *arrays: str) -> bool:
            return self.execute(_SQL, block, *arrays, **options).fetchall() == [(result.changing,)]

        if result.found == len(writes) and result.stored == result.changing:
            untouched = result.exact == result.changing and all_pass("count_at", *places)
            if untouched or all_pass("follow", *places, result.change_ids):
                return result.changing
        raise psycopg.errors.RaiseException("a trigger on the table kept it from being stored")

    def _fits(self, rows: int, size: int) -> bool:
        return rows <= self._sizer.rows and size <= _BATCH_BYTES

    def _transaction(self, job: Job, tasks: Sequence[Task]) -> Outcome:
        outcome = Outcome()
        if self._stalls >= _MAX_STALLS:
            self.locked += tasks
            return outcome
        self._replicas.wait()
        began, ids = time.monotonic(), [task.id for task in tasks]
        held, busy = list[Write](), set[str]()
        with self.connection.transaction():
            begin = _SQL("begin", self.settings, installed_revision=self._revision)
            self.connection.execute(begin + database.EXACT_IDS)
            if not self.pace.dry_run:
                held = [Write(*row) for row in self.execute(_SQL, "lock", ids).fetchall()]
                ours = Counter(row.id for row in held)
                counts = self.execute(_SQL, "count_rows", ids).fetchall()
                busy = {row_id for row_id, rows in counts if rows > ours[row_id]}
            free = [task for task in tasks if task.id not in busy]
            job.work(free, [row for row in held if row.id not in busy], outcome)
        self.locked += [task for task in tasks if task.id in busy]
        if outcome.written:
            self._sizer.learn(sum(task.rows for task in free), time.monotonic() - began)
            self._stalls = 0
        return outcome

    def _give_up(self, job: Job, task: Task, error: psycopg.Error) -> Outcome:
        outcome = Outcome()
        if _is_rejection(error):
            # An error that comes with no rows too, such as a missing privilege, stops the run here.
            self._transaction(job, [])
            _reject(job, task, error, outcome)
        else:
            self.locked.append(task)
            self._stalls += 1
        return outcome

    def _count(self, outcome: Outcome) -> None:
        self.totals.written += outcome.written
        self.totals.failed += outcome.failed
        for reason, ids in outcome.skipped.items():
            self.totals.skipped[reason] += dict.fromkeys(ids)
        for note in outcome.notes:
            self.pace.tell(note)


def columns_of(rows: Sequence[Sequence[Any]], width: int) -> list[list[Any]]:
    return [[row[place] for row in rows] for place in range(width)]


def _reject(job: Job, task: Task, error: psycopg.Error, outcome: Outcome) -> None:
    outcome.failed += task.rows
    outcome.skipped["rejected"].append(task.id)
    reason = f"SQLSTATE {error.sqlstate}: {database.explain(error)}"
    outcome.notes.append(f"{job.failure.format(task.id)}, {reason}")


def _was_raised(error: psycopg.Error) -> bool:
    """A trigger can RAISE any SQLSTATE, so only the server's own errors are judged by class."""
    return error.diag.source_function in ("exec_stmt_raise", "exec_stmt_assert")


def _may_be_one_row(error: psycopg.Error) -> bool:
    return _was_raised(error) or not (error.sqlstate or "08").startswith(DATABASE_FAILURES)


def _is_rejection(error: psycopg.Error) -> bool:
    """Tell an error of some row from a failing server, and from a writer who was in the way."""
    return _was_raised(error) or (_may_be_one_row(error) and not isinstance(error, CONFLICTS))
