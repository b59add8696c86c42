"""Tell quickly, without decoding an id, which playlists' logged edits can have lost a track."""

from typing import Any

from playlist_normalizer.config import Settings
from playlist_normalizer.database import edit_text
from playlist_normalizer.reference import zero_spellings


class Suspects:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.overwritten = set[int]()  # the playlists in which such an edit may follow a list
        self._had_tracks, self._suspected = set[int](), set[int]()
        self._latest = 0  # the time of the newest edit so far

    def note(
        self, playlist: int, made_at: int, entries: list[dict[str, Any]], ids: list[Any]
    ) -> bool:
        """Tell whether the edit is empty, has a zero, or has time 0 in each entry."""
        may_be_a_loss = any(zero in ids for zero in zero_spellings(self._settings)) or all(
            edit_text.first_time(entry, self._settings.time_keys) == 0 for entry in entries
        )
        may_precede_a_loss = made_at < self._latest and playlist in self._suspected
        if may_precede_a_loss or (may_be_a_loss and playlist in self._had_tracks):
            self.overwritten.add(playlist)
        if may_be_a_loss:
            self._suspected.add(playlist)
        if ids:
            self._had_tracks.add(playlist)
        self._latest = max(self._latest, made_at)
        return may_be_a_loss
