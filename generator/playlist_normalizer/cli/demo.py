import dataclasses
from collections import deque
from collections.abc import Iterator
from typing import Any

import click
import psycopg

from playlist_normalizer import database, install, jsontext
from playlist_normalizer.cli import options
from playlist_normalizer.cli.output import complain, printable
from playlist_normalizer.cli.setup import look_around
from playlist_normalizer.config import Settings
from playlist_normalizer.diagnose import audit
from playlist_normalizer.diagnose.rows import Scope
from playlist_normalizer.generate import render
from playlist_normalizer.hints import NO_CONFIG
from playlist_normalizer.reference import DEFAULTS, codec
from playlist_normalizer.repair import backfill, restore
from playlist_normalizer.repair.mend import apply as mend
from playlist_normalizer.repair.mend import plan, plan_lines
from playlist_normalizer.repair.mend.proposals import can_mend
from playlist_normalizer.repair.pacing import Pace
from playlist_normalizer.scratch import example_schema, server

_SQL = render.statements("cli/demo.sql")
_THEN = 1700000000  # when the first two tracks were added


@click.command()
@options.settings
def demo(settings: Settings) -> None:
    """Show the incident and its fix on a throwaway server.

    It takes the hashid and key settings from --config, and brings a table of its own.

    Example: playlist-normalizer demo
    """
    names = {key: getattr(DEFAULTS, key) for key in ("table", "column", "id_column", "schema")}
    settings = dataclasses.replace(settings, **names, fill_time_from=None, backfill=True)
    with server() as running, database.connect(running.dsn()) as connection:
        for line in _story(connection, settings):
            click.secho(printable(line), bold=not line.startswith(" "))


def _story(connection: database.Connection, settings: Settings) -> Iterator[str]:
    def run(name: str, *arguments: Any) -> list[str]:
        cursor = connection.execute(_SQL(name, settings), arguments or None)
        return [row[0] for row in cursor] if cursor.description else []

    def edit(playlist: int, entries: list[dict[str, Any]], tracks: list[int]) -> None:
        run("edit", playlist, jsontext.dumps({settings.list_key: entries}), tracks)

    def from_app(track: int, time: int = 0) -> dict[str, Any]:
        return dict(zip(settings.sdk_keys, (codec(settings).encode(track), time), strict=True))

    def show(playlist: int) -> str:
        try:
            titles = run("read", playlist)
        except psycopg.DataError as error:
            return f"   API fails {error.diag.message_primary}"
        return f"   API finds {len(titles)} track(s) {', '.join(titles)}".rstrip()

    connection.execute(example_schema())
    run("tracks")
    old, third, fourth = [28622946, 123456], 90210, 4471

    yield "1. An owner has a playlist with two tracks."
    edit(1, [{settings.track_field: track, settings.time_field: _THEN} for track in old], old)
    yield show(1)

    yield "2. They add a third in the app. The list is stored in the SDK's shape, and looks empty."
    edit(1, [*(from_app(track, _THEN) for track in old), from_app(third)], [*old, third])
    yield f"   stored    {run('last_entry', 1)[0]}"
    yield show(1)

    yield "3. They add a fourth. The app saw an empty list, so it sends that track alone."
    edit(1, [from_app(fourth)], [fourth])
    yield show(1)

    yield "4. The trigger is installed, and `backfill` repairs the row. One track is left."
    install.apply(connection, settings)
    deque(backfill.run(connection, settings), maxlen=0)
    yield f"   stored    {run('last_entry', 1)[0]}"
    yield show(1)

    yield "5. `mend` finds the lost tracks in the edit log, and brings them back in order."
    _mend(connection, settings)
    yield show(1)

    yield "6. New writes are normalized. An id that does not decode is kept, with a warning."
    warnings: list[str] = []
    with database.notices(connection, warnings.append):
        edit(2, [{settings.sdk_keys[0]: "no such id!"}, from_app(third)], [third])
    yield f"   WARNING   {warnings[0]}"
    yield show(2)

    yield "7. `restore` undoes the backfill and the mend, from their journal."
    *_, outcome = restore.run(connection, settings)
    yield f"   restore   undid {outcome.written} changes"

    yield "8. The SDK renames a key. The alarm, `audit --strict`, names it."
    edit(3, [{f"{settings.sdk_keys[0]}_v2": codec(settings).encode(third)}], [])
    summary = audit.AuditSummary()
    for playlist, unknown_keys in audit.scan(connection, settings, Scope(), can_mend):
        summary.add(playlist, unknown_keys)
    yield from (f"   advice    {advice}" for advice in summary.unknown_keys.advice())


def _mend(connection: database.Connection, settings: Settings) -> None:
    scope = look_around(connection, settings, NO_CONFIG, options.Evidence()).scope
    texts = plan.lines(
        connection, settings, scope, plan.PlanSummary(), force=True, allow_loss=False
    )
    planned = enumerate(map(jsontext.loads, filter(None, texts)))
    lines = plan_lines.read(planned, settings, complain)
    deque(mend.run(connection, settings, lines, Pace(), NO_CONFIG, lambda *_: None), maxlen=0)
