"""Fetch what the edit log and the journal know of one playlist."""

from collections.abc import Sequence
from typing import NamedTuple

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.database.edit_log import EditLog
from playlist_normalizer.database.junction import Link
from playlist_normalizer.diagnose.accepted_edits import AcceptedEdit, accepted
from playlist_normalizer.diagnose.log_recovery import Outage
from playlist_normalizer.generate import render
from playlist_normalizer.reference import read_track


class History(NamedTuple):
    edits: Sequence[AcceptedEdit]
    outages: Sequence[Outage]
    mended_at: dict[int, int]  # for each track that a mend brought back, when it last did


class HistoryReader:
    def __init__(
        self, settings: Settings, log: EditLog, outages: Sequence[Outage], *, has_journal: bool
    ) -> None:
        self._settings, self._log, self._outages = settings, log, outages
        self._journal_query = has_journal and render.render("diagnose/history.sql", settings)

    def read(self, connection: Connection, playlist: int, links: Sequence[Link]) -> History:
        edits, mended_at = [], dict[int, int]()
        if playlist in self._log.row_ids and links and all(link.has_times for link in links):
            by_track = {link.track: link for link in links}
            edits = accepted(self._log.edits(connection, playlist), by_track)
        removed = [link.track for link in links if link.track and link.is_removed]
        if self._journal_query and edits and removed:
            changes = connection.execute(self._journal_query, [str(playlist), removed])
            for changed_at, written, earlier in changes:
                had = {read_track(value, self._settings) for value in earlier}
                mended_at |= dict.fromkeys({*written} - had, changed_at)
        return History(edits, self._outages, mended_at)
