from pathlib import Path

import click

from playlist_normalizer.cli import inputs, mend_plan, options, repair
from playlist_normalizer.cli.output import (
    complain,
    exit_if,
    say,
    say_json,
)
from playlist_normalizer.config import Settings
from playlist_normalizer.diagnose.rows import Scope
from playlist_normalizer.hints import Hints
from playlist_normalizer.operate import mend as mending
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
@click.option("--allow-loss", is_flag=True, help="Also propose the drops that may lose a track.")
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
    allow_loss: bool,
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
            mend_plan.run(
                connection,
                settings,
                hints,
                plan,
                Scope(junction, time_column),
                force=force,
                allow_loss=allow_loss,
                as_json=as_json,
            )
    elif approved and not (plan or junction or time_column or force or allow_loss):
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
            "Give either --plan or --apply; --junction, --time-column, --force and --allow-loss go"
            " with --plan."
        )
