"""Record that a plan's lost tracks are not wanted. This changes no playlist."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, junction, privileges, standby, table
from playlist_normalizer.database.junction import Link
from playlist_normalizer.errors import BadInput
from playlist_normalizer.generate import render
from playlist_normalizer.hints import Hints
from playlist_normalizer.install import status
from playlist_normalizer.repair.mend.plan_lines import PlanLine
from playlist_normalizer.repair.mend.reasons import Reason
from playlist_normalizer.repair.runs import Run

_SQL = render.statements("repair/mend/reject.sql")
_LINES_AT_ONCE = 500


class _Loss(NamedTuple):
    """The junction's row tells one loss of a track from the next: each removal updates it."""

    playlist: str
    link: Link


@dataclass
class Rejections:
    tracks: int = 0  # in a dry run: that would be rejected
    already: int = 0
    left_out: int = 0  # sure tracks, or those that --only does not name
    junction_changed: list[str] = field(default_factory=list)  # playlists


def run(
    connection: Connection,
    settings: Settings,
    lines: Iterable[PlanLine],
    hints: Hints,
    this_run: Run,
    *,
    only: Set[str],
    dry_run: bool,
) -> Rejections:
    """Check all the `lines`, and only then record their tracks, in one statement."""
    status.require_backfill(connection, settings, "A rejection", hints)
    found, by_junction = Rejections(), defaultdict[str, list[_Loss]](list)
    for line in lines:
        for loss in _losses(line, only, found):
            by_junction[line.junction or ""].append(loss)
    described = table.describe(connection, settings)
    losses = [
        loss
        for name, planned in by_junction.items()
        for loss in _unchanged(connection, settings, described, name, planned, found)
    ]
    columns = [
        [loss.playlist for loss in losses],
        [loss.link.track for loss in losses],
        [loss.link.updated for loss in losses],
    ]
    wanted = ["SELECT"] if dry_run else ["SELECT", "INSERT"]
    needs = [privileges.Need((settings.schema, "rejections"), what) for what in wanted]
    privileges.require(connection, settings, needs, "reject tracks")
    [(new, found.already)] = standby.fetch(
        connection, _SQL("count", settings, **described.slots), columns
    )
    found.tracks = new
    if new and not dry_run:
        this_run.begin()
        query = _SQL("record", settings, **described.slots)
        found.tracks = connection.execute(query, [*columns, this_run.id]).rowcount
        found.already += new - found.tracks  # another run was quicker
    return found


def _losses(line: PlanLine, only: Set[str], found: Rejections) -> Iterator[_Loss]:
    if line.lost_tracks_flaw:
        raise BadInput(f"line {line.number}: {line.lost_tracks_flaw}.")
    links = {row[0]: row for row in line.links}
    for track, *names in line.recovered:
        if len(links.get(track, ())) != len(Link._fields):
            raise BadInput(f"line {line.number}: `junction` has no whole row for track {track}.")
        if (only or {Reason.RECOVERED_GUESS}).isdisjoint(names):
            found.left_out += 1
        else:
            yield _Loss(line.id, Link(*links[track]))


def _unchanged(
    connection: Connection,
    settings: Settings,
    described: table.Table,
    name: str,
    planned: list[_Loss],
    found: Rejections,
) -> Iterator[_Loss]:
    """A track that has come back since the plan, or was lost anew, is no longer that loss."""
    links = junction.describe(connection, settings, described, name)
    by_playlist = defaultdict[str, list[_Loss]](list)
    for loss in planned:
        by_playlist[loss.playlist].append(loss)
    read = standby.retried_read(junction.rows_of)
    for some in database.batches(by_playlist, lambda _: (1, 0), lambda n, _: n <= _LINES_AT_ONCE):
        for playlist, rows in read(connection, settings, described, links, some).items():
            now = {row[0]: Link(*row) for row in rows}
            same = [loss for loss in by_playlist[playlist] if now.get(loss.link.track) == loss.link]
            found.junction_changed += [playlist] * (len(same) < len(by_playlist[playlist]))
            yield from same
