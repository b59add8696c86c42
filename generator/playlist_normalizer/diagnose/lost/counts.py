"""The lost tracks of many playlists, added up."""

from collections import Counter
from dataclasses import dataclass, field

from playlist_normalizer.diagnose.lost.moments import Outage
from playlist_normalizer.diagnose.lost.rules import REPORTED, Kind, Rule
from playlist_normalizer.diagnose.lost.verdicts import Recovery


@dataclass
class LostCount:
    playlists: int = 0  # those to which some track can come back
    tracks: Counter[Kind] = field(default_factory=Counter)
    playlists_with: Counter[Kind] = field(default_factory=Counter)
    hidden_span: Outage | None = None  # the first and last write of a hidden list

    def add(self, recovery: Recovery) -> None:
        if rules := list[Rule](recovery.missing.values()):
            self.playlists += bool(recovery.returning)
            self.tracks.update(rule.kind for rule in rules)
            self.playlists_with.update({rule.kind for rule in rules})
        if times := [*recovery.log.hidden_at, *(self.hidden_span or ())]:
            self.hidden_span = Outage(min(times), max(times))

    @property
    def by_label(self) -> dict[str, int]:
        return {kind.label: self.tracks[kind] for kind in REPORTED}
