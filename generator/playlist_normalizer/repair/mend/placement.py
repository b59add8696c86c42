"""Where recovered tracks go in a list, and with which times."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from playlist_normalizer.config import Settings
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost.verdicts import Recovery
from playlist_normalizer.repair.mend import times


class Entry(NamedTuple):
    value: Any
    track: int | None
    spared: bool = False  # it has no real track, but a key that no setting names may hold one

    @property
    def may_be_dropped(self) -> bool:
        return not self.track and not self.spared

    @property
    def is_zero(self) -> bool:
        return self.track == 0 and not self.spared


def from_junction(link: Link, settings: Settings) -> Entry:
    track_field, *time_fields = settings.entry_fields
    added_at = {} if link.created_at is None else dict.fromkeys(time_fields, link.created // 10**6)
    return Entry({track_field: link.track} | added_at, link.track)


def by_junction(
    entries: list[Entry], lost: list[Link], links: Sequence[Link], settings: Settings
) -> list[Entry]:
    """Fill the zeros with lost tracks, oldest first. Zeros that are left over are dropped, and a
    track with no zero to fill goes before the first track that was added after it."""
    returning, filled = deque(lost), []
    for entry in entries:
        if not entry.is_zero:
            filled.append(entry)
        elif returning:
            found = from_junction(returning.popleft(), settings)
            filled.append(Entry(entry.value | found.value, found.track))

    created, merged = {link.track: link.created for link in links}, []
    for entry in filled:
        while entry.track and returning and returning[0].created < created.get(entry.track, 0):
            merged.append(from_junction(returning.popleft(), settings))
        merged.append(entry)
    return merged + [from_junction(link, settings) for link in returning]


def by_log(entries: list[Entry], recovery: Recovery, settings: Settings) -> list[Entry]:
    """Put the lost tracks where the log last had them, and drop the zeros.

    A track that an earlier mend brought back is moved to its place too, and keeps its other keys.
    """
    logged = {track for lost_list in recovery.log.lists for track in lost_list.lost}
    present = {entry.track for entry in entries}
    returning = logged & (present | recovery.returning.keys())
    placed, put_back_earlier = [], defaultdict(list)
    for entry in entries:
        if entry.track in returning:
            put_back_earlier[entry.track].append(entry.value)
        elif not entry.is_zero:
            placed.append(entry)

    for lost_list in reversed(recovery.log.lists):  # so that an older loss ends up further ahead
        place = 0
        for logged_entry in lost_list.entries:
            track = logged_entry.track
            if track in lost_list.lost and track in returning:
                value = put_back_earlier[track].pop(0) if put_back_earlier[track] else {}
                fields = track, logged_entry.time or logged_entry.stamp, logged_entry.stamp
                value = value | dict(zip(settings.entry_fields, fields, strict=True))
                placed.insert(place, Entry(times.in_seconds(value, settings), track))
                place += 1
            elif track in lost_list.kept:
                ahead = (n for n in range(place, len(placed)) if placed[n].track == track)
                place = next(ahead, place - 1) + 1
    placed += [Entry(value, track) for track, rest in put_back_earlier.items() for value in rest]
    # What only the junction knows was lost before the log began.
    return [from_junction(link, settings) for link in recovery.unlogged] + placed
