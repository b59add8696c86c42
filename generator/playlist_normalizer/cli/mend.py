from collections.abc import Iterator
from pathlib import Path

import click

from playlist_normalizer.cli import inputs, json_reports, next_step, options, repair
from playlist_normalizer.cli.output import (
    complain,
    counted,
    exit_if,
    few,
    progress,
    replacing,
    say,
    say_json,
    say_step,
    say_wrapped,
)
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.diagnose import plan as planning
from playlist_normalizer.diagnose.proposals import REASONS
from playlist_normalizer.diagnose.rows import Scope
from playlist_normalizer.errors import Finding
from playlist_normalizer.hints import Hints
from playlist_normalizer.operate import mend as mending
from playlist_normalizer.operate import table
from playlist_normalizer.operate.pacing import Pace

_SKIPS = {
    "edited": "edited since the plan was made",
    "deleted": "with no live row",
    **repair.ROW_SKIPS,
    "already": "already as planned",
}


@click.command()
@click.option("--plan", type=options.FILE, help="Write proposals to this file, and change no row.")
@click.option("--apply", "approved", type=options.FILE, help="Carry out the plan in this file.")
@options.junction
@options.time_column
@options.force
@options.pacing
@options.dsn
@options.as_json
@options.settings
@click.pass_obj
def mend(
    hints: Hints,
    plan: Path | None,
    approved: Path | None,
    junction: str | None,
    time_column: str | None,
    force: bool,
    batch_size: int,
    delay: float,
    max_lag: float | None,
    dsn: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Propose repairs that need a person, and apply those approved.

    --plan writes a JSON line for each live playlist that it has a proposal for. Delete or edit
    lines, and give the file to --apply, which journals each change and exits 1 if it skips any.

    Example: playlist-normalizer mend --plan plan.jsonl --junction playlist_tracks
    """
    if plan and not approved:
        with options.connect(dsn) as connection:
            _plan(connection, settings, hints, plan, Scope(junction, time_column), force, as_json)
    elif approved and not (plan or junction or time_column or force):
        pace = Pace(batch_size, delay, max_lag, tell=complain)
        with inputs.json_lines(approved) as lines, options.connect(dsn) as connection:
            repair.announce(connection, settings, hints, ask=True)
            undo = repair.undo_from_now(connection, settings, hints, dsn)
            outcome = repair.follow(mending.run(connection, settings, lines, pace, hints), "Mended")
        skipped = {reason: outcome.skipped[reason] for reason in _SKIPS}
        if as_json:
            say_json(
                {"mended": outcome.written, **skipped, "undo": undo if outcome.written else None}
            )
        else:
            say(f"Mended {outcome.written:,}.", *repair.skips(outcome, _SKIPS))
            say(*["To undo this run:", f"  {undo}"] * bool(outcome.written))
        exit_if(any(ids for reason, ids in skipped.items() if reason != "already"))
    else:
        raise click.UsageError(
            "Give either --plan or --apply; --junction, --time-column and --force go with --plan."
        )


def _plan(
    connection: Connection,
    settings: Settings,
    hints: Hints,
    path: Path,
    scope: Scope,
    force: bool,
    as_json: bool,
) -> None:
    if next_step.check_install(connection, settings) == "other" and not hints.config_file:
        raise Finding(
            "A plan under the wrong settings would lose tracks: pass the install's --config."
        )
    next_step.check_junction(connection, settings, scope.junction)
    default = options.TIME_COLUMN
    if scope.time_column is None and table.describe(connection, settings).has_time_column(default):
        scope = Scope(scope.junction, default)
    summary = planning.PlanSummary()
    with (
        replacing(path) as file,
        progress(table.estimate_rows(connection, settings)) as show,
    ):
        for line in planning.lines(connection, settings, scope, summary, force=force):
            if line:
                file.write(f"{line}\n".encode())
            if summary.scanned % 2000 == 0:
                show(summary.scanned, f"read {summary.scanned:,}")

    if as_json:
        say_json(json_reports.plan(summary))
        return
    say(f"Wrote {summary.proposed:,} proposal(s) to {path}. No row was changed.")
    say_wrapped(*_findings(summary, scope))
    if summary.proposed:
        sentence = "Next, read the file, delete or edit lines, and run:"
        say_step(sentence, [hints.command("mend", "--apply", str(path))])


def _findings(summary: planning.PlanSummary, scope: Scope) -> Iterator[str]:
    for reason, meaning in REASONS.items():
        if summary.reasons[reason]:
            yield f"  {summary.reasons[reason]:>7,}  {meaning}"
    if summary.salt_doubt:
        yield (
            f"No drop is proposed, because {summary.salt_doubt}: check `salt`, `min_length` and"
            " `alphabet`, or add --force if they are right."
        )
    advice = summary.unknown_keys.advice()
    yield from (f"{item}." for item in advice)
    for key, entries in summary.spared_by.most_common(5):
        if key not in {item.key for item in advice}:
            yield (
                f"{counted(entries, 'entry is', 'entries are')} not dropped, because"
                f" `{key[:40]}` resolves. If that is the track, put it first in `track_keys`."
            )
    if scope.time_column is None:
        yield "No missing time is proposed: name a timestamp column with --time-column."
    if summary.still_wrong:
        ids = few(summary.still_wrong_ids, len(summary.still_wrong_ids), summary.still_wrong)
        yield f"{summary.still_wrong:,} would still be wrong; `explain` says why: {ids}."
