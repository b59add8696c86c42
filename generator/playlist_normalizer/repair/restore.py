"""Undo a backfill or a mend from the journal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, journal
from playlist_normalizer.errors import Finding
from playlist_normalizer.generate import render
from playlist_normalizer.repair import pairing
from playlist_normalizer.repair.engine import Engine, Job, Outcome, Task, Write, columns_of
from playlist_normalizer.repair.pacing import Pace

_SQL = render.statements("repair/restore.sql")


def run(
    connection: Connection,
    settings: Settings,
    pace: Pace | None = None,
    *,
    ids: Sequence[str] = (),
    since: datetime | None = None,
) -> Iterator[Outcome]:
    """Restore the chosen playlists, or all of them. `written` counts the changes undone."""
    if not journal.exists(connection, settings):
        raise Finding(f"Schema {settings.schema} has no journal, so there is nothing to restore.")
    restorer = _Restorer(Engine(connection, settings, pace or Pace()), since)
    if not restorer.engine.pace.dry_run:
        restorer.execute("analyze")
    found = {typed: restorer.spellings(typed) for typed in ids}
    chosen = sorted({row_id for spellings in found.values() for row_id in spellings})
    tasks = restorer.chosen(chosen) if ids else restorer.everything()
    unknown = sorted(typed for typed in found if not found[typed])
    for totals in restorer.engine.run(restorer, tasks):
        totals.skipped["not_in_journal"] = unknown
        yield totals


class _Restorer(Job):
    journaled = False

    def __init__(self, engine: Engine, since: datetime | None) -> None:
        self.engine, self.since = engine, since
        self.connection, self.settings = engine.connection, engine.settings
        self.execute = partial(engine.execute, _SQL)
        self.becomes = _SQL("becomes", self.settings).strip()

    def spellings(self, typed: str) -> list[str]:
        table = self.engine.table
        row_id = table.read_id(typed, self.settings)
        return (
            []
            if row_id is None
            else journal.spellings(self.connection, self.settings, table, row_id)
        )

    def chosen(self, ids: list[str]) -> list[Task]:
        return [Task(*row) for row in self.execute("page", ids, None, chosen=True) if row[1]]

    def everything(self) -> Iterator[Task]:
        last = None
        while page := self.execute("page", last, self.since, chosen=False).fetchall():
            last = page[-1][0]
            yield from (Task(row_id, size) for row_id, size in page if size)

    def work(self, tasks: Sequence[Task], held: list[Write], outcome: Outcome) -> None:
        undone: dict[Write, list[pairing.Change]] = {}
        needless, kept = [], set[int]()
        for row_id, (changes, rows) in self._read([task.id for task in tasks]).items():
            if reason := pairing.undo(changes, rows):
                outcome.skipped[reason].append(row_id)
            for row in rows:
                if row.undone:
                    oldest = str(row.undone[-1].change_id)
                    undone[Write(row_id, row.part, row.address, oldest)] = row.undone
                if copies := pairing.copies(row, rows):
                    kept |= {change.change_id for change in row.settled}
                    outcome.skipped["copied"].append(row_id)
                    outcome.notes += [
                        f"playlist {row_id}: left the live row with key {key}, a copy of the repair"
                        for key in dict.fromkeys(copy.key for copy in copies)
                    ]
                elif row.needless:
                    outcome.skipped["already"].append(row_id)
                    needless += [(row_id, change.change_id) for change in row.needless]
        writes = list(undone)
        if not self.engine.pace.dry_run:
            writes = self.engine.write(self, writes, outcome)
            done = [(write.id, change.change_id) for write in writes for change in undone[write]]
            self.execute("forget", *columns_of([c for c in done + needless if c[1] not in kept], 2))
        outcome.written = sum(len(undone[write]) for write in writes)

    def _read(
        self, ids: list[str]
    ) -> dict[str, tuple[list[pairing.Change], list[pairing.RowState]]]:
        playlists: dict[str, tuple[list[pairing.Change], list[pairing.RowState]]]
        playlists = defaultdict(lambda: ([], []))
        found = self.execute("values", ids, self.since).fetchall()
        old = {change_id: value for _, kind, _, _, change_id, *_, value in found if kind == "old"}
        for row_id, kind, part, address, change_id, key, twins, is_current, value in found:
            changes, rows = playlists[row_id]
            if kind == "row":
                rows.append(pairing.RowState(part, address, key, value, is_current))
            elif kind == "new":
                changes.append(pairing.Change(change_id, key, twins, old[change_id], value))
        return playlists
