"""The commands that change old rows."""

import dataclasses

import click

from playlist_normalizer import backfill as backfilling
from playlist_normalizer import database
from playlist_normalizer import restore as restoring
from playlist_normalizer.cli import options
from playlist_normalizer.cli.output import complain, exit_if, progress, say, say_json
from playlist_normalizer.config import Settings

_IDS_SHOWN = 20


@click.command()
@click.option(
    "--batch-size",
    type=click.IntRange(1, 100_000),
    metavar="N",
    default=backfilling.BATCH_SIZE,
    show_default=True,
    help="Rows in each transaction.",
)
@click.option(
    "--delay", type=options.Seconds(), default=0, help="A pause after each batch that wrote."
)
@click.option("--dry-run", is_flag=True, help="Count what would change; lock and write nothing.")
@click.option("--force", is_flag=True, help="Go on even if most sampled hashids do not decode.")
@options.dsn
@options.as_json
@options.settings
def backfill(
    batch_size: int,
    delay: float,
    dry_run: bool,
    force: bool,
    dsn: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Repair old playlists, and journal each change.

    It is safe beside live writers. If it is stopped, run it again. It exits 1 if repairable rows
    remain.

    Example: playlist-normalizer backfill --batch-size 200 --delay 0.1
    """
    verb = "would repair" if dry_run else "repaired"
    with (
        options.connect(dsn) as connection,
        database.notices(connection, complain),
        progress(backfilling.estimate_rows(connection, settings) or None) as show,
    ):
        for totals in backfilling.run(
            connection, settings, batch_size=batch_size, delay=delay, dry_run=dry_run, force=force
        ):
            counts = f"{totals.scanned:,}, {verb} {totals.repaired:,}"
            show(totals.scanned, f"scanned {counts}")
    if as_json:
        say_json({**dataclasses.asdict(totals), "dry_run": dry_run})
    else:
        say(f"Scanned {counts}.")
        if totals.locked:
            say(f"{totals.locked:,} stayed locked by other sessions: run the backfill again.")
        if totals.failed:
            say(f"{totals.failed:,} could not be repaired; the warnings above name them.")
    exit_if(totals.locked or totals.failed or (dry_run and totals.repaired))


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Restore every journaled playlist.")
@options.dsn
@options.as_json
@options.settings
def restore(
    ids: tuple[str, ...], everything: bool, dsn: str | None, as_json: bool, settings: Settings
) -> None:
    """Put back what the backfill replaced.

    It skips playlists whose contents were edited since, and then exits 1.

    Example: playlist-normalizer restore 17 4211
    """
    if everything == bool(ids):
        raise click.UsageError("Give either playlist ids or --all.")
    with options.connect(dsn) as connection:
        outcome = restoring.run(connection, settings, None if everything else ids)
    skipped = {
        "edited since the backfill": outcome.edited,
        "deleted since the backfill": outcome.deleted,
        "locked by other sessions": outcome.locked,
        "rejected by a constraint or trigger": outcome.rejected,
        "not in the journal": outcome.not_in_journal,
    }
    if as_json:
        say_json(outcome)
    else:
        say(f"Restored {outcome.restored:,}.")
        for reason, left in skipped.items():
            if left:
                more = ", ... (--json lists all)" if len(left) > _IDS_SHOWN else "."
                say(f"Skipped {len(left):,} {reason}: {', '.join(left[:_IDS_SHOWN])}{more}")
    exit_if(any(skipped.values()))
