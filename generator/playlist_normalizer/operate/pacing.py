"""How fast a repair may go: the size of its batches, and the pauses between them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.generate import render

BATCH_SIZE = 500
_BATCH_SECONDS = 0.1
_FIRST_BATCH = 5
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


class BatchSizer:
    """Learns how many rows take about a tenth of a second, on top of a batch's fixed cost."""

    def __init__(self, limit: int) -> None:
        self.limit, self.rows = limit, min(_FIRST_BATCH, limit)
        self._for_one: float | None = None  # the least that one row has taken, or more rows since

    def learn(self, rows: int, seconds: float) -> None:
        if rows == 1 or self._for_one is not None:
            self._for_one = min(seconds, self._for_one or seconds)
        fitting = rows * _BATCH_SECONDS / seconds
        if self._for_one is None:
            if fitting < 2 * _FIRST_BATCH:  # slow rows, or a fixed cost? One row alone tells.
                fitting = 1
        elif self._for_one > _BATCH_SECONDS / 2:
            allowed = max(_BATCH_SECONDS, self._for_one / 4)  # a large cost also varies more
            extra = max(seconds - self._for_one, 1e-6)
            fitting = 2 if rows == 1 else (rows - 1) * allowed / extra
        self.rows = int(max(1, min(self.limit, self.rows * 4, fitting)))
