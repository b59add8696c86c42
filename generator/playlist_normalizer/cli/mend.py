from pathlib import Path

import click

from playlist_normalizer.cli import mend_apply, mend_plan, options
from playlist_normalizer.cli.output import (
    complain,
)
from playlist_normalizer.config import Settings
from playlist_normalizer.hints import Hints
from playlist_normalizer.repair.mend.reasons import Reason
from playlist_normalizer.repair.pacing import Pace


@click.command()
@click.option("--plan", type=options.FILE, help="Write proposals to this file, and change no row.")
@click.option("--apply", "approved", type=options.FILE, help="Carry out the plan in this file.")
@options.evidence
@options.time_column
@options.force
@click.option("--allow-loss", is_flag=True, help="Also propose the drops that may lose a track.")
@click.option(
    "--only",
    type=click.Choice([reason.value for reason in Reason]),
    metavar="REASON",
    multiple=True,
    help="Apply only the lines that have no other reason. Repeat it for more reasons.",
)
@click.option("--dry-run", is_flag=True, help="Show what --apply would change, as a diff.")
@options.pacing
@options.dsn
@options.as_json
@options.settings
@click.pass_obj
def mend(
    hints: Hints,
    plan: Path | None,
    approved: Path | None,
    evidence: options.Evidence,
    time_column: str | None,
    force: bool,
    allow_loss: bool,
    only: tuple[str, ...],
    dry_run: bool,
    batch_size: int,
    delay: float,
    max_lag: float | None,
    ignored: tuple[str, ...],
    dsn: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Propose repairs that need a person, and apply those approved.

    --plan writes a JSON line for each live playlist that it has a proposal for. Delete or edit
    lines, and give the file to --apply, which journals each change and exits 1 if it skips any.

    Example: playlist-normalizer mend --plan plan.jsonl --junction playlist_tracks
    """
    if plan and not (approved or only or dry_run):
        with options.connect(dsn) as connection:
            mend_plan.run(
                connection,
                settings,
                hints,
                plan,
                evidence,
                time_column,
                force=force,
                allow_loss=allow_loss,
                as_json=as_json,
            )
    elif approved and not (plan or any(evidence) or time_column or force or allow_loss):
        pace = Pace(batch_size, delay, max_lag, dry_run, complain, ignored)
        mend_apply.run(dsn, settings, hints, approved, pace, only=set(only), as_json=as_json)
    else:
        raise click.UsageError(
            "Give either --plan, which takes --junction, --edits, --outage, --time-column, --force"
            " and --allow-loss, or --apply, which takes --only and --dry-run."
        )
