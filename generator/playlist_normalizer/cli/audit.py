import dataclasses

import click

from playlist_normalizer.audit import Summary, Tally, scan
from playlist_normalizer.backfill import estimate_rows
from playlist_normalizer.cli import options
from playlist_normalizer.cli.output import exit_if, progress, say, say_json
from playlist_normalizer.config import Settings

_VERDICTS = {"canonical": "canonical", "repairable": "repairable", "needs_person": "need a person"}
_TRACKS_SHOWN = 5


@click.command()
@click.option("--junction", metavar="TABLE", help="Also compare with this table's live tracks.")
@click.option(
    "--list",
    "as_list",
    is_flag=True,
    help="In place of the summary, print a JSON line for each playlist that needs attention.",
)
@options.dsn
@options.as_json
@options.settings
def audit(
    junction: str | None, as_list: bool, dsn: str | None, as_json: bool, settings: Settings
) -> None:
    """Count the playlists that are already broken.

    It only reads, needs nothing installed, and works on a replica. It exits 1 if a backfill would
    change anything, or if the junction disagrees.

    Example: playlist-normalizer audit --junction playlist_tracks
    """
    summary = Summary()
    with (
        options.connect(dsn) as connection,
        progress(estimate_rows(connection, settings) or None) as show,
    ):
        for playlist in scan(connection, settings, junction):
            summary.add(playlist)
            if as_list and playlist.needs_attention:
                line = dataclasses.asdict(playlist)
                del line["example"]
                say_json(line)
            if summary.playlists % 2000 == 0:
                show(summary.playlists, f"read {summary.playlists:,}")
    if not as_list:
        say_json(summary) if as_json else say(*describe(summary))
    exit_if(not summary.clean)


def describe(summary: Summary) -> list[str]:
    def row(label: str, tally: Tally) -> str:
        return f"{label:<22}{tally.playlists:>10,}{tally.fail_read:>22,}"

    lines = [f"{'':<22}{'playlists':>10}{'fail the API read':>22}"]
    lines += [row(label, summary.verdicts[verdict]) for verdict, label in _VERDICTS.items()]
    if summary.problems:
        lines += ["", "By problem:"]
        lines += [row(f"  {code}", tally) for code, tally in sorted(summary.problems.items())]
    for playlist in summary.examples:
        before, after = playlist.example or []
        lines += ["", f"Playlist {playlist.id}:", f"  before  {before}", f"  after   {after}"]
    if summary.junction:
        agrees, empty, differs = (
            summary.junction.get(key, 0) for key in ("agrees", "stored_empty", "differs")
        )
        lines += ["", f"Junction: {agrees:,} agree, {empty:,} stored empty, {differs:,} differ."]
        lines += [
            f"  playlist {playlist.id}: only in the junction {_few(playlist.only_in_junction)},"
            f" only in the contents {_few(playlist.only_in_contents)}"
            for playlist in summary.junction_examples
        ]
    ending = f"A backfill would change {summary.would_change:,} of {summary.playlists:,} playlists."
    return [*lines, "", ending]


def _few(tracks: list[int] | None) -> str:
    more = len(tracks or ()) - _TRACKS_SHOWN
    return str((tracks or [])[:_TRACKS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
