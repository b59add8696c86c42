"""Which of a playlist's logged edits the indexer accepted, and what each of them did.

The log also holds the edits that the indexer refused, and does not say which. Only accepted edits
reach the junction, so the junction is the evidence.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from playlist_normalizer.database.edit_log import Edit
from playlist_normalizer.database.edit_text import LoggedEntry
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, SECOND


@dataclass
class AcceptedEdit:
    made_at: int  # the block's time, in microseconds
    entries: list[LoggedEntry]
    tracks: set[int]  # without track 0
    zeros: int
    resent: set[int]  # the tracks of which it sends an older entry again
    # When the indexer wrote its block, as far as the junction shows. Empty if that is not known.
    indexed_at: set[int] = field(default_factory=set)

    @property
    def is_first_add_in_app(self) -> bool:
        """The app sends only new entries, with time 0, when it has read an empty list."""
        fresh = all(entry.track and entry.time == 0 for entry in self.entries)
        return bool(self.entries) and fresh and not self.resent


def accepted(edits: Iterable[Edit], links: Mapping[int, Link]) -> list[AcceptedEdit]:
    """Give the edits that the junction does not contradict, oldest first."""
    found: list[AcceptedEdit] = []
    by_block: dict[int, set[int]] = defaultdict(set)
    history, previous = _EntryHistory(links), set[int]()
    for edit in edits:
        named = {entry.track for entry in edit.entries if entry.track is not None}
        if _was_refused(edit, named, previous, links):
            continue
        zeros = sum(entry.track == 0 for entry in edit.entries)
        resent = history.resent(edit, previous)
        found.append(
            AcceptedEdit(
                edit.made_at, edit.entries, named - {0}, zeros, resent, by_block[edit.block]
            )
        )
        previous = named - {0}
    _find_index_times(found, links)
    return found


def _was_refused(
    edit: Edit, named: set[int], previous: set[int], links: Mapping[int, Link]
) -> bool:
    """An accepted edit gives each of its tracks a row, and touches each row that disagrees."""
    if not named <= links.keys() or (edit.entries and not named):
        return True
    disagreeing = [links[track] for track in named if track and links[track].is_removed]
    disagreeing += [links[track] for track in previous - named if not links[track].is_removed]
    return any(link.updated < edit.made_at - CLOCK_SKEW for link in disagreeing)


def _find_index_times(edits: list[AcceptedEdit], links: Mapping[int, Link]) -> None:
    """A row is created by the first edit that names its track. A live one was last updated by the
    edit since which the track has stayed in the list."""
    first: dict[int, AcceptedEdit] = {}
    stayed_since: dict[int, AcceptedEdit] = {}
    for edit in edits:
        named = edit.tracks | {0} if edit.zeros else edit.tracks
        stayed_since = {track: stayed_since.get(track, edit) for track in named}
        for track in named:
            first.setdefault(track, edit)
    marks = [(edit, links[track].created) for track, edit in first.items()]
    marks += [
        (edit, links[track].updated)
        for track, edit in stayed_since.items()
        if not links[track].is_removed
    ]
    for edit, moment in marks:
        # A row can be older than the log, and the first edit names all such tracks.
        if moment >= edit.made_at - CLOCK_SKEW and edit is not edits[0]:
            edit.indexed_at.add(moment)


class _EntryHistory:
    """Tells an entry that a client sends again from one that the owner has just added."""

    def __init__(self, links: Mapping[int, Link]) -> None:
        self._links = links
        self._sent: set[tuple[int, Any]] = set()  # each track, with each time that it came with
        self._block_seconds: set[int] = set()
        self._tracks: set[int] = set()

    def resent(self, edit: Edit, previous: set[int]) -> set[int]:
        entries = [(entry.track, entry) for entry in edit.entries if entry.track]
        found = {track for track, entry in entries if self._is_old(track, entry, previous)}
        for track, entry in entries:
            self._sent |= {(track, entry.time), (track, entry.metadata_time)}
            self._tracks.add(track)
        self._block_seconds.add(edit.made_at // SECOND)
        return found

    def _is_old(self, track: int, entry: LoggedEntry, previous: set[int]) -> bool:
        if entry.stamp is None:  # a reorder sends no second time
            return track in previous
        if (track, entry.stamp) in self._sent:
            return True
        # Its time may be one that `fill_time_from` or a mend gave it.
        ours = entry.stamp in self._block_seconds or (
            entry.stamp == self._links[track].created // SECOND
        )
        return bool(entry.time) and track in self._tracks and ours
