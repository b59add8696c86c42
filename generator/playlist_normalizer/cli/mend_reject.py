"""`mend --reject`."""

from pathlib import Path

from playlist_normalizer.checks import Force
from playlist_normalizer.cli import inputs, options, repair
from playlist_normalizer.cli.output import complain, exit_if, say, say_json, say_report
from playlist_normalizer.cli.undo import Undo
from playlist_normalizer.config import Settings
from playlist_normalizer.hints import Hints
from playlist_normalizer.phrases import counted, few
from playlist_normalizer.repair.mend import plan_lines, reject
from playlist_normalizer.repair.pacing import Pace


def run(
    dsn: str | None,
    settings: Settings,
    hints: Hints,
    path: Path,
    pace: Pace,
    *,
    only: set[str],
    forced: frozenset[Force],
    as_json: bool,
) -> None:
    with (
        inputs.json_lines(path, unique_keys=True) as values,
        options.connect(dsn) as connection,
        Undo(hints, forced) as undo,
    ):
        repair.spare_subscribers(connection, settings, hints, pace, forced)
        lines = plan_lines.read(values, settings, complain)
        done = reject.run(
            connection, settings, lines, hints, undo.run, only=only, dry_run=pace.dry_run
        )
    wrote = bool(done.tracks) and not pace.dry_run
    if as_json:
        report = {
            "rejected_tracks": done.tracks,
            "already": done.already,
            "left_out": done.left_out,
            "junction_changed": done.junction_changed,
            "dry_run": pace.dry_run,
            "undo": undo.command if wrote else None,
        }
        say_json(report, connection.database)
    else:
        verb = "Would reject" if pace.dry_run else "Rejected"
        tracks = counted(done.tracks, "lost track", "lost tracks")
        say_report(connection.database, f"{verb} {tracks}. No playlist was changed.")
        sentences = {
            f"{done.already:,} had been rejected already.": done.already,
            f"Left out {done.left_out:,} that are sure, or not in your --only list.": done.left_out,
            "Skipped tracks whose rows in the junction have changed, so make a new plan for these"
            f" playlists: {few(done.junction_changed, 20)}.": done.junction_changed,
        }
        said = [sentence for sentence, applies in sentences.items() if applies]
        say(*said or [f"The plan {path} is empty, or has no lost track."] * (not done.tracks))
        say(*undo.lines * wrote)
    exit_if(done.junction_changed)
