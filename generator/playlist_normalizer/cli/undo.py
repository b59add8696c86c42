"""The command that undoes a run of `backfill` or `mend --apply`."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

import psycopg

from playlist_normalizer.cli.output import complain
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, dsn_text, journal
from playlist_normalizer.hints import Hints


class Undo(NamedTuple):
    since: datetime
    command: str


def undo_from_now(
    connection: Connection, settings: Settings, hints: Hints, dsn: str | None
) -> Undo:
    now = journal.moment(connection, settings, timedelta())
    where = ["--dsn", dsn_text.without_password(dsn)] if dsn else []
    return Undo(now, hints.command("restore", "--since", now.isoformat(), *where))


@contextmanager
def undo_on_failure(
    connection: Connection, settings: Settings, undo: Undo, *, dry_run: bool
) -> Iterator[None]:
    """If the run ends early, print its undo, unless the journal shows that it changed nothing."""

    def tell() -> None:
        if not dry_run:
            complain("To undo the batches that this run has committed:")
            complain(f"  {undo.command}")

    def tell_and_end(number: int, _frame: object) -> None:
        tell()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    endings = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
    fatal = [number for number in endings if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, tell_and_end)
    try:
        yield
    except KeyboardInterrupt:
        tell()
        raise
    except Exception:
        if _may_have_changed_rows(connection, settings, undo.since):
            tell()
        raise
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _may_have_changed_rows(connection: Connection, settings: Settings, since: datetime) -> bool:
    try:
        return journal.exists(connection, settings) and journal.has_changed(
            connection, settings, since
        )
    except psycopg.Error:
        return True
