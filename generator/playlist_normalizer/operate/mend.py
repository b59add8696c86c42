"""Carry out a plan that a person has approved."""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NoReturn

import psycopg

from playlist_normalizer import database, jsontext
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.errors import BadInput
from playlist_normalizer.generate import render
from playlist_normalizer.hints import Hints
from playlist_normalizer.operate import status
from playlist_normalizer.operate.pacing import Pace
from playlist_normalizer.operate.rewriter import Outcome, Rewriter, Task, columns_of
from playlist_normalizer.reference import normalize

_SQL = render.statements("operate/mend.sql")
_LINES_AT_ONCE = 100


def run(
    connection: Connection,
    settings: Settings,
    lines: Iterable[tuple[int, Any]],
    pace: Pace,
    hints: Hints,
) -> Iterator[Outcome]:
    """Check all the numbered `lines` of a plan, and only then write."""
    status.require_backfill(connection, settings, "A mend", hints)
    rewriter = Rewriter(connection, settings, pace)
    with tempfile.TemporaryFile("w+") as checked:  # a plan can be as large as the table
        numbered = _tasks(rewriter, lines)
        while some := list(islice(numbered, _LINES_AT_ONCE)):
            list(database.bisect(some, partial(_cast, rewriter), database.is_odd_value, _refuse))
            checked.writelines(json.dumps(task) + "\n" for _, task in some)
        checked.seek(0)
        tasks = (Task(*json.loads(line)) for line in checked)
        yield from rewriter.run(tasks, partial(_write, rewriter))


def _tasks(rewriter: Rewriter, lines: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Task]]:
    settings = rewriter.settings
    seen: dict[bytes, int] = {}
    for number, line in lines:
        if not isinstance(line, dict) or not {"id", "before", "after"} <= line.keys():
            raise BadInput(f"line {number}: a plan's line needs id, before and after.")
        if type(line["id"]) not in (str, int):
            raise BadInput(f"line {number}: id must be a string or a whole number.")
        if reason := jsontext.why_unstorable([line["id"], line["before"], line["after"]]):
            raise BadInput(f"line {number}: {reason}.")
        after, problems = normalize(line["after"], settings)
        if not after or any(index is None for index, _ in problems):
            raise BadInput(f"line {number}: after has no list of entries that can be read.")
        for index, code in problems[:1]:
            rewriter.pace.tell(f"line {number}: after still has {code} at entry {index}")
        row_id, texts = str(line["id"]), (jsontext.dumps(line["before"]), jsontext.dumps(after))
        first = seen.setdefault(
            hashlib.sha256(json.dumps([row_id, texts[0]]).encode()).digest(), number
        )
        if first != number:
            raise BadInput(f"line {number}: line {first} has the same id and before.")
        yield number, Task(row_id, sum(map(len, texts)), texts)


def _execute(rewriter: Rewriter, block: str, tasks: Sequence[Task]) -> psycopg.Cursor:
    columns = columns_of([(task.id, *task.values) for task in tasks], 3)
    return rewriter.execute(_SQL, block, *columns)


def _cast(rewriter: Rewriter, numbered: Sequence[tuple[int, Task]]) -> None:
    _execute(rewriter, "check", [task for _, task in numbered])


def _refuse(numbered: tuple[int, Task], error: psycopg.Error) -> NoReturn:
    raise BadInput(f"line {numbered[0]}: {database.explain(error)}")


def _write(rewriter: Rewriter, tasks: Sequence[Task]) -> Outcome:
    rows = defaultdict(list)
    for number, *row in _execute(rewriter, "rows", tasks):
        rows[number].append(row)
    outcome, writes = Outcome(), []
    for number, task in enumerate(tasks):
        ours = [
            (task.id, part, address, *task.values)
            for part, address, holds_before, holds_after in rows[number]
            if holds_before and not holds_after
        ]
        writes += ours
        if not rows[number]:
            outcome.skipped["deleted"].append(task.id)
        elif not ours:
            done = any(holds_after for *_, holds_after in rows[number])
            outcome.skipped["already" if done else "edited"].append(task.id)
    rewriter.write(_SQL("source", rewriter.settings), columns_of(writes, 5), journaled=True)
    outcome.written = len(writes)
    return outcome
