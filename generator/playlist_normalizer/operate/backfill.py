"""Drive the installed backfill. Its logic is in SQL, where `CALL backfill()` takes the same steps.

Taking the steps from here keeps each statement short, so a statement_timeout or a pooler is no bar.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from psycopg.types.json import Jsonb

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.errors import Finding
from playlist_normalizer.generate import render
from playlist_normalizer.hints import NO_CONFIG, Hints
from playlist_normalizer.operate import salt, status
from playlist_normalizer.operate.locks import DEFAULT_WAIT, retry_on_lock
from playlist_normalizer.operate.pacing import Pace

_SQL = render.statements("operate/backfill.sql")


@dataclass(frozen=True)
class Progress:
    scanned: int
    repaired: int  # in a dry run: would be
    locked: int
    failed: int


def run(
    connection: Connection,
    settings: Settings,
    pace: Pace | None = None,
    *,
    force: bool = False,
    hints: Hints = NO_CONFIG,
) -> Iterator[Progress]:
    """Give the totals after each committed batch; there is at least one."""
    pace = pace or Pace()
    status.require_backfill(connection, settings, "The backfill", hints)
    if not force and (doubt := salt.doubt(connection, settings)):
        raise Finding(f"Nothing was written, because {doubt.evidence}: {doubt.remedy}.")

    def call(step: str, *arguments: Any) -> Any:
        def attempt() -> Any:
            with connection.transaction():
                [(progress,)] = connection.execute(_SQL(step, settings), arguments)
                return progress

        return retry_on_lock(connection, settings, DEFAULT_WAIT, attempt)

    state = call("start", pace.batch_size, True)
    while True:
        pace.wait_for_replicas(connection, settings)
        state = call("step", Jsonb(state), pace.delay, pace.dry_run)
        if state["scanned"] or state["done"]:  # the salt check comes first
            yield Progress(state["scanned"], state["repaired"], state["locked"], state["failed"])
        if state["done"]:
            return
        time.sleep(state["pause"])
