"""Working out the outages from the writes that are known to have been stored hidden.

Before the install, an edit with the form of a loss shows that the list before it was hidden. After
the install anyone can make such an edit, so it can only widen an outage that something else shows.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost import comparison
from playlist_normalizer.diagnose.lost.accepted import AcceptedEdit
from playlist_normalizer.diagnose.lost.history import History
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, SECOND, Outage, is_within
from playlist_normalizer.diagnose.lost.removals import Removals
from playlist_normalizer.diagnose.lost.rules import Rule
from playlist_normalizer.diagnose.lost.visibility import APP_STAYS_OPEN, Visibility
from playlist_normalizer.diagnose.lost.write_times import WriteTimes

# A pause of so many usual gaps between hidden writes ends an outage, within these two bounds.
_PAUSE_IN_GAPS, _SHORTEST_PAUSE, _LONGEST_PAUSE = 20, 6 * 3600 * SECOND, 36 * 3600 * SECOND
_EDGE_IN_GAPS = 3  # the true end of an outage is seldom further from its last known write
_FEWEST_PLAYLISTS = 3  # a group with fewer is a stray, if there is a larger one
_PROVE_IT_HIDDEN = (Rule.ZEROS, Rule.APP_ADD, Rule.PARTLY_HIDDEN)


class HiddenWrite(NamedTuple):
    at: int
    playlist: int
    repaired_at: float = 0  # infinite if it is still hidden, and 0 if an edit overwrote it


class Overwritten(NamedTuple):
    """A list whose next edit looks like a loss."""

    at: int
    playlist: int
    edited_at: int
    # An emptied list is not, and nor is one that the junction does not confirm.
    is_likely_hidden: bool


class Backfill(NamedTuple):
    """One that left no row to repair."""

    started_at: int
    finished_at: int


def overwritten(
    playlist: int, history: History, links: Mapping[int, Link]
) -> Iterator[Overwritten]:
    timeline, edits, by_form_alone = history.timeline, history.timeline.edits, Visibility()
    removals = Removals(timeline, links, by_form_alone, WriteTimes(links.values()))
    mended = {track for repair in history.repairs for track in {*repair.after} - repair.before}
    dropped = {place for track, place in timeline.held_before_gap.items() if track in mended}
    for track, place in timeline.last_holder.items():
        rule = removals.confirmed(place, links[track])
        if track in mended or rule.brings_back or _is_doubtful(rule, *edits[place : place + 2]):
            dropped.add(place)
    added_a_row = {
        place
        for track, place in timeline.first_holder.items()
        if links[track].created >= edits[place].made_at - CLOCK_SKEW
    }
    for place in dropped:
        earlier, later = edits[place : place + 2]
        rule = comparison.compare(earlier, later, by_form_alone)
        if rule in _PROVE_IT_HIDDEN or _is_doubtful(rule, earlier, later):
            is_likely = rule in _PROVE_IT_HIDDEN and place in added_a_row
            yield Overwritten(earlier.made_at, playlist, later.made_at, is_likely)


def _is_doubtful(rule: Rule, earlier: AcceptedEdit, later: AcceptedEdit) -> bool:
    """The edit is a loss if the list was hidden, and a removal on purpose if it was not."""
    return rule is Rule.EMPTIED_NO_OUTAGE or (
        rule is Rule.ON_PURPOSE and comparison.drops_an_unknown_entry(earlier, later)
    )


class OutageEvidence:
    def __init__(
        self,
        stored: Iterable[HiddenWrite],
        lists: Iterable[Overwritten] = (),
        installed_at: float = inf,
        backfills: Sequence[Backfill] = (),
    ) -> None:
        """`stored` has the writes that a row or the journal shows to have been hidden."""
        self._lists, self._installed_at, self._backfills = sorted(lists), installed_at, backfills
        proven = (x for x in self._lists if x.is_likely_hidden and x.edited_at < installed_at)
        self._known = _each_once(stored, proven)

    def spans(self) -> list[Outage]:
        early = [write for write in self._known if write.at < self._installed_at]
        late = self._known[len(early) :]
        # After the install even one hidden write is no stray: the trigger would have repaired it.
        found = self._spans(early, _FEWEST_PLAYLISTS, self._installed_at - 1)
        merged: list[Outage] = []
        for span in sorted(found + self._spans(late, 1, inf)):
            if merged and span.start <= merged[-1].end:
                merged[-1] = Outage(merged[-1].start, max(merged[-1].end, span.end))
            else:
                merged.append(span)
        return merged

    def writes(self, spans: Sequence[Outage]) -> list[HiddenWrite]:
        """Give the writes that are known to have been hidden, if these were the outages."""
        likely = (x for x in self._lists if x.is_likely_hidden and is_within(x.at, spans))
        return _each_once(self._known, likely)

    def repaired_at(self, span: Outage) -> float:
        """Give the time by which all the lists of this outage had been made readable."""
        first, last = (bisect_left(self._known, (at,)) for at in (span.start, span.end + 1))
        latest = max((write.repaired_at for write in self._known[first:last]), default=0)
        if latest >= span.end:
            return latest
        # The journal has none of them. A backfill shows when none was left, and so may the install.
        done = [finished for started, finished in self._backfills if started >= span.end]
        return min(done, default=self._installed_at if span.end < self._installed_at else inf)

    def _spans(self, writes: list[HiddenWrite], fewest: int, ends_by: float) -> list[Outage]:
        pause = _pause(writes)
        groups = [self._widened(group, pause, ends_by) for group in _groups(writes, pause)]
        sizes = [len({write.playlist for write in group}) for group in groups]
        fewest = min(fewest, max(sizes, default=0))
        return [
            self._with_edges(group, ends_by)
            for group, size in zip(groups, sizes, strict=True)
            if size >= fewest
        ]

    def _widened(self, group: list[HiddenWrite], pause: int, ends_by: float) -> list[HiddenWrite]:
        """Add the lists next to the group that were overwritten while its own were hidden."""
        span = Outage(group[0].at, group[-1].at)
        repaired_at = self.repaired_at(span)
        likely = (
            each
            for each in self._lists
            if each.is_likely_hidden
            and each.at <= ends_by
            and span.start - pause <= each.edited_at <= repaired_at
        )
        joined = _groups(_each_once(group, likely), pause)
        return next(each for each in joined if each[-1].at >= span.end)

    def _with_edges(self, group: list[HiddenWrite], ends_by: float) -> Outage:
        """A span also takes in each overwritten or emptied list just past its edges."""
        start, end = group[0].at, group[-1].at
        edge = min(_EDGE_IN_GAPS * (end - start) // len(group), _SHORTEST_PAUSE // 2)
        limits = start - edge, min(end + edge, ends_by) + 1
        first, last = (bisect_left(self._lists, (at,)) for at in limits)
        until = self.repaired_at(Outage(start, end)) + APP_STAYS_OPEN  # later edits show nothing
        near = [each.at for each in self._lists[first:last] if each.edited_at <= until]
        return Outage(min([start, *near]), max([end, *near]))


def _each_once(writes: Iterable[HiddenWrite], lists: Iterable[Overwritten]) -> list[HiddenWrite]:
    """Of two records of one write, that with the later repair is kept."""
    every = sorted([*writes, *(HiddenWrite(each.at, each.playlist) for each in lists)])
    return list({(write.at, write.playlist): write for write in every}.values())


def _pause(writes: Sequence[HiddenWrite]) -> int:
    if not writes:
        return _SHORTEST_PAUSE
    ends = len(writes) // 10  # strays lie at the ends, and would lengthen the usual gap
    usual_gap = (writes[-1 - ends].at - writes[ends].at) // max(1, len(writes) - 2 * ends - 1)
    return min(max(_PAUSE_IN_GAPS * usual_gap, _SHORTEST_PAUSE), _LONGEST_PAUSE)


def _groups(writes: Sequence[HiddenWrite], pause: int) -> list[list[HiddenWrite]]:
    groups: list[list[HiddenWrite]] = []
    for write in writes:
        if not groups or write.at - groups[-1][-1].at > pause:
            groups.append([])
        groups[-1].append(write)
    return groups
