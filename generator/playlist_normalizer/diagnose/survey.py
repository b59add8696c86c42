"""What must be known before a playlist can be judged: the edit log's index, and the outages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, journal, table
from playlist_normalizer.database.edit_log import EditLog
from playlist_normalizer.diagnose import hidden_writes, history, log_gap, sources
from playlist_normalizer.diagnose.hidden_writes import HiddenWrites
from playlist_normalizer.diagnose.lost.moments import Outage
from playlist_normalizer.diagnose.lost.outages import OutageEvidence
from playlist_normalizer.diagnose.lost.visibility import Milestones
from playlist_normalizer.diagnose.rows import Scope
from playlist_normalizer.diagnose.sent_lists import SentLists
from playlist_normalizer.diagnose.sources import Sources
from playlist_normalizer.diagnose.suspects import Suspects
from playlist_normalizer.errors import BadInput, Finding
from playlist_normalizer.install import manifest
from playlist_normalizer.phrases import few


class Survey(NamedTuple):
    scope: Scope
    hidden: HiddenWrites
    unseen: str | None  # a sentence on what cannot be seen
    log_gap: str | None  # one on an outage that the edit log does not cover, and should


def take(
    connection: Connection,
    settings: Settings,
    described: table.Table,
    found: Sources,
    given_outages: Sequence[Outage],
    time_column: str | None,
    *,
    forgot_config: bool,
    show: Callable[[int], None],
) -> Survey:
    """`show` gets the number of the log's rows that have been read."""
    place = connection, settings, described
    scope = Scope(found.junction, time_column, tracks=sources.tracks_to_check(*place, found))
    if found is not sources.LISTS_ONLY:
        scope = replace(scope, with_stamps=journal.has_changes_without_a_run(connection, settings))
    suspects, sent, hidden = Suspects(settings), SentLists(), HiddenWrites()
    if found.log:
        _read_log(connection, settings, found.log, suspects, sent, show)
        found = found.without_empty_log()
    if found.log and found.junction:
        if forgot_config:
            raise Finding(
                "Lost tracks would go unseen, because the trigger was installed with other"
                " settings, and the edit log must be read with those: pass its --config."
            )
        installed_at = _installed_at(connection, settings)
        evidence = OutageEvidence(
            filter(None, hidden_writes.stored(*place, time_column, sent)),
            hidden_writes.overwritten(*place, found.junction, found.log, suspects.overwritten),
            installed_at,
            history.backfills(connection, settings),
        )
        spans = evidence.spans()
        hidden, spans = HiddenWrites(evidence.writes(spans), spans), [*given_outages] or spans
        milestones = Milestones(installed_at, {x: evidence.repaired_at(x) for x in spans})
        scope = replace(scope, log=found.log, outages=spans, milestones=milestones)
    if given_outages:
        _check_outages(given_outages, found, hidden)
    gap = None
    if found.expects_log:
        known = hidden.outages if found.log else _outages_without_log(*place, time_column)
        gap = log_gap.find(connection, settings, found.log, known)
    return Survey(scope, hidden, found.unseen, gap)


def _installed_at(connection: Connection, settings: Settings) -> float:
    return manifest.installed_at(connection, settings) or inf


def _outages_without_log(
    connection: Connection, settings: Settings, described: table.Table, time_column: str | None
) -> Sequence[Outage]:
    writes = list(hidden_writes.stored(connection, settings, described, time_column, SentLists()))
    if not writes:
        return []
    evidence = OutageEvidence(filter(None, writes), (), _installed_at(connection, settings))
    return evidence.spans() or [log_gap.UNDATED]


def _read_log(
    connection: Connection,
    settings: Settings,
    log: EditLog,
    suspects: Suspects,
    sent: SentLists,
    show: Callable[[int], None],
) -> None:
    def visit(playlist: int, made_at: int, entries: list[dict[str, Any]]) -> bool:
        ids = [entry[key] for key in settings.track_keys for entry in entries if key in entry]
        sent.note(playlist, made_at, ids)
        return suspects.note(playlist, made_at, entries, ids)

    log.index(connection, visit, history.mended(connection, settings), show=show)


def _check_outages(given: Sequence[Outage], found: Sources, hidden: HiddenWrites) -> None:
    if found.log is None:
        raise BadInput(f"--outage needs the edit log. {found.unseen}")
    if 2 * (covered := hidden.count_within(given)) < len(hidden.writes):
        raise BadInput(
            f"--outage covers only {covered:,} of the {len(hidden.writes):,} writes that are known"
            f" to have been stored hidden: leave it out to use {few(hidden.outages, 5)}."
        )
