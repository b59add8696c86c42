"""Gather the writes that are known to have been stored hidden.

Such a list is still hidden, or the journal has it, or the next edit shows that its owner could not
see it. On the way, this reads the edit log, and notes the playlists that may have lost tracks.
"""

import hashlib
import json
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from playlist_normalizer.config import Settings
from playlist_normalizer.database import (
    Connection,
    edit_text,
    journal,
    junction,
    paging,
    standby,
    table,
)
from playlist_normalizer.database.edit_log import EditLog
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose import history
from playlist_normalizer.diagnose.lost import outages
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, SECOND, Outage, as_time, is_within
from playlist_normalizer.diagnose.lost.outages import HiddenWrite
from playlist_normalizer.generate import quoting, render
from playlist_normalizer.numbers import LAST_SECOND
from playlist_normalizer.reference import zero_spellings

_HISTORIES_AT_ONCE = 200
_ONE_SITTING = 3600 * SECOND  # equal lists that were sent so close together count as one write


class HiddenWrites(NamedTuple):
    writes: Sequence[HiddenWrite] = ()  # in order
    outages: Sequence[Outage] = ()

    @property
    def by_day(self) -> dict[str, int]:
        return Counter(str(as_time(write.at).date()) for write in self.writes)

    def count_within(self, spans: Sequence[Outage]) -> int:
        return sum(is_within(at, spans) for at, _ in self.writes)


class LogSurvey:
    """What one reading of the log shows of every playlist."""

    def __init__(
        self, connection: Connection, settings: Settings, log: EditLog, show: Callable[[int], None]
    ) -> None:
        self._place, self._settings, self._log = (connection, settings), settings, log
        self._had_tracks, self._suspects, self._overwritten = set[int](), set[int](), set[int]()
        self._latest = 0  # the time of the newest edit so far
        self._keys, self._times = array("q"), array("q")  # of each list that was sent
        log.index(connection, self._visit, history.mended(connection, settings), show=show)

    def hidden_writes(
        self, described: table.Table, junction_name: str, time_column: str | None
    ) -> HiddenWrites:
        writes, doubtful_at = set(self._stored(described, time_column)), []
        links = junction.describe(*self._place, described, junction_name)
        reader = history.HistoryReader(*self._place, self._log, ())
        playlists = sorted(filter(described.can_hold, self._overwritten))
        for start in range(0, len(playlists), _HISTORIES_AT_ONCE):
            some = playlists[start : start + _HISTORIES_AT_ONCE]
            read = partial(self._proven, described, links, reader, some)
            for playlist, at, is_proven in standby.read(self._place[0], read):
                writes.add(HiddenWrite(at, playlist)) if is_proven else doubtful_at.append(at)
        in_order = sorted(writes)
        return HiddenWrites(in_order, outages.spans(in_order, doubtful_at))

    def _visit(self, playlist: int, made_at: int, entries: list[dict[str, Any]]) -> bool:
        """Tell quickly, without decoding an id, whether a logged edit can have lost a track."""
        settings = self._settings
        ids = [entry[key] for key in settings.track_keys for entry in entries if key in entry]
        may_be_a_loss = any(zero in ids for zero in zero_spellings(settings)) or all(
            edit_text.first_time(entry, settings.time_keys) == 0 for entry in entries
        )
        may_precede_a_loss = made_at < self._latest and playlist in self._suspects
        if may_precede_a_loss or (may_be_a_loss and playlist in self._had_tracks):
            self._overwritten.add(playlist)
        self._suspects.update([playlist] * may_be_a_loss)
        self._latest = max(self._latest, made_at)
        if ids:
            self._had_tracks.add(playlist)
            plain = [x for x in ids if type(x) is str] + [x for x in ids if type(x) is int]
            self._keys.append(hash((playlist, hashlib.sha256(json.dumps(plain).encode()).digest())))
            self._times.append(made_at)
        return may_be_a_loss

    def _proven(
        self,
        described: table.Table,
        links: junction.Junction,
        reader: history.HistoryReader,
        playlists: list[int],
    ) -> list[tuple[int, int, bool]]:
        rows = junction.rows_of(*self._place, described, links, [*map(str, playlists)])
        stored = {int(x): history.Stored([Link(*row) for row in rows[x]], None) for x in rows}
        return [
            (playlist, *found)
            for playlist, its_history in zip(stored, reader.read(stored), strict=True)
            if not its_history.timeline.is_too_long
            for found in outages.overwritten(
                its_history, {x.track: x for x in stored[playlist].links}
            )
        ]

    def _stored(self, described: table.Table, time_column: str | None) -> Iterator[HiddenWrite]:
        """Give the writes of the lists that are hidden, or that were so until a repair."""
        connection, settings = self._place
        options = {
            "time_column": time_column and quoting.name(time_column),
            "has_journal": journal.describe(*self._place).is_readable,
        }

        def read(page: paging.Page) -> list[Any]:
            query = render.render("diagnose/hidden_writes.sql", settings, **page.slots, **options)
            return connection.execute(query, page.arguments).fetchall()

        for rows in paging.walk(connection, settings, described, read):
            for playlist, row_time, repaired_at, digest in rows:
                sent = self._sent_at(hash((playlist, digest)))
                if (at := _written_at(sent, row_time, repaired_at)) is not None:
                    yield HiddenWrite(at, playlist)

    def _sent_at(self, key: int) -> list[int]:
        first, last = (
            find(self._order, key, key=self._keys.__getitem__)
            for find in (bisect_left, bisect_right)
        )
        return [self._times[place] for place in self._order[first:last]]

    @cached_property
    def _order(self) -> "array[int]":
        return array("q", sorted(range(len(self._keys)), key=self._keys.__getitem__))


def _written_at(sent: list[int], row_time: int | None, repaired_at: int | None) -> int | None:
    """`sent` has the times of the logged edits with the same ids. A forged one may be among them,
    and a rename may have moved the row's time, so a time counts only if nothing else fits."""
    sent = [at for at in sent if repaired_at is None or at <= repaired_at + CLOCK_SKEW]
    if confirmed := [at for at in sent if at // SECOND == row_time]:
        return max(confirmed)
    if sent:
        return min(sent) if max(sent) - min(sent) <= _ONE_SITTING else None
    if row_time is None or not 0 < row_time <= LAST_SECOND:
        return None
    return row_time * SECOND if repaired_at is None or row_time * SECOND <= repaired_at else None
