"""How fast a repair may go: the size of its batches, and the pauses between them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.generate import render

BATCH_SIZE = 500
_POLL_SECONDS = 0.2


@dataclass
class Pace:
    batch_size: int = BATCH_SIZE
    delay: float = 0  # after each batch that wrote
    max_lag: float | None = None
    dry_run: bool = False
    tell: Callable[[str], None] = lambda _: None
    _told: set[str] = field(default_factory=set)

    def wait_for_replicas(self, connection: Connection, settings: Settings) -> None:
        if self.max_lag is None:
            return
        query = render.render("operate/pacing.sql", settings)
        for poll in count():
            [(lag, replicas, hidden)] = connection.execute(query)
            if hidden:
                self._tell_once("this role cannot see the replicas' lag: grant it pg_monitor")
            elif not replicas:
                self._tell_once("no replica is connected, so there is no lag to see")
            if lag <= self.max_lag or self.dry_run:
                return
            if poll % 50 == 1:  # the first poll can catch a replica that was only idle
                self.tell(f"waiting: a replica lags by {lag:.1f} s")
            time.sleep(_POLL_SECONDS)

    def _tell_once(self, reason: str) -> None:
        if reason not in self._told:
            self._told.add(reason)
            self.tell(f"warning: --max-lag pauses nothing while {reason}.")
