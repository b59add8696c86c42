"""What a person might do about a playlist that the rules leave broken. These are guesses."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from playlist_normalizer import encoded
from playlist_normalizer.config import Settings
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose import keys, readers, recovery
from playlist_normalizer.diagnose.rows import Row
from playlist_normalizer.reference import entries_of, normalize, read_track
from playlist_normalizer.repair import salt
from playlist_normalizer.repair.mend import times

REASONS = {
    "parsed": "a document that was encoded twice is parsed",
    "bare_id": "a bare id becomes an entry",
    "time_string": "a time that is a string of digits becomes a number",
    "time_iso": "a time in ISO 8601 text becomes seconds",
    "time_milliseconds": "a time in milliseconds becomes seconds",
    "missing_time": "a missing time comes from the entry's other time, or the time column",
    "dropped_unresolved": "an entry that can never resolve is dropped",
    "dropped_zero_track": "an entry of track 0 is dropped",
    "rebuilt_order_guessed": "an empty list is rebuilt from the junction; its order is a guess",
    "recovered": "tracks that were lost to track 0 come back",
    "recovered_guess": "tracks come back that the owner may have removed on purpose",
}
RESTING_ON_JUNCTION = {
    *("recovered", "recovered_guess", "rebuilt_order_guessed"),
    *("dropped_unresolved", "dropped_zero_track"),  # it can hold these back
}
# Why a drop is held back unless the user allows loss.
HOLDS = {
    "zero_track": "track 0 marks a lost track, and nothing comes back in its place",
    "in_junction": "the junction has a live track that the list would lack",
    "empties_list": "the list would be left with no track",
}


class Policy(NamedTuple):
    trust_salt: bool = True
    allow_loss: bool = False


@dataclass
class Proposal:
    reasons: list[str] = field(default_factory=list)
    held_back: Counter[str] = field(default_factory=Counter)  # one of HOLDS: drops
    spared_by: Counter[str] = field(default_factory=Counter)  # key: entries that it kept
    unknown_keys: keys.KeyTally = field(default_factory=keys.KeyTally)


class _Entry(NamedTuple):
    value: Any
    track: int | None
    spared: bool = False  # it has no real track, but the evidence points at a setting

    @property
    def may_go(self) -> bool:
        return not self.track and not self.spared


def propose(row: Row, before: Any, settings: Settings, policy: Policy) -> tuple[Any, Proposal]:
    """Give what a live row's document becomes by the proposal, or else by a backfill."""
    mender = _Mender(row, settings, policy)
    # The journal cannot hold SQL NULL as an old value.
    after = None if row.is_null else mender.document(before)
    if after is None or not mender.reasons:
        return row.repaired(before, settings)[0], mender.proposal
    mender.proposal.reasons = [reason for reason in REASONS if reason in mender.reasons]
    return after, mender.proposal


def can_mend(row: Row, document: Any, settings: Settings) -> bool:
    return bool(propose(row, document, settings, Policy())[1].reasons)


class _Mender:
    def __init__(self, row: Row, settings: Settings, policy: Policy) -> None:
        self.row, self.settings, self.policy = row, settings, policy
        self.links = sorted(row.links, key=recovery.oldest_first)
        self.live = [link for link in self.links if link.track and not link.is_removed]
        self.row_time = row.row_time
        self.proposal, self.reasons = Proposal(), set[str]()

    def document(self, before: Any) -> Any:
        """Give the mended document, or None if there can be no proposal."""
        settings = self.settings
        document = encoded.parse(before, settings)
        if document is not before:
            self.reasons.add("parsed")
        self.proposal.unknown_keys = keys.tally(document, settings, self.row.fill_time)
        if any(item.setting == "time_keys" for item in self.proposal.unknown_keys.advice()):
            self.row_time = None  # it would hide the true times, which that setting brings back
        sent, empty = entries_of(document, settings), readers.is_empty(document, settings)
        if not (sent or empty) or len(sent) > settings.max_entries:
            return None
        if not self.policy.trust_salt and any(salt.track_strings(sent, settings)):
            return None  # normalizing could turn a hashid into a wrong track
        if empty and self.live:
            self.reasons.add("rebuilt_order_guessed")
            sent = [self._from_junction(link) for link in self.live]

        entries = self._drop(self._recover([self._entry(entry) for entry in sent]))
        if len(entries) > settings.max_entries:
            return None
        others = document if isinstance(document, dict) else {}
        return {**others, settings.list_key: [entry.value for entry in entries]}

    def _entry(self, sent: Any) -> _Entry:
        """Mend and normalize one entry."""
        settings = self.settings
        entry, reasons = sent, set()
        if read_track(sent, settings) is not None:
            entry, reasons = {settings.track_field: sent}, {"bare_id"}
        if not isinstance(entry, dict):
            return _Entry(sent, None)
        entry, from_texts = times.read_texts(entry, settings)
        [entry] = normalize([entry], settings)[0][settings.list_key]
        track = read_track(entry.get(settings.track_field), settings)
        if not track:
            return _Entry(sent if track is None else entry, track, self._is_spared(entry))
        entry, from_times = times.make_plausible(entry, settings, self.row_time)
        self.reasons |= reasons | from_texts | from_times
        return _Entry(entry, track)

    def _is_spared(self, entry: dict[str, Any]) -> bool:
        """Tell whether a key that no setting names may hold the entry's track."""
        known = {*self.settings.track_keys, *self.settings.any_time_keys}
        unknown = (key for key in entry if key not in known)
        sparing = [key for key in unknown if read_track(entry[key], self.settings) is not None]
        self.proposal.spared_by.update(sparing)
        return bool(sparing)

    def _from_junction(self, link: Link) -> dict[str, Any]:
        track_field, *time_fields = self.settings.entry_fields
        if link.created_at is None:
            return {track_field: link.track}
        return {track_field: link.track} | dict.fromkeys(time_fields, link.created_at // 10**6)

    def _recover(self, entries: list[_Entry]) -> list[_Entry]:
        """Fill the zeros with lost tracks, oldest first. Zeros that are left over go."""
        tracks = [entry.track for entry in entries if entry.track is not None]
        loss = recovery.assess(tracks, self.links, self.row.journaled_zeros)
        if not (returning := deque(loss.returning)):
            return entries
        found = {"recovered": loss.certain, "recovered_guess": loss.guessed}
        self.reasons |= {reason for reason, links in found.items() if links}
        filled = []
        for entry in entries:
            if entry.track != 0 or entry.spared:
                filled.append(entry)
            elif returning:
                link = returning.popleft()
                filled.append(_Entry(entry.value | self._from_junction(link), link.track))
        return self._merge(filled, returning)

    def _merge(self, entries: list[_Entry], returning: deque[Link]) -> list[_Entry]:
        """With no zero to fill, a track goes before the first one that was added after it."""
        created = {link.track: link.created_at or 0 for link in self.links}
        merged = []
        for entry in entries:
            while (
                entry.track
                and returning
                and created[returning[0].track] < created.get(entry.track, 0)
            ):
                link = returning.popleft()
                merged.append(_Entry(self._from_junction(link), link.track))
            merged.append(entry)
        return merged + [_Entry(self._from_junction(link), link.track) for link in returning]

    def _drop(self, entries: list[_Entry]) -> list[_Entry]:
        if not self.policy.trust_salt:
            return entries
        listed = {entry.track for entry in entries}
        hold = None
        if any(link.track not in listed for link in self.live):
            hold = "in_junction"
        elif all(entry.may_go for entry in entries):
            hold = "empties_list"
        kept = []
        for entry in entries:
            if not entry.may_go:
                kept.append(entry)
            elif (why := "zero_track" if entry.track == 0 else hold) and not self.policy.allow_loss:
                self.proposal.held_back[why] += 1
                kept.append(entry)
            else:
                self.reasons.add("dropped_zero_track" if entry.track == 0 else "dropped_unresolved")
        return kept
