from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import click

from playlist_normalizer.cli import audit_report, json_reports, lost_report, next_step, options
from playlist_normalizer.cli.output import (
    exit_if,
    progress,
    say,
    say_json,
    say_step,
    say_wrapped,
)
from playlist_normalizer.config import TIME_COLUMN, Settings
from playlist_normalizer.database import journal, table
from playlist_normalizer.diagnose.audit import AuditSummary, scan
from playlist_normalizer.hints import Hints
from playlist_normalizer.repair.mend.proposals import can_mend


@click.command()
@options.evidence
@click.option(
    "--list",
    "as_list",
    is_flag=True,
    help="In place of the summary, print a JSON line for each playlist that needs attention.",
)
@click.option(
    "--strict",
    is_flag=True,
    help="Exit 1 if any live playlist is wrong for a reader. Ignore deleted and old rows.",
)
@click.option(
    "--since", type=options.Moment(), help="Look only at rows changed since then, such as 1h."
)
@options.time_column
@click.option(
    "--prometheus",
    "metrics",
    type=options.FILE,
    help="Also write the counts to this file, for node_exporter's textfile collector.",
)
@options.dsn
@options.as_json
@options.settings
@click.pass_obj
def audit(
    hints: Hints,
    evidence: options.Evidence,
    as_list: bool,
    strict: bool,
    since: datetime | timedelta | None,
    time_column: str | None,
    metrics: Path | None,
    dsn: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Count the playlists that are already broken.

    It only reads, needs nothing installed, and works on a replica. It exits 1 if a backfill would
    change anything, if the junction disagrees, or if the edit log shows a lost track.

    Example: playlist-normalizer audit --junction playlist_tracks --edits etl_manage_entities
    """
    if time_column is not None and since is None:
        raise click.UsageError("--time-column goes with --since.")
    if metrics and not metrics.parent.is_dir():
        raise click.UsageError(f"--prometheus: there is no folder {metrics.parent}.")
    summary = AuditSummary()
    with options.connect(dsn) as connection:
        column = None if since is None else time_column or TIME_COLUMN
        setup = next_step.look_around(connection, settings, hints, evidence, column)
        moment = None if since is None else journal.moment(connection, settings, since)
        scope = replace(setup.scope(connection), since=moment)
        with progress(table.estimate_rows(connection, settings)) as show:
            for playlist, unknown_keys in scan(connection, settings, scope, can_mend):
                summary.add(playlist, unknown_keys)
                if as_list and playlist.needs_attention:
                    say_json(json_reports.audit_line(playlist), connection.database)
                if summary.playlists % 2000 == 0 and not strict:  # cron would mail these
                    show(summary.playlists, f"read {summary.playlists:,}")

    if metrics:
        from playlist_normalizer.cli import prometheus  # its library would slow every start

        prometheus.write(metrics, summary, settings, connection.database, since, setup.replay_lag)
    step = next_step.choose(setup, summary.needs, summary.unknown_keys.advice())
    if as_json and not as_list:
        say_json(
            json_reports.audit(summary)
            | json_reports.edit_log(scope.log, summary.lost)
            | {"replay_lag_seconds": setup.replay_lag, "next": step.commands},
            connection.database,
        )
    elif not as_list:
        say(f"Audit of {connection.database}:", "")
        say_wrapped(
            *audit_report.as_lines(summary, scope), whole=lost_report.outage_option(summary.lost)
        )
        say_step(*step)
    if as_json or as_list:
        lost_report.warn_of_blind_spots(summary.lost, scope)
    exit_if(setup.replay_lag or (summary.live.broken if strict else summary.findings))
