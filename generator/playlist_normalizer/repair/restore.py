"""Undo a backfill or a mend from the journal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, journal
from playlist_normalizer.errors import Finding
from playlist_normalizer.generate import render
from playlist_normalizer.repair import pairing
from playlist_normalizer.repair.engine import Engine, Job, Outcome, Task, Write
from playlist_normalizer.repair.pacing import Pace
from playlist_normalizer.repair.recoveries import JunctionUndo, RecoveryCheck

_SQL = render.statements("repair/restore.sql")


def run(
    connection: Connection,
    settings: Settings,
    pace: Pace | None = None,
    *,
    ids: Sequence[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[Outcome]:
    """Restore the chosen playlists, or all of them. `written` counts the changes undone."""
    if not journal.describe(connection, settings).exists:
        raise Finding(f"Schema {settings.schema} has no journal, so there is nothing to restore.")
    restorer = _Restorer(Engine(connection, settings, pace or Pace()), since, until)
    if not restorer.engine.pace.dry_run:
        connection.execute(_SQL("analyze", settings))
    found = {typed: restorer.spellings(typed) for typed in ids}
    chosen = sorted({row_id for spellings in found.values() for row_id in spellings})
    tasks = restorer.chosen(chosen) if ids else restorer.everything()
    restorer.engine.totals.skipped["not_in_journal"] = sorted(x for x in found if not found[x])
    yield from restorer.engine.run(restorer, tasks)
    restorer.report_vanished()


class _Value(NamedTuple):
    """What a row holds now, or the old or the new value of a change. `kind` says which."""

    row_id: str
    kind: str
    part: int
    address: str
    change_id: int
    key: str
    twins: list[str]
    evidence: dict[str, Any] | None
    is_current: bool
    value: int  # equal bytes have equal numbers


class _Restorer(Job):
    template = "repair/restore_batch.sql"

    def __init__(self, engine: Engine, since: datetime | None, until: datetime | None) -> None:
        self.engine, self.until = engine, until
        self.span = since or "-infinity", until or "infinity"
        # Changes can leave the journal before they are undone. A task's detail has the ids of its
        # changes that should still be there.
        self.never_listed, self.vanished = 0, set[int]()
        self.connection, self.settings = engine.connection, engine.settings
        self.has_evidence = journal.describe(self.connection, self.settings).has_evidence_column
        self.recoveries = RecoveryCheck(engine)

    def spellings(self, typed: str) -> list[str]:
        table = self.engine.table
        row_id = table.read_id(typed, self.settings)
        return (
            []
            if row_id is None
            else journal.spellings(self.connection, self.settings, table, row_id)
        )

    def chosen(self, ids: list[str]) -> list[Task]:
        return self._page(ids, chosen=True)

    def everything(self) -> Iterator[Task]:
        [(self.never_listed, last_change)], last = self._query("count", *self.span), None
        while page := self._page(last, chosen=False):
            last, tasks = page[-1].id, [task for task in page if task.detail]
            self.never_listed -= sum(n <= (last_change or 0) for task in tasks for n in task.detail)
            yield from tasks

    def _page(self, ids: list[str] | str | None, *, chosen: bool) -> list[Task]:
        rows = self._query("page", ids, *self.span, chosen=chosen)
        return [Task(row_id, size, detail=set(changes)) for row_id, size, changes in rows]

    def stored(self, write: Write) -> None:
        write.task.detail.difference_update(write.fields["forget"])

    def report_vanished(self) -> None:
        if gone := max(0, self.never_listed) + len(self.vanished):
            self.engine.totals.failed += gone
            self.engine.pace.tell(
                f"{gone:,} change(s) left the journal during this run, before it could undo them."
                " Another restore has undone them, or someone deleted them."
            )

    def prepare(self, tasks: Sequence[Task], outcome: Outcome) -> list[Write]:
        ids, writes = [task.id for task in tasks], []
        playlists = self._changes_and_rows(ids)
        later = dict(self._query("later", ids, self.until)) if self.until else {}
        for task in tasks:
            changes, rows = playlists[task.id]
            self.vanished |= task.detail - {change.change_id for change in changes}
            if changes and task.id in later:
                outcome.skipped["changed_later"].append(task.id)
                outcome.changed_at[task.id] = later[task.id]
                continue
            if reason := pairing.assign(changes, rows) if changes else "not_in_journal":
                outcome.skipped[reason].append(task.id)
            sized = task._replace(rows=max(1, sum(bool(row.settled) for row in rows)))
            for row in rows:
                undo = self.recoveries.review(task.id, row)
                if undo.skip_reason:
                    outcome.skipped[undo.skip_reason].append(task.id)
                if row.settled:
                    writes.append(_write(sized, row, rows, undo, outcome))
        return writes

    def _query(self, block: str, *arguments: Any, **options: Any) -> list[Any]:
        return self.engine.read(lambda: self.engine.fetch(_SQL, block, *arguments, **options))

    def _changes_and_rows(
        self, ids: list[str]
    ) -> dict[str, tuple[list[pairing.Change], list[pairing.RowState]]]:
        playlists: dict[str, tuple[list[pairing.Change], list[pairing.RowState]]]
        playlists = defaultdict(lambda: ([], []))
        fetched = self._query("values", ids, *self.span, has_evidence=self.has_evidence)
        found = list(map(_Value._make, fetched))
        old = {each.change_id: each.value for each in found if each.kind == "old"}
        for each in found:
            changes, rows = playlists[each.row_id]
            if each.kind == "row":
                rows.append(
                    pairing.RowState(each.part, each.address, each.key, each.value, each.is_current)
                )
            elif each.kind == "new":
                values = old[each.change_id], each.value
                changes.append(
                    pairing.Change(each.change_id, each.key, each.twins, *values, each.evidence)
                )
        return playlists


def _write(
    task: Task,
    row: pairing.RowState,
    rows: list[pairing.RowState],
    undo: JunctionUndo,
    outcome: Outcome,
) -> Write:
    forget = [change.change_id for change in row.settled]
    if copies := pairing.copies(row, rows):
        forget = []  # so that the next restore names the copy again
        outcome.skipped["copied"].append(task.id)
        outcome.notes += [
            f"playlist {task.id}: left the live row with key {key}, which is a copy of the repair"
            for key in dict.fromkeys(copy.key for copy in copies)
        ]
    elif row.already_undone:
        outcome.skipped["already"].append(task.id)
    fields = {"row_key": row.key, "forget": forget, **undo.fields}
    if row.undone:
        fields |= {"newest": row.undone[0].change_id, "oldest": row.undone[-1].change_id}
    # A save by the owner moves the row, so a recovery is undone only where it was checked.
    by_address = len(rows) > 1 or not row.undone or undo.use
    place = (row.part, row.address) if by_address else None
    return Write(task, place, fields, len(row.undone), undo.use)
