"""Carry out a plan that a person has approved."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NoReturn

import psycopg

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.errors import BadInput
from playlist_normalizer.generate import render
from playlist_normalizer.hints import Hints
from playlist_normalizer.operate import status
from playlist_normalizer.operate.pacing import Pace
from playlist_normalizer.operate.plan_lines import PlanLine
from playlist_normalizer.operate.rewriter import Outcome, Rewriter, Task, columns_of

_SQL = render.statements("operate/mend.sql")
_LINES_AT_ONCE = 100


def run(
    connection: Connection, settings: Settings, lines: Iterable[PlanLine], pace: Pace, hints: Hints
) -> Iterator[Outcome]:
    """Check all the `lines` of a plan, and only then write."""
    status.require_backfill(connection, settings, "A mend", hints)
    rewriter, unread = Rewriter(connection, settings, pace), iter(lines)
    with tempfile.TemporaryFile("w+") as checked:  # a plan can be as large as the table
        while some := list(islice(unread, _LINES_AT_ONCE)):
            cast = partial(_execute, rewriter, "check")
            list(database.bisect(some, cast, database.is_odd_value, _refuse))
            checked.writelines(json.dumps(line) + "\n" for line in some)
        checked.seek(0)
        yield from rewriter.run(map(_task, checked), partial(_write, rewriter))


def _task(text: str) -> Task:
    line = PlanLine(*json.loads(text))
    return Task(line.id, len(text), line)


def _execute(rewriter: Rewriter, block: str, lines: Sequence[PlanLine]) -> psycopg.Cursor:
    columns = columns_of([(line.id, line.before, line.after) for line in lines], 3)
    return rewriter.execute(_SQL, block, *columns)


def _refuse(line: PlanLine, error: psycopg.Error) -> NoReturn:
    raise BadInput(f"line {line.number}: {database.explain(error)}")


def _write(rewriter: Rewriter, tasks: Sequence[Task]) -> Outcome:
    lines: list[PlanLine] = [task.detail for task in tasks]
    rows = defaultdict(list)
    for number, *row in _execute(rewriter, "rows", lines):
        rows[number].append(row)
    outcome, writes = Outcome(), []
    for number, line in enumerate(lines):
        ours = [
            (line.id, part, address, line.before, line.after)
            for part, address, holds_before, holds_after in rows[number]
            if holds_before and not holds_after
        ]
        writes += ours
        if not rows[number]:
            outcome.skipped["deleted"].append(line.id)
        elif not ours:
            done = any(holds_after for *_, holds_after in rows[number])
            outcome.skipped["already" if done else "edited"].append(line.id)
    rewriter.write(_SQL("source", rewriter.settings), columns_of(writes, 5), journaled=True)
    outcome.written = len(writes)
    return outcome
