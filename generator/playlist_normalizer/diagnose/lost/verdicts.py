"""The tracks that a playlist has lost, by the edit log where it can tell, else by the junction."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from playlist_normalizer.config import Settings
from playlist_normalizer.database import edit_text
from playlist_normalizer.diagnose.lost import by_junction, by_log
from playlist_normalizer.diagnose.lost.by_junction import Loss
from playlist_normalizer.diagnose.lost.by_log import Certainty, LogVerdict
from playlist_normalizer.diagnose.lost.moments import Outage
from playlist_normalizer.diagnose.rows import Row
from playlist_normalizer.reference import zero_spellings

KINDS = ("recovered", "recovered_guess", "candidates")  # the names of a Loss's three lists


class Recovery(NamedTuple):
    missing: Loss = Loss()  # all that the stored list lacks
    by_junction: Loss = Loss()  # the part of that which the log does not know
    log: LogVerdict = LogVerdict()
    # Tracks that an earlier mend put back, and that the junction still calls removed.
    still_removed: tuple[Certainty, ...] = ()


@dataclass
class LostCount:
    playlists: int = 0  # those to which some track can come back
    tracks: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(KINDS, 0)))
    playlists_with: Counter[str] = field(default_factory=Counter)  # for each kind
    hidden_span: Outage | None = None  # the first and last write of a hidden list

    def add(self, recovery: Recovery) -> None:
        self.playlists += bool(recovery.missing.returning)
        for kind, links in zip(KINDS, recovery.missing, strict=True):
            self.tracks[kind] += len(links)
            self.playlists_with[kind] += bool(links)
        if times := [*recovery.log.hidden_at, *(self.hidden_span or ())]:
            self.hidden_span = Outage(min(times), max(times))


def assess(row: Row, tracks: list[int]) -> Recovery:
    """`tracks` is the stored list, with its zeros."""
    junction_loss = by_junction.assess(tracks, row.links, row.journaled_zeros)
    if row.history is None:
        return Recovery(junction_loss, junction_loss)
    listed, links = set(tracks), {link.track: link for link in row.links}
    edits, outages, mended_at = row.history
    gone_since_mend = {track: at for track, at in mended_at.items() if track not in listed}
    log = by_log.assess(edits, links, outages, gone_since_mend)

    junction_loss = Loss(
        *([x for x in some if x.track not in log.tracks] for some in junction_loss)
    )
    missing = {
        Certainty.CERTAIN: [*junction_loss.certain],
        Certainty.GUESS: [*junction_loss.guessed],
        Certainty.CANDIDATE: [*junction_loss.candidates],
    }
    in_order = dict.fromkeys(entry.track for lost in log.lists for entry in lost.entries)
    for track in filter(None, in_order | log.tracks):
        kind = log.tracks.get(track)
        if kind in missing and track not in listed and links[track].is_removed:
            missing[kind].append(links[track])

    put_back = {track for track, kind in log.tracks.items() if kind >= Certainty.GUESS}
    put_back |= by_junction.lost_to_zeros(row.links)
    still_removed = tuple(
        log.tracks.get(track, Certainty.CERTAIN)
        for track in put_back & listed
        if links[track].is_removed
    )
    return Recovery(Loss(*missing.values()), junction_loss, log, still_removed)


def may_be_a_loss(entries: list[dict[str, Any]], settings: Settings) -> bool:
    """Tell quickly, without decoding an id, whether a logged edit can have lost a track."""
    if all(edit_text.first_time(entry, settings.time_keys) == 0 for entry in entries):
        return True
    ids = [entry[key] for key in settings.track_keys for entry in entries if key in entry]
    return any(zero in ids for zero in zero_spellings(settings))
