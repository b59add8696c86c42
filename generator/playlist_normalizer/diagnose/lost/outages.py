"""Working out the outages from the writes that are known to have been stored hidden."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost import comparison
from playlist_normalizer.diagnose.lost.history import History
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, SECOND, Outage
from playlist_normalizer.diagnose.lost.removals import Removals
from playlist_normalizer.diagnose.lost.rules import Rule
from playlist_normalizer.diagnose.lost.write_times import WriteTimes

# A pause of so many usual gaps between hidden writes ends an outage, within these two bounds.
_PAUSE_IN_GAPS, _SHORTEST_PAUSE, _LONGEST_PAUSE = 20, 6 * 3600 * SECOND, 36 * 3600 * SECOND
_EDGE_IN_GAPS = 3  # the true end of an outage is seldom further from its last known write
_FEWEST_PLAYLISTS = 3  # a group with fewer is a stray, if there is a larger one
_PROVE_IT_HIDDEN = (Rule.ZEROS, Rule.APP_ADD, Rule.PARTLY_HIDDEN)


class HiddenWrite(NamedTuple):
    at: int
    playlist: int


def overwritten(history: History, links: Mapping[int, Link]) -> Iterator[tuple[int, bool]]:
    """Give the time of each list whose next edit looks like a loss, and whether that proves it was
    hidden. Emptying proves nothing, and nor does a list that the junction does not confirm, because
    anyone can write to the log. `history` must have no outage."""
    timeline, edits = history.timeline, history.timeline.edits
    removals = Removals(timeline, links, history.visibility, WriteTimes(links.values()))
    mended = {track for repair in history.repairs for track in {*repair.after} - repair.before}
    dropped = {place for track, place in timeline.held_before_gap.items() if track in mended}
    for track, place in timeline.last_holder.items():
        rule = removals.confirmed(place, links[track])
        if track in mended or rule.brings_back or rule is Rule.EMPTIED_NO_OUTAGE:
            dropped.add(place)
    added_a_row = {
        place
        for track, place in timeline.first_holder.items()
        if links[track].created >= edits[place].made_at - CLOCK_SKEW
    }
    for place in dropped:
        rule = comparison.compare(edits[place], edits[place + 1], history.visibility)
        if rule is Rule.EMPTIED_NO_OUTAGE or rule in _PROVE_IT_HIDDEN:
            yield edits[place].made_at, rule in _PROVE_IT_HIDDEN and place in added_a_row


def spans(writes: Sequence[HiddenWrite], doubtful_at: Iterable[int] = ()) -> list[Outage]:
    """`writes` are in order. A span also takes in each doubtful write at its edge."""
    groups = _groups(writes)
    sizes = [len({write.playlist for write in group}) for group in groups]
    fewest, doubtful = min(_FEWEST_PLAYLISTS, max(sizes, default=0)), sorted(doubtful_at)
    found = []
    for group, size in zip(groups, sizes, strict=True):
        if size >= fewest:
            start, end = group[0].at, group[-1].at
            edge = min(_EDGE_IN_GAPS * (end - start) // len(group), _SHORTEST_PAUSE // 2)
            near = doubtful[
                bisect_left(doubtful, start - edge) : bisect_left(doubtful, end + edge + 1)
            ]
            found.append(Outage(min([start, *near]), max([end, *near])))
    return found


def _groups(writes: Sequence[HiddenWrite]) -> list[list[HiddenWrite]]:
    if not writes:
        return []
    ends = len(writes) // 10  # strays lie at the ends, and would lengthen the usual gap
    usual_gap = (writes[-1 - ends].at - writes[ends].at) // max(1, len(writes) - 2 * ends - 1)
    pause = min(max(_PAUSE_IN_GAPS * usual_gap, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    groups: list[list[HiddenWrite]] = []
    for write in writes:
        if not groups or write.at - groups[-1][-1].at > pause:
            groups.append([])
        groups[-1].append(write)
    return groups
