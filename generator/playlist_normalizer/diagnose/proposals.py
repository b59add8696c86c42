"""What a person might do about a playlist that the rules leave broken. These are guesses."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from playlist_normalizer import jsontext
from playlist_normalizer.config import Settings
from playlist_normalizer.diagnose import keys, readers, recovery, salt, times
from playlist_normalizer.diagnose.rows import Row
from playlist_normalizer.errors import BadInput
from playlist_normalizer.reference import entries_of, normalize, read_track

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
}


@dataclass
class Proposal:
    line: str | None = None  # for the plan
    reasons: list[str] = field(default_factory=list)
    still_wrong: bool = False  # for a reader, after the proposal or a backfill
    spared_by: Counter[str] = field(default_factory=Counter)  # key: entries that it kept
    unknown_keys: keys.KeyTally = field(default_factory=keys.KeyTally)


def propose(row: Row, settings: Settings, *, trust_salt: bool) -> Proposal:
    if not row.live or row.text is None:
        return Proposal(still_wrong=row.live and not row.flawless)
    before = jsontext.loads_shallow(row.text)
    mender = _Mender(row, settings, trust_salt)
    after = mender.document(before)
    proposal = mender.proposal
    # Under a wrong salt, normalizing could turn a hashid into a wrong track. And the journal
    # cannot hold SQL NULL as an old value.
    if row.is_null or mender.holds_doubtful_hashids:
        proposal.reasons = []
    if proposal.reasons:
        proposal.reasons = [reason for reason in REASONS if reason in proposal.reasons]
        line = {"id": row.id, "reasons": proposal.reasons, "before": before, "after": after}
        removed = [link.track for link in row.links() if link.is_removed]
        proposal.line = jsontext.dumps(line | ({"candidates": removed} if removed else {}))
    else:
        after = row.repaired(before, settings)[0]
    proposal.still_wrong = bool(readers.read(after, settings).faults)
    return proposal


class _Mender:
    def __init__(self, row: Row, settings: Settings, trust_salt: bool) -> None:
        self.row, self.settings, self.trust_salt = row, settings, trust_salt
        self.proposal, self.holds_doubtful_hashids = Proposal(), False
        self.because = self.proposal.reasons.append

    def document(self, document: Any) -> Any:
        list_key = self.settings.list_key
        document = self._parsed(document)
        if isinstance(document, dict) and list_key in document:
            document = {**document, list_key: self._parsed(document[list_key])}
        entries = [self._parsed(entry) for entry in entries_of(document, self.settings)]
        links = sorted(self.row.links(), key=recovery.oldest_first)
        linked = [link.track for link in links if link.track and not link.is_removed]
        if readers.is_empty(document, self.settings) and linked:
            self.because("rebuilt_order_guessed")
            entries = [{self.settings.track_field: track} for track in linked]
        elif not entries or len(entries) > self.settings.max_entries:
            after, problems = normalize(document, self.settings)
            if problems or not after:
                self.proposal.reasons.clear()
            return after

        self.proposal.unknown_keys = keys.tally(entries, self.settings)
        if not self.trust_salt:
            self.holds_doubtful_hashids = any(salt.track_strings(entries, self.settings))
        kept = [mended for entry in entries for mended in self._entry(entry)]
        return {**(document if isinstance(document, dict) else {}), list_key: kept}

    def _parsed(self, value: Any) -> Any:
        """Give the object or the list that a string spells, however often it was encoded."""
        inner = value
        try:
            while isinstance(inner, str):
                inner = jsontext.loads(inner)
        except BadInput:
            return value
        if inner is value or not isinstance(inner, dict | list) or jsontext.why_unstorable(inner):
            return value
        self.because("parsed")
        return inner

    def _entry(self, sent: Any) -> list[Any]:
        """Give the entry, mended and normalized, or nothing if it should go."""
        settings = self.settings
        entry, reasons = sent, []
        if read_track(sent, settings) is not None:
            entry, reasons = {settings.track_field: sent}, ["bare_id"]
        if isinstance(entry, dict):
            entry, more = times.read_texts(entry, settings)
            reasons += more

        [entry] = normalize([entry], settings)[0][settings.list_key]
        track = (
            read_track(entry.get(settings.track_field), settings)
            if isinstance(entry, dict)
            else None
        )
        if not track:
            if self._is_spared(sent):
                return [sent if track is None else entry]
            self.because("dropped_unresolved" if track is None else "dropped_zero_track")
            return []
        entry, more = times.make_plausible(entry, settings, self.row.row_time)
        self.proposal.reasons += [*reasons, *more]
        return [entry]

    def _is_spared(self, entry: Any) -> bool:
        """Tell whether the evidence points at a setting, and not at the entry."""
        sparing = []
        for key, value in entry.items() if isinstance(entry, dict) else ():
            track = None if key in self.settings.any_time_keys else read_track(value, self.settings)
            is_track_zero = track == 0 and key in self.settings.track_keys
            if track is not None and not is_track_zero:
                sparing.append(key)
        self.proposal.spared_by.update(sparing)
        return bool(sparing) or not self.trust_salt
