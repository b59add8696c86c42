"""Whether the database's clock ran behind the block times. Accepted edits then look refused.

Anyone can write to the log, so this measures only the edit that the playlist's own row confirms by
its time and its list. That edit must be the first in the log, refused or not, to name some track or
to lack it. Forged rows can then hide a slow clock, but they cannot feign one.
"""

from collections.abc import Iterable, Iterator, Mapping

from playlist_normalizer.database.edit_log import Edit
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, SECOND

_MOST_BEHIND = 2 * 86400 * SECOND  # a row that looks earlier still is simply older than the log


class ClockCheck:
    def __init__(self, links: Mapping[int, Link], row_time: int | None) -> None:
        """`row_time` is the block time in the playlist's row, in seconds."""
        self._links, self._row_time = links, row_time
        self._first_named_at: dict[int, int] = {}
        self._behind: dict[int, int] = {}  # by the hash of an edit's tracks

    def behind(self, tracks: list[int]) -> int:
        """Give how slow the clock was when this list was stored, or 0 if that did no harm."""
        behind = self._behind.get(hash(tuple(tracks)), 0)
        return behind if behind > CLOCK_SKEW else 0

    def watch(self, edits: Iterable[Edit]) -> Iterator[Edit]:
        """Pass on all of a playlist's logged edits, and measure on the way."""
        began: int | None = None
        always_named: set[int] = set()
        for edit in edits:
            yield edit
            tracks = tuple(entry.track for entry in edit.entries)
            named = self._links.keys() & tracks
            added = named - self._first_named_at.keys()
            if began is None:
                began, always_named = edit.made_at, named
            elif edit.made_at // SECOND == self._row_time:
                written = [self._links[track].created for track in added]
                written += [self._links[track].updated for track in always_named - named]
                # A row from before the first logged edit may have been written before the log.
                if any(at >= began for at in written) or self._is_steady(edit, written[:1]):
                    latest = max(link.updated for link in self._links.values())
                    self._behind[hash(tracks)] = edit.made_at - latest
            if None in tracks:  # the indexer may have read an id that we cannot
                self._row_time = None
            always_named &= named
            self._first_named_at |= dict.fromkeys(added, edit.made_at)

    def _is_steady(self, edit: Edit, written: list[int]) -> bool:
        """Tell whether the edit looks like a loss, and an earlier one was written just as early."""
        if edit.entries and all(entry.time != 0 for entry in edit.entries):
            return False
        return any(
            (created := self._links[track].created) != at
            and abs((made_at - created) - (edit.made_at - at)) < SECOND
            for at in written
            if edit.made_at - at <= _MOST_BEHIND
            for track, made_at in self._first_named_at.items()
        )
