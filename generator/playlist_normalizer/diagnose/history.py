"""Fetch what the edit log and the journal know of some playlists."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from psycopg.types.json import Jsonb

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, edit_text
from playlist_normalizer.database.edit_log import EditLog
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.lost.accepted import Timeline
from playlist_normalizer.diagnose.lost.moments import Outage
from playlist_normalizer.diagnose.lost.verdicts import History
from playlist_normalizer.generate import render
from playlist_normalizer.reference import read_track, zero_spellings


def may_be_a_loss(entries: list[dict[str, Any]], settings: Settings) -> bool:
    """Tell quickly, without decoding an id, whether a logged edit can have lost a track."""
    if all(edit_text.first_time(entry, settings.time_keys) == 0 for entry in entries):
        return True
    ids = [entry[key] for key in settings.track_keys for entry in entries if key in entry]
    return any(zero in ids for zero in zero_spellings(settings))


class HistoryReader:
    def __init__(
        self, settings: Settings, log: EditLog, outages: Sequence[Outage], *, has_journal: bool
    ) -> None:
        self._settings, self._log, self._outages = settings, log, outages
        self._journal_query = has_journal and render.render("diagnose/history.sql", settings)

    def read(
        self, connection: Connection, links: Mapping[int, Sequence[Link]]
    ) -> dict[int, History]:
        """`links` has the junction's rows for each playlist."""
        found = {playlist: History(Timeline([], {}), self._outages, {}) for playlist in links}
        wanted = [
            playlist
            for playlist, rows in links.items()
            if playlist in self._log.row_ids and rows and all(link.has_times for link in rows)
        ]
        if not wanted:
            return found
        for playlist, edits in groupby(self._log.edits(connection, wanted), attrgetter("playlist")):
            timeline = Timeline(edits, {x.track: x for x in links[playlist]})
            found[playlist] = History(timeline, self._outages, {})

        if self._journal_query:
            removed = {p: [x.track for x in links[p] if x.track and x.is_removed] for p in wanted}
            changes = connection.execute(self._journal_query, [Jsonb(removed)])
            for playlist, changed_at, written, earlier in changes:
                had = {read_track(value, self._settings) for value in earlier}
                found[playlist].mended_at.update(dict.fromkeys({*written} - had, changed_at))
        return found
