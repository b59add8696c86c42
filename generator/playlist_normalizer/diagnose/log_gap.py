"""Whether the edit log covers the known outages. If it does not, lost tracks may go unseen."""

from collections.abc import Sequence
from typing import NamedTuple

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, journal, standby
from playlist_normalizer.database.edit_log import EditLog
from playlist_normalizer.diagnose.lost.moments import CLOCK_SKEW, Outage, as_text
from playlist_normalizer.generate import render

_SQL = render.statements("diagnose/history.sql")
# Stands for an outage whose lists have all been edited since, so that its time is not known.
UNDATED = Outage(2**62, 0)


class _Use(NamedTuple):
    """A mend that rested on the log."""

    at: int
    log_began: int | None  # an earlier release did not record it
    last_id: int

    def covered(self, outage: Outage, log: EditLog | None) -> bool:
        if self.log_began is None:  # then it must be certain that the log was pruned since
            return self.at >= outage.end and (log is None or log.first_id > self.last_id)
        return self.at >= outage.end and self.log_began <= outage.start + CLOCK_SKEW


def find(
    connection: Connection, settings: Settings, log: EditLog | None, outages: Sequence[Outage]
) -> str | None:
    """Give a sentence on the gap, and on what ends it. `log` is None if it is missing or empty."""
    begins = log.begins if log else None
    uncovered = [x for x in outages if begins is None or begins > x.start + CLOCK_SKEW]
    if uncovered and journal.describe(connection, settings).has_evidence_column:
        uses = [_Use(*row) for row in standby.fetch(connection, _SQL("log_uses", settings))]
        uncovered = [x for x in uncovered if not any(use.covered(x, log) for use in uses)]
    if not uncovered:
        return None
    if log is None:
        return (
            "Lists were stored hidden, and with no edit log their lost tracks may go unseen: set"
            " `edits` in the settings file to the log's name with its schema, or to false."
        )
    return (
        f"The edit log begins at {as_text(begins or 0)}, after the outage did, so lost"
        " tracks may go unseen: set `edits` in the settings file to the name of a log that is"
        f' whole, or to "{log.name}" to accept this one as it is.'
    )
