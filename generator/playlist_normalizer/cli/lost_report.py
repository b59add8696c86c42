"""What `audit`, `explain` and `mend --plan` say about lost tracks and the edit log."""

from collections.abc import Iterator
from datetime import UTC

from playlist_normalizer.cli.output import counted
from playlist_normalizer.diagnose.lost.counts import LostCount
from playlist_normalizer.diagnose.lost.rules import CANDIDATE, REPORTED
from playlist_normalizer.diagnose.rows import Scope

_MEANINGS = (
    "lost, with no sign that the owner meant it",
    "probably lost, but the owner may have removed them on purpose",
    "removed after the playlist broke, perhaps on purpose; this is not an error",
)


def counts(lost: LostCount) -> Iterator[str]:
    if lost.playlists:
        returning = lost.tracks.total() - lost.tracks[CANDIDATE]
        tracks = counted(returning, "lost track", "lost tracks")
        yield f"{tracks} can come back to {counted(lost.playlists, 'playlist', 'playlists')}."
    elif lost.tracks[CANDIDATE]:
        yield "No lost track can come back, but some removed tracks are in doubt."
    for kind, meaning in zip(REPORTED, _MEANINGS, strict=True):
        if lost.tracks[kind]:
            tracks = counted(lost.tracks[kind], "track", "tracks")
            playlists = counted(lost.playlists_with[kind], "playlist", "playlists")
            yield f"  {kind.label:<17}{tracks} in {playlists}: {meaning}"


def blind_spots(scope: Scope) -> Iterator[str]:
    """Say what this run could not see."""
    if scope.junction is not None and scope.log is None:
        yield (
            "Without --edits, this cannot see tracks that were lost through the app, which leaves"
            " no zeros. At Audius, add `--edits etl_manage_entities`."
        )
    elif scope.log and scope.log.unusable:
        yield (
            f"Passed over {counted(scope.log.unusable, 'row', 'rows')} of the edit log: not JSON,"
            " of another shape, too large or too deeply nested."
        )


def log_span(lost: LostCount, scope: Scope) -> Iterator[str]:
    if scope.log is None:
        return
    begins, first_edit = (
        f"{time.astimezone(UTC):%FT%TZ}"
        for time in (scope.log.begins, scope.log.first_playlist_edit)
    )
    yield (
        f"The edit log begins at {begins}, and its first playlist edit is from {first_edit}."
        " It cannot show a list that was last written before then."
    )
    if lost.hidden_span:
        yield (
            "The lists that proved to be hidden were written between the two times below. The real"
            " outage may be longer, so widen them if you know better, and add the option:"
        )
        yield f"  {outage_option(lost)}"


def outage_option(lost: LostCount) -> str | None:
    return lost.hidden_span and f"--outage {lost.hidden_span}"
