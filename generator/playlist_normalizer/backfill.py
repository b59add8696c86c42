"""Drive the installed backfill. Its logic is in SQL, where `CALL backfill()` takes the same steps.

Taking the steps from here keeps each statement short, so a statement_timeout or a pooler is no bar.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from psycopg.types.json import Jsonb

from playlist_normalizer import database, render, status
from playlist_normalizer.config import Settings
from playlist_normalizer.database import DEFAULT_WAIT, Connection
from playlist_normalizer.errors import Finding

BATCH_SIZE = 500


@dataclass(frozen=True)
class Progress:
    scanned: int
    repaired: int  # in a dry run: would be
    locked: int
    failed: int


def estimate_rows(connection: Connection, settings: Settings) -> int:
    [(rows,)] = connection.execute(render.statement("backfill/estimate", settings))
    return int(rows)


def run(
    connection: Connection,
    settings: Settings,
    *,
    batch_size: int = BATCH_SIZE,
    delay: float = 0,
    dry_run: bool = False,
    force: bool = False,
) -> Iterator[Progress]:
    """Give the totals after each committed batch; there is at least one."""
    for fault in status.inspect(connection, settings).faults:
        if fault.state != "disabled":
            raise Finding(
                f"The backfill needs a current install, but {fault.detail}: {fault.remedy}."
            )

    def call(step: str, *arguments: Any) -> Any:
        def attempt() -> Any:
            with connection.transaction():
                [(progress,)] = connection.execute(render.statement(step, settings), arguments)
                return progress

        return database.patiently(connection, settings, DEFAULT_WAIT, attempt)

    state = call("backfill/start", batch_size, force)
    while True:
        state = call("backfill/step", Jsonb(state), delay, dry_run)
        yield Progress(state["scanned"], state["repaired"], state["locked"], state["failed"])
        if state["done"]:
            return
        time.sleep(state["pause"])
