"""Carry out a plan that a person has approved."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NoReturn

import psycopg

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, junction
from playlist_normalizer.errors import BadInput
from playlist_normalizer.generate import render
from playlist_normalizer.hints import Hints
from playlist_normalizer.install import status
from playlist_normalizer.repair.engine import Engine, Job, JunctionUse, Outcome, Task, Write
from playlist_normalizer.repair.mend.plan_lines import PlanLine
from playlist_normalizer.repair.pacing import Pace
from playlist_normalizer.repair.runs import Run

_SQL = render.statements("repair/mend/apply.sql")
_LINES_AT_ONCE = 100
# How a row can stand to a line. The line takes the first of these that one of its rows has.
_STATES = ("due", "already", "stamped", "respelled", "edited")
# Why a line in one of these states is skipped, where that is not the state's own name.
_SKIP_REASONS = {"due": "junction_changed", "stamped": "already"}


def run(
    connection: Connection,
    settings: Settings,
    lines: Iterable[PlanLine],
    pace: Pace,
    hints: Hints,
    preview: Callable[[PlanLine], None],
    this_run: Run | None = None,
) -> Iterator[Outcome]:
    """Check all the `lines` of a plan, and only then write.

    In a dry run, `preview` gets each line that would change a row, once its batch has ended.
    """
    status.require_backfill(connection, settings, "A mend", hints)
    job, unread = _Mend(Engine(connection, settings, pace, this_run or Run())), iter(lines)
    with tempfile.TemporaryFile("w+") as checked:  # a plan can be as large as the table
        while some := list(islice(unread, _LINES_AT_ONCE)):
            list(database.bisect(some, job.check, database.is_odd_value, _refuse))
            checked.writelines(json.dumps(line) + "\n" for line in some)
        checked.seek(0)
        for totals in job.engine.run(job, map(_task, checked)):
            for line in job.previewed:
                preview(line)
            job.previewed.clear()
            yield totals


def _task(text: str) -> Task:
    line = PlanLine(*json.loads(text))
    return Task(line.id, len(text), detail=line)


def _refuse(line: PlanLine, error: psycopg.Error) -> NoReturn:
    raise BadInput(f"line {line.number}: {database.explain(error)}")


class _Mend(Job):
    template = "repair/mend/batch.sql"

    def __init__(self, engine: Engine) -> None:
        self.engine, self.fetch = engine, partial(engine.fetch, _SQL)
        self.place = engine.connection, engine.settings, engine.table
        self.junctions: dict[str, junction.Junction] = {}
        self.previewed: list[PlanLine] = []

    def check(self, lines: Sequence[PlanLine]) -> None:
        self.engine.read(lambda: self.fetch("check", *_columns(lines)))
        for line in lines:
            if line.junction is not None and line.junction not in self.junctions:
                self.junctions[line.junction] = junction.describe(*self.place, line.junction)

    def prepare(self, tasks: Sequence[Task], outcome: Outcome) -> list[Write]:
        lines: list[PlanLine] = [task.detail for task in tasks]
        found, stale = self.engine.read(
            lambda: (self.fetch("rows", *_columns(lines)), self._stale(lines))
        )
        rows = defaultdict(list)
        for number, part, address, shares_id, state in found:
            rows[number].append((state, (part, address) if shares_id else None))
        writes = []
        for number, (task, line) in enumerate(zip(tasks, lines, strict=True)):
            states = {state for state, _ in rows[number]}
            state = next((state for state in _STATES if state in states), "deleted")
            is_stale = line.number in stale
            only_junction_is_due = state == "already" and line.flags and not is_stale
            if not only_junction_is_due and (state != "due" or is_stale):
                outcome.skipped[_SKIP_REASONS.get(state, state)].append(line.id)
                continue
            fields = {"before": line.after if only_junction_is_due else line.before}
            fields |= {"after": line.after, **_junction_fields(line)}
            use = None
            if line.junction is not None:
                use = JunctionUse(self.junctions[line.junction], bool(line.flags))
            places = [place for its_state, place in rows[number] if its_state == state]
            writes += [Write(task, place, fields, junction=use) for place in places]
            self.previewed += [line] * self.engine.pace.dry_run
        return writes

    def _stale(self, lines: list[PlanLine]) -> set[int]:
        """An owner's edit can change the junction and leave the list's bytes as they were."""
        stale = set()
        for name, described in self.junctions.items():
            resting = [line for line in lines if line.junction == name]
            now = junction.rows_of(*self.place, described, [line.id for line in resting])
            stale |= {line.number for line in resting if now[line.id] != line.links}
        return stale


def _junction_fields(line: PlanLine) -> dict[str, Any]:
    if line.junction is None:
        return {}
    fields = {"links": line.links, "flags": line.flags or None}
    if not line.is_recovery:
        return fields
    edits = line.edits and line.edits | {"tracks": line.tracks}
    return fields | {
        "evidence": {"junction": line.junction, "rows_before": line.links, "edits": edits}
    }


def _columns(lines: Sequence[PlanLine]) -> list[list[str]]:
    return [[getattr(line, key) for line in lines] for key in ("id", "before", "after")]
