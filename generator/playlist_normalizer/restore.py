"""Undo a backfill from its journal. It calls none of our functions, so it outlives an uninstall."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import psycopg

from playlist_normalizer import database, render, status
from playlist_normalizer.backfill import BATCH_SIZE
from playlist_normalizer.config import Settings
from playlist_normalizer.database import DEFAULT_WAIT, Connection
from playlist_normalizer.errors import Finding

_PAUSES = (0.25, 0.5, 1, 2, 4)  # before each return to locked rows
_ROW_ERRORS = ("22", "23", "54", "P0")  # SQLSTATE classes that one row's value can cause


@dataclass
class Outcome:
    restored: int = 0  # journaled changes that were undone; the lists hold playlist ids
    edited: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    not_in_journal: list[str] = field(default_factory=list)


class _Change(NamedTuple):
    row_id: str
    change_id: int
    key: str
    twin_keys: list[str]


class _Row(NamedTuple):
    row_id: str
    part: int
    place: str
    key: str
    holds: list[int]  # the changes whose result it still has


def run(connection: Connection, settings: Settings, ids: Sequence[str] | None = None) -> Outcome:
    """Restore the chosen playlists, or all of them."""
    if not status.has_journal(connection, settings):
        raise Finding(f"Schema {settings.schema} has no journal, so there is nothing to restore.")
    restorer = _Restorer(connection, settings)
    restorer.execute("analyze")
    outcome = restorer.outcome
    for batch in restorer.pages() if ids is None else _batches(restorer.journaled(ids)):
        restorer.restore(batch)
    for pause in _PAUSES:
        waiting, outcome.locked = outcome.locked, []
        if waiting:
            time.sleep(pause)
        for batch in _batches(waiting):
            restorer.restore(batch)
    return outcome


def _batches(ids: list[str]) -> list[list[str]]:
    return [ids[start : start + BATCH_SIZE] for start in range(0, len(ids), BATCH_SIZE)]


def _pair(changes: list[_Change], rows: list[_Row]) -> Iterator[tuple[_Change, _Row]]:
    """Match one playlist's changes, newest first, with the rows that they were made to.

    A change belongs to the row with its key. A rename moves the key, so then it belongs to a row
    that holds its result, unless that row held the same value before the backfill came.
    """
    keys = {row.key for row in rows}
    free = list(rows)
    for change in sorted(changes, key=lambda change: change.key not in keys):
        for row in free:
            ours = row.key == change.key if change.key in keys else row.key not in change.twin_keys
            if ours and change.change_id in row.holds:
                free.remove(row)
                yield change, row
                break


class _Restorer:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.connection, self.settings, self.outcome = connection, settings, Outcome()
        [(self.row_key,)] = connection.execute(render.render("queries/row_key.sql", settings))

    def execute(self, name: str, *arguments: object) -> psycopg.Cursor:
        query = render.statement(f"restore/{name}", self.settings, row_key=self.row_key)
        return self.connection.execute(query, arguments or None)

    def pages(self) -> Iterator[list[str]]:
        last = None
        while page := [row_id for (row_id,) in self.execute("page", last, BATCH_SIZE)]:
            last = page[-1]
            yield page

    def journaled(self, ids: Sequence[str]) -> list[str]:
        known = {row[0] for row in self.execute("changes", list(ids))}
        self.outcome.not_in_journal = sorted(set(ids) - known)
        return sorted(known)

    def restore(self, ids: list[str]) -> None:
        try:
            while ids:  # a row that was repaired twice takes two turns
                turn = partial(self._turn, ids)
                ids = database.patiently(self.connection, self.settings, DEFAULT_WAIT, turn)
        except psycopg.Error as error:
            if not (error.sqlstate or "").startswith(_ROW_ERRORS):
                raise
            if len(ids) == 1:
                self.outcome.rejected += ids
            else:
                self.restore(ids[: len(ids) // 2])
                self.restore(ids[len(ids) // 2 :])

    def _turn(self, ids: list[str]) -> list[str]:
        """Undo at most one change in each row, and give the ids that need another turn."""
        rows: dict[str, list[_Row]] = defaultdict(list)
        changes: dict[str, list[_Change]] = defaultdict(list)
        with self.connection.transaction():
            self.execute("begin")
            held = set(self.execute("lock", ids))
            for values in self.execute("rows", ids):
                rows[values[0]].append(_Row(*values))
            for values in self.execute("changes", ids):
                changes[values[0]].append(_Change(*values))
            busy = {i for i in changes if any((r.part, r.place) not in held for r in rows[i])}
            pairs = [
                (row_id, change.change_id, row.part, row.place)
                for row_id in changes.keys() - busy
                for change, row in _pair(changes[row_id], rows[row_id])
            ]
            columns = map(list, zip(*pairs, strict=True))
            undone = set(self.execute("undo", *columns)) if pairs else set()

        self.outcome.restored += len(undone)
        touched = {row_id for row_id, _ in undone}
        for row_id in sorted(changes.keys() - touched):
            if row_id in busy:
                self.outcome.locked.append(row_id)
            else:
                (self.outcome.edited if rows[row_id] else self.outcome.deleted).append(row_id)
        return [i for i in touched if any((i, c.change_id) not in undone for c in changes[i])]
