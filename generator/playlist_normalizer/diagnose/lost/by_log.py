"""What the edit log shows that a playlist lost. docs/recovery.md states these rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from playlist_normalizer.database.edit_text import LoggedEntry
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost.accepted import AcceptedEdit
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, SECOND, Outage
from playlist_normalizer.diagnose.lost.rules import CANDIDATE, GUESS, Kind, Rule, least_sure


class LostList(NamedTuple):
    """A list as it was before the edit that lost some of its tracks."""

    entries: list[LoggedEntry]  # each with the time at which its owner added it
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
    edits: Sequence[AcceptedEdit],
    links: Mapping[int, Link],
    outages: Sequence[Outage],
    mended_at: Mapping[int, int],
) -> LogVerdict:
    """`mended_at` has, for each track that the journal shows a mend brought back, the time."""
    verdict, judge = LogVerdict(), _Judge(edits, links, outages, mended_at)
    last_holder = {track: place for place, edit in enumerate(edits) for track in edit.tracks}
    dropped_after = defaultdict(list)
    for track, place in last_holder.items():
        if place < len(edits) - 1:
            dropped_after[place].append(track)

    for place, tracks in sorted(dropped_after.items()):
        earlier, later = edits[place : place + 2]
        found = judge.tracks_dropped_after(place, tracks)
        verdict.tracks |= found
        if lost := {track: rule for track, rule in found.items() if rule.brings_back}:
            verdict.lists.append(LostList([*judge.dated_entries(place)], lost, later.resent))
            if later.zeros > earlier.zeros or later.is_first_add_in_app:
                verdict.hidden_at.append(earlier.made_at)

    made_zeros = [n for n, pair in enumerate(pairwise(edits)) if pair[1].zeros > pair[0].zeros]
    if made_zeros and not edits[0].zeros:
        verdict.zeros_are_spare = all(
            edits[place].tracks and place not in dropped_after for place in made_zeros
        )
    return verdict


class _Judge(NamedTuple):
    edits: Sequence[AcceptedEdit]
    links: Mapping[int, Link]
    outages: Sequence[Outage]
    mended_at: Mapping[int, int]

    def tracks_dropped_after(self, place: int, tracks: list[int]) -> dict[int, Rule]:
        """Judge the tracks for which the edit at `place` is the last to hold them."""
        found = {track: self._confirmed(place, self.links[track]) for track in tracks}
        if all(rule.kind is Kind.NOT_LOST for rule in found.values()):
            return found
        limits = self._limits_from_later_edits(place)
        return {
            track: Rule.ON_PURPOSE if self._was_mended(place, track) else least_sure(rule, *limits)
            for track, rule in found.items()
        }

    def dated_entries(self, place: int) -> Iterator[LoggedEntry]:
        copies = Counter[int]()
        for entry in self.edits[place].entries:
            if entry.track:
                stamp = entry.stamp or self._first_stamp(place, entry.track, copies[entry.track])
                copies[entry.track] += 1
                yield LoggedEntry(entry.track, entry.time or stamp, stamp)

    def _compare(self, earlier: AcceptedEdit, later: AcceptedEdit) -> Rule:
        """Tell what became of the tracks that `earlier` has and `later` lacks."""
        if not later.entries:
            emptied = Rule.EMPTIED_SEVERAL if len(earlier.tracks) > 1 else Rule.EMPTIED_ONE
            return emptied if self._in_outage(earlier) else Rule.EMPTIED_NO_OUTAGE
        if later.zeros > earlier.zeros:
            all_hidden = later.zeros >= len(earlier.entries) and not later.resent & earlier.tracks
            if not all_hidden:
                return Rule.PARTLY_HIDDEN
        elif not later.is_first_add_in_app:
            may_have_slipped = _drops_an_unknown_entry(earlier, later) and self._in_outage(earlier)
            return Rule.ZERO_REMOVED if may_have_slipped else Rule.ON_PURPOSE
        if self._outside_outage(earlier):
            return Rule.OUTSIDE_OUTAGE
        return Rule.ZEROS if later.zeros else Rule.APP_ADD

    def _confirmed(self, place: int, link: Link) -> Rule:
        """Judge a track by the edit that removed its junction row, which should be the next one."""
        earlier, edit, *rest = self.edits[place:]
        rule, removed_at = self._compare(earlier, edit), link.updated
        if removed_at in edit.indexed_at:
            return rule
        never_removed = not link.is_removed and link.updated == link.created
        if never_removed or removed_at < edit.made_at - CLOCK_SKEW:
            return Rule.NOT_CONFIRMED
        # An edit whose block is older than the removal may have made it, if the indexer was behind.
        rivals = [other for other in rest if other.made_at <= removed_at]
        if edit.indexed_at:  # the indexer wrote this edit at another moment
            return Rule.NOT_CONFIRMED if rivals else least_sure(rule, Rule.UNCLEAR_EDIT)

        possible = []
        for other in rivals:
            if removed_at in other.indexed_at:
                return least_sure(self._compare(earlier, other), Rule.UNCLEAR_EDIT)
            if other.indexed_at and min(other.indexed_at) < removed_at:
                return Rule.NOT_CONFIRMED
            if other.indexed_at:
                break
            possible.append(rule if other.tracks == edit.tracks else self._compare(earlier, other))
        if not possible:
            return rule
        all_are_losses = least_sure(*possible).kind >= GUESS
        return least_sure(rule, Rule.UNCLEAR_EDIT if all_are_losses else Rule.MAYBE_REMOVED)

    def _limits_from_later_edits(self, place: int) -> list[Rule]:
        """What the owner did after a loss can show that they no longer want its tracks."""
        if self._is_ignored_by_next_edit(place):
            return [Rule.NOT_CONFIRMED]
        limits, lost_entries = [], self._stamps_of_lost_entries(place)
        for earlier, later in pairwise(self.edits[place + 1 :]):
            keeps_none = not later.zeros and not later.resent & earlier.tracks
            replaced = keeps_none and self._compare(earlier, later).kind <= CANDIDATE
            sends_lost_entry = any((e.track, e.stamp) in lost_entries for e in later.entries)
            if sends_lost_entry and not (replaced and earlier.tracks):
                return [Rule.ON_PURPOSE]  # the owner had the list back, and chose what stays
            may_drop_a_zero = _drops_an_unknown_entry(earlier, later)
            if replaced:
                limits.append(Rule.REPLACED_LATER)
            elif _drops_one_zero(earlier, later) or (
                may_drop_a_zero and not self._outside_outage(earlier)
            ):
                limits.append(Rule.ZERO_REMOVED)
        return limits

    def _stamps_of_lost_entries(self, place: int) -> set[tuple[int | None, Any]]:
        """Give each dropped track with each time that it would have if it came back."""
        return {
            (entry.track, stamp)
            for entry in self.dated_entries(place)
            if entry.track and entry.track not in self.edits[place + 1].tracks
            for stamp in (entry.time, entry.stamp, self.links[entry.track].created // SECOND)
        }

    def _is_ignored_by_next_edit(self, place: int) -> bool:
        """Tell whether an edit replaced an entry that the next one still has. It was refused."""
        if place + 2 >= len(self.edits):
            return False
        before, suspect, after = (
            {(entry.track, entry.metadata_time) for entry in edit.entries if entry.metadata_time}
            for edit in self.edits[place : place + 3]
        )
        replaced = self.edits[place + 1].tracks - self.edits[place + 1].resent
        return any(track in replaced for track, _ in (before - suspect) & after)

    def _was_mended(self, place: int, track: int) -> bool:
        """Tell whether a mend has undone this loss, so that only the owner can have removed it."""
        if self.mended_at.get(track, 0) <= self.edits[place].made_at:
            return False
        return not any(  # if an edit has held the track since that mend, this is a second loss
            track in later.resent and track not in earlier.tracks
            for earlier, later in pairwise(self.edits[: place + 1])
        )

    def _first_stamp(self, place: int, track: int, copy: int) -> Any:
        """A reorder can leave an entry with no time, so look for it in the edits before that."""
        while place and track in self.edits[place - 1].tracks:
            place -= 1
            copies = [entry for entry in self.edits[place].entries if entry.track == track]
            if stamp := copies[min(copy, len(copies) - 1)].stamp:
                return stamp
        added_at = self.edits[place].made_at
        return (added_at if place else min(added_at, self.links[track].created)) // SECOND

    def _in_outage(self, edit: AcceptedEdit) -> bool:
        return any(start <= edit.made_at <= end for start, end in self.outages)

    def _outside_outage(self, edit: AcceptedEdit) -> bool:
        return bool(self.outages) and not self._in_outage(edit)


def _drops_an_unknown_entry(earlier: AcceptedEdit, later: AcceptedEdit) -> bool:
    """A script removes an entry by its position. If the list was hidden, it sends zeros for all the
    others, and nothing shows which entry went."""
    keeps_none = not later.resent & earlier.tracks
    return bool(earlier.zeros) and keeps_none and 0 < later.zeros < len(earlier.entries)


def _drops_one_zero(earlier: AcceptedEdit, later: AcceptedEdit) -> bool:
    """The owner may have removed the zero on purpose, or the track that a mend had put there."""
    if later.zeros:
        return later.zeros < earlier.zeros
    return earlier.zeros == 1 and later.tracks == earlier.tracks and bool(later.tracks)
