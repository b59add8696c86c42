"""What the edit log shows that a playlist lost. docs/recovery.md states these rules."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from playlist_normalizer.database.edit_text import LoggedEntry
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost import comparison
from playlist_normalizer.diagnose.lost.accepted import Timeline
from playlist_normalizer.diagnose.lost.moments import SECOND, Outage
from playlist_normalizer.diagnose.lost.removals import Removals
from playlist_normalizer.diagnose.lost.rules import Kind, Rule, least_sure
from playlist_normalizer.diagnose.lost.write_times import WriteTimes


class LostList(NamedTuple):
    """A list as it was before the edit that lost some of its tracks."""

    entries: list[LoggedEntry]  # the stamp of each is the time at which its owner added it
    lost: dict[int, Rule]  # only the tracks that can come back
    kept: set[int]  # the tracks that the edit left in their places


@dataclass
class LogVerdict:
    lists: list[LostList] = field(default_factory=list)  # oldest first
    # Each track that an edit dropped and no later edit holds. The stored list may have it back.
    tracks: dict[int, Rule] = field(default_factory=dict)
    hidden_at: list[int] = field(default_factory=list)  # when lists that proved hidden were written
    zeros_are_spare: bool = False  # the owner has added again every track that a zero replaced


def assess(
    timeline: Timeline,
    links: Mapping[int, Link],
    outages: Sequence[Outage],
    mended_at: Mapping[int, int],
) -> LogVerdict:
    """`mended_at` has, for each track that the journal shows a mend brought back, the time."""
    verdict, judge, edits = LogVerdict(), _Judge(timeline, links, outages), timeline.edits
    dropped_after = defaultdict(list)
    for track, place in timeline.last_holder.items():
        dropped_after[place].append(track)

    for place, tracks in sorted(dropped_after.items()):
        earlier, later = edits[place : place + 2]
        found = {
            track: Rule.ON_PURPOSE
            if mended_at.get(track, 0) > earlier.made_at and track not in timeline.sent_back
            else judge.track(place, links[track])
            for track in sorted(tracks)
        }
        verdict.tracks |= found
        if lost := {track: rule for track, rule in found.items() if rule.brings_back}:
            verdict.lists.append(LostList(earlier.dated, lost, later.resent))
            if later.zeros > earlier.zeros or later.only_adds_after(earlier):
                verdict.hidden_at.append(earlier.made_at)

    made_zeros = [n for n, pair in enumerate(pairwise(edits)) if pair[1].zeros > pair[0].zeros]
    if made_zeros and not edits[0].zeros:
        verdict.zeros_are_spare = all(
            edits[place].tracks and place not in dropped_after for place in made_zeros
        )
    return verdict


class _Aftermath(NamedTuple):
    """What the edits after a loss show. It is gathered once, and serves every loss."""

    doubts: list[Rule | None]  # for each place, the first doubt that an edit from there on raises
    last_sent: dict[tuple[int | None, Any], int]  # the last place of each track with each time


class _Judge:
    def __init__(
        self, timeline: Timeline, links: Mapping[int, Link], outages: Sequence[Outage]
    ) -> None:
        self._edits, self._links, self._outages = timeline.edits, links, outages
        self._removals = Removals(timeline, links, outages, WriteTimes(links.values()))
        self._limit = cache(self._limit_from_later_edits)

    def track(self, place: int, link: Link) -> Rule:
        """Judge a track for which the edit at `place` is the last to hold it."""
        rule = self._removals.confirmed(place, link)
        if rule.kind is Kind.NOT_LOST:
            return rule
        return least_sure(rule, self._limit(place) or rule)

    def _limit_from_later_edits(self, place: int) -> Rule | None:
        if place + 2 == len(self._edits):
            return None
        earlier, edit, later = self._edits[place : place + 3]
        if comparison.is_ignored_by_next_edit(earlier, edit, later):
            return Rule.NOT_CONFIRMED
        kept = edit.tracks
        for entry in earlier.dated:
            if entry.track and entry.track not in kept:
                # These are the times that the entry could have if it came back.
                stamps = entry.time, entry.stamp, self._links[entry.track].created // SECOND
                last_sent = self._aftermath.last_sent
                if any(last_sent.get((entry.track, s), 0) > place + 1 for s in stamps if s):
                    return Rule.ON_PURPOSE  # the owner had the list back, and chose what stays
        return self._aftermath.doubts[place + 2]

    @cached_property
    def _aftermath(self) -> _Aftermath:
        doubts: list[Rule | None] = [None]
        last_sent: dict[LoggedEntry, int] = {}
        for place, (earlier, later) in enumerate(pairwise(self._edits), 1):
            doubts.append(comparison.doubt_on_earlier_losses(earlier, later, self._outages))
            if not (doubts[place] is Rule.REPLACED_LATER and earlier.tracks):
                last_sent |= dict.fromkeys(later.entries, place)
        for place in reversed(range(len(doubts) - 1)):
            doubts[place] = doubts[place] or doubts[place + 1]
        oldest_first = sorted(last_sent.items(), key=lambda item: item[1])
        return _Aftermath(doubts, {(e.track, e.stamp): place for e, place in oldest_first})
