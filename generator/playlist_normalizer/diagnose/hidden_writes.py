"""Gather the writes that are known to have been stored hidden.

Such a list is still hidden, or the journal has it, or the next edit shows that its owner could not
see it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from math import inf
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
from playlist_normalizer.diagnose.lost.outages import HiddenWrite, Overwritten
from playlist_normalizer.diagnose.sent_lists import SentLists
from playlist_normalizer.generate import quoting, render
from playlist_normalizer.numbers import LAST_SECOND

_HISTORIES_AT_ONCE = 200
_ONE_SITTING = 3600 * SECOND  # equal lists that were sent so close together count as one write


class HiddenWrites(NamedTuple):
    writes: Sequence[HiddenWrite] = ()  # in order
    outages: Sequence[Outage] = ()

    @property
    def by_day(self) -> dict[str, int]:
        return Counter(str(as_time(write.at).date()) for write in self.writes)

    def count_within(self, spans: Sequence[Outage]) -> int:
        return sum(is_within(write.at, spans) for write in self.writes)


def stored(
    connection: Connection,
    settings: Settings,
    described: table.Table,
    time_column: str | None,
    sent: SentLists,
) -> Iterator[HiddenWrite | None]:
    """Give the write of each list that is hidden, or that was so until a repair. It is None if
    nothing shows its time."""
    options = {
        "time_column": time_column and quoting.name(time_column),
        "has_journal": journal.describe(connection, settings).is_readable,
    }

    read_track = edit_text.EntryReader(settings).track

    def read(page: paging.Page) -> list[Any]:
        query = render.render("diagnose/hidden_writes.sql", settings, **page.slots, **options)
        return connection.execute(query, page.arguments).fetchall()

    for rows in paging.walk(connection, settings, described, read):
        for playlist, row_time, repaired_at, digest, ids in rows:
            if all(read_track(text.decode(errors="replace")) is None for text in ids):
                continue  # the trigger would have stored it so too
            at = _written_at(sent.times_of(playlist, digest), row_time, repaired_at)
            until = inf if repaired_at is None else repaired_at
            yield None if at is None else HiddenWrite(at, playlist, until)


def overwritten(
    connection: Connection,
    settings: Settings,
    described: table.Table,
    junction_name: str,
    log: EditLog,
    suspects: Iterable[int],
) -> Iterator[Overwritten]:
    """Give the lists of these playlists whose next edit looks like a loss."""
    links = junction.describe(connection, settings, described, junction_name)
    reader = history.HistoryReader(connection, settings, log)

    def read(some: list[int]) -> list[Overwritten]:
        rows = junction.rows_of(connection, settings, described, links, [*map(str, some)])
        known = {int(x): history.Stored([Link(*row) for row in rows[x]], None) for x in rows}
        return [
            found
            for playlist, its_history in zip(known, reader.read(known), strict=True)
            if not its_history.timeline.is_too_long
            for found in outages.overwritten(
                playlist, its_history, {link.track: link for link in known[playlist].links}
            )
        ]

    playlists = sorted(filter(described.can_hold, suspects))
    for start in range(0, len(playlists), _HISTORIES_AT_ONCE):
        some = playlists[start : start + _HISTORIES_AT_ONCE]
        yield from standby.read(connection, partial(read, some))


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
