"""When a playlist's owner could see its list."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from playlist_normalizer.diagnose.lost.accepted import AcceptedEdit
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, SECOND, Outage, is_within

APP_STAYS_OPEN = 30 * 86400 * SECOND  # for so long after a repair, an app may send an older list


class Sight(StrEnum):
    """How a list looked to its owner when they next edited it."""

    HIDDEN = auto()
    REPAIRED = auto()  # we had made it readable, but an app may have been open since before that
    READABLE = auto()
    UNKNOWN = auto()


class Backfill(NamedTuple):
    """One that left no row to repair. Its record outlasts the journal's clean-up."""

    started_at: int
    finished_at: int


class Visibility(NamedTuple):
    outages: Sequence[Outage] = ()
    backfills: Sequence[Backfill] = ()
    repairs: Sequence[tuple[int, int]] = ()  # when each was made, and how many tracks it left

    def is_in_outage(self, edit: AcceptedEdit) -> bool:
        return is_within(edit.made_at, self.outages)

    def sight(self, earlier: AcceptedEdit, later: AcceptedEdit) -> Sight:
        start, end = earlier.made_at - CLOCK_SKEW, later.made_at
        if times := [at for at, _ in self.repairs if start <= at <= end]:
            return Sight.READABLE if end - min(times) > APP_STAYS_OPEN else Sight.REPAIRED
        return Sight.HIDDEN if self.is_in_outage(earlier) else Sight.UNKNOWN

    def saw_what_it_emptied(self, earlier: AcceptedEdit, emptying: AcceptedEdit) -> bool:
        """We had made the list readable, and an app that was open is not the likely cause."""
        start, end = earlier.made_at - CLOCK_SKEW, emptying.made_at
        repairs = [(at, tracks) for at, tracks in self.repairs if start <= at <= end]
        times = [at for at, _ in repairs]
        times += [done for began, done in self.backfills if start <= began and done <= end]
        tracks = repairs[-1][1] if repairs else len(earlier.tracks)
        return bool(times) and (tracks <= 1 or end - min(times) > APP_STAYS_OPEN)
