"""The command that undoes a run of `backfill` or `mend --apply`."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial

import psycopg

from playlist_normalizer import database
from playlist_normalizer.cli.output import complain
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, journal
from playlist_normalizer.hints import Hints

_NO_END = "This run could not learn when it ended, so that command also covers later runs."


class Undo:
    """Make this before the run. Both its ends are by the server's clock, as the journal is."""

    def __init__(
        self, connection: Connection, settings: Settings, hints: Hints, dsn: str | None
    ) -> None:
        self._connection, self._settings, self._hints = connection, settings, hints
        self._reopen = partial(database.connect, dsn or os.environ.get("DATABASE_URL", ""))
        self._since = self._now(connection)
        self._until: datetime | None = None

    @property
    def command(self) -> str:
        until = ["--until", self._until.isoformat()] if self._until else []
        since = "--since", self._since.isoformat()
        return self._hints.command("restore", *since, *until)

    def lines(self, heading: str = "To undo this run:") -> list[str]:
        return [heading, f"  {self.command}", *[_NO_END] * (self._until is None)]

    def for_json(self) -> str:
        if self._until is None:
            complain(f"warning: {_NO_END}")
        return self.command

    @contextmanager
    def around_run(self, *, dry_run: bool) -> Iterator[None]:
        """If the run ends early, print its undo, unless the journal shows no change by it."""

        def tell() -> None:
            if dry_run:
                return
            # The run's own connection may be lost, or in the middle of a statement.
            with suppress(psycopg.Error, KeyboardInterrupt), self._reopen() as other:
                self._until = self._now(other)
            for line in self.lines("To undo the batches that this run has committed:"):
                complain(line)

        def tell_and_end(number: int, _frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            tell()
            os.kill(os.getpid(), number)

        endings = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
        fatal = [number for number in endings if signal.getsignal(number) == signal.SIG_DFL]
        for number in fatal:
            signal.signal(number, tell_and_end)
        try:
            yield
            with suppress(psycopg.Error):
                self._until = self._now(self._connection)
        except KeyboardInterrupt:
            tell()
            raise
        except Exception:
            if self._may_have_changed_rows():
                tell()
            raise
        finally:
            for number in fatal:
                signal.signal(number, signal.SIG_DFL)

    def _now(self, connection: Connection) -> datetime:
        return journal.moment(connection, self._settings, timedelta())

    def _may_have_changed_rows(self) -> bool:
        place = self._connection, self._settings
        try:
            return journal.describe(*place).exists and journal.has_changed(*place, self._since)
        except psycopg.Error:
            return True
