"""Which edit removed a track's junction row. Only that edit can have lost the track."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost.accepted import Timeline
from playlist_normalizer.diagnose.lost.comparison import compare
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, Outage
from playlist_normalizer.diagnose.lost.rules import GUESS, Rule, least_sure

MAX_RIVALS = 50  # if more edits may have removed a row, one of them may well have meant to


class Removals:
    def __init__(
        self, timeline: Timeline, links: Mapping[int, Link], outages: Sequence[Outage]
    ) -> None:
        self._edits, self._indexed_at = timeline.edits, _index_times(timeline, links)
        self._compare = cache(lambda a, b: compare(self._edits[a], self._edits[b], outages))
        self._judge = cache(self._judge_removal)

    def confirmed(self, place: int, link: Link) -> Rule:
        """Judge a track that the edit at `place` holds, and that the next one lacks."""
        return self._judge(place, link.updated, link.is_removed or link.updated != link.created)

    def _judge_removal(self, place: int, removed_at: int, was_removed: bool) -> Rule:
        edit, indexed_at = self._edits[place + 1], self._indexed_at[place + 1]
        rule = self._compare(place, place + 1)
        if removed_at in indexed_at:
            return rule
        if not was_removed or removed_at < edit.made_at - CLOCK_SKEW:
            return Rule.NOT_CONFIRMED
        # An edit whose block is older than the removal may have made it, if the indexer was behind.
        following = range(place + 2, len(self._edits))[: MAX_RIVALS + 1]
        rivals = [other for other in following if self._edits[other].made_at <= removed_at]
        if indexed_at:  # the indexer wrote this edit at another moment
            return Rule.NOT_CONFIRMED if rivals else least_sure(rule, Rule.UNCLEAR_EDIT)
        return self._among_rivals(place, rivals, removed_at)

    def _among_rivals(self, place: int, rivals: list[int], removed_at: int) -> Rule:
        rule, possible = self._compare(place, place + 1), []
        for rival in rivals:
            indexed_at = self._indexed_at[rival]
            if removed_at in indexed_at:
                return least_sure(self._compare(place, rival), Rule.UNCLEAR_EDIT)
            if indexed_at and min(indexed_at) < removed_at:
                return Rule.NOT_CONFIRMED
            if indexed_at:
                break
            is_alike = self._edits[rival].tracks == self._edits[place + 1].tracks
            possible.append(rule if is_alike else self._compare(place, rival))
        if not possible:
            return rule
        all_are_losses = len(possible) <= MAX_RIVALS and least_sure(*possible).kind >= GUESS
        return least_sure(rule, Rule.UNCLEAR_EDIT if all_are_losses else Rule.MAYBE_REMOVED)


def _index_times(timeline: Timeline, links: Mapping[int, Link]) -> list[set[int]]:
    """Give, for each edit, when the indexer wrote its block, as far as the junction shows.

    A row is created by the first edit that names its track. A live one was last updated by the edit
    since which the track has stayed in the list.
    """
    edits, by_block = timeline.edits, defaultdict[tuple[int, int], set[int]](set)
    last_tracks = {entry.track for edit in edits[-1:] for entry in edit.entries}
    marks = [(place, links[track].created) for track, place in timeline.first_holder.items()]
    marks += [
        (place, links[track].updated)
        for track, place in timeline.held_since.items()
        if track in last_tracks and not links[track].is_removed
    ]
    for place, moment in marks:
        # A row can be older than the log, and the first edit names all such tracks.
        if place and moment >= edits[place].made_at - CLOCK_SKEW:
            by_block[edits[place].block].add(moment)
    return [by_block[edit.block] for edit in edits]
