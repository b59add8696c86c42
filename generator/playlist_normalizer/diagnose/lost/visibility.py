"""When a playlist's owner could see its list."""

from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from math import inf
from types import MappingProxyType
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


class Milestones(NamedTuple):
    """When lists became readable. A time is infinite if that has not happened."""

    installed_at: float = inf
    repaired_at: Mapping[Outage, float] = MappingProxyType({})  # the last list of each outage


NO_MILESTONES = Milestones()


class Visibility(NamedTuple):
    outages: Sequence[Outage] = ()
    milestones: Milestones = NO_MILESTONES
    repairs: Sequence[tuple[int, int]] = ()  # when each was made, and how many tracks it left

    def is_in_outage(self, edit: AcceptedEdit) -> bool:
        return is_within(edit.made_at, self.outages)

    def sight(self, earlier: AcceptedEdit, moment: int) -> Sight:
        """Tell how the list that `earlier` wrote looked at this later moment."""
        written, in_outage = earlier.made_at, self.is_in_outage(earlier)
        if written >= self.milestones.installed_at and not in_outage:
            return Sight.READABLE
        own_repair = min((at for at, _ in self._repairs(earlier, moment)), default=inf)
        readable_since = min(own_repair, self._all_readable_at(written))
        if moment - readable_since > APP_STAYS_OPEN:
            return Sight.READABLE
        if in_outage:
            return Sight.HIDDEN if moment < readable_since else Sight.REPAIRED
        return Sight.UNKNOWN if own_repair == inf else Sight.REPAIRED

    def may_lose_at(self, moment: int) -> bool:
        """Tell whether an edit at this moment can have lost a track, whatever list it replaced."""
        installed_at, repaired_at = self.milestones
        first = min((outage.start for outage in self.outages), default=0)
        windows = [(first, installed_at), *((at, at) for at, _ in self.repairs)]
        windows += [(outage.start, repaired_at.get(outage, inf)) for outage in self.outages]
        return any(start <= moment <= end + APP_STAYS_OPEN for start, end in windows)

    def tracks_seen(self, earlier: AcceptedEdit, moment: int) -> int:
        """Give how many tracks the list had, once it was readable."""
        return [len(earlier.tracks), *(tracks for _, tracks in self._repairs(earlier, moment))][-1]

    def _repairs(self, earlier: AcceptedEdit, moment: int) -> list[tuple[int, int]]:
        return [x for x in self.repairs if earlier.made_at - CLOCK_SKEW <= x[0] <= moment]

    def _all_readable_at(self, written: int) -> float:
        """Give the time by which every list that was written then had become readable."""
        installed_at, repaired_at = self.milestones
        if its_own := [repaired_at.get(x, inf) for x in self.outages if is_within(written, [x])]:
            return max(its_own) if max(its_own) >= written else inf
        return max([installed_at, *(at for x, at in repaired_at.items() if x.start < installed_at)])
