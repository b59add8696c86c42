import dataclasses
from collections.abc import Iterator
from typing import Any

import click
import psycopg

from playlist_normalizer import database, install, jsontext
from playlist_normalizer.cli import explain, options
from playlist_normalizer.cli.output import printable
from playlist_normalizer.config import Settings
from playlist_normalizer.diagnose import audit
from playlist_normalizer.diagnose import explain as explaining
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

    def write(playlist: int, *ids: str, key: str = settings.sdk_keys[0]) -> None:
        entries = [{key: hashid, settings.sdk_keys[1]: 1700000000} for hashid in ids]
        run("write", playlist, jsontext.dumps({settings.list_key: entries}))

    def show(playlist: int, *, stored: bool = True) -> Iterator[str]:
        if stored:
            yield f"   stored    {run('stored', playlist)[0]}"
        try:
            titles = run("read", playlist)
        except psycopg.DataError as error:
            yield f"   API fails {error.diag.message_primary}"
        else:
            yield f"   API finds {len(titles)} track(s) {', '.join(titles)}".rstrip()

    connection.execute(example_schema())
    run("tracks")
    hashids = [codec(settings).encode(track) for track in (28622946, 123456)]

    yield "1. The SDK writes playlist 1, with two tracks. No error, but it reads back empty."
    write(1, *hashids)
    yield from show(1)

    yield "2. The migration runs. The same write, as playlist 2, now reads back."
    install.apply(connection, settings)
    write(2, *hashids)
    yield from show(2)

    yield "3. An id that does not decode is kept as it was sent, with a warning."
    warnings: list[str] = []
    with database.notices(connection, warnings.append):
        write(3, "no such id!", hashids[1])
    yield from (f"   WARNING   {warning}" for warning in warnings)

    yield "4. Playlist 1 is still broken. `explain` says why, and `backfill` repairs it."
    explained = explain.as_lines(explaining.explain(connection, settings, "1", Scope(), can_mend))
    yield from (f" {line}" for line in explained[1:3])
    *_, totals = backfill.run(connection, settings)
    yield f"   backfill  scanned {totals.scanned}, repaired {totals.repaired}"
    yield from show(1, stored=False)

    yield "5. Playlist 4 was edited while broken, and its track became 0. `mend` brings it back."
    write(4, codec(settings).encode(0))
    run("damage", 4)
    yield from show(4, stored=False)
    scope, planned = Scope("playlist_tracks", only_id="4"), plan.PlanSummary()
    texts = plan.lines(connection, settings, scope, planned, force=True, allow_loss=False)
    lines = plan_lines.read(
        enumerate(map(jsontext.loads, filter(None, texts))), settings, warnings.append
    )
    list(mend.run(connection, settings, lines, Pace(), NO_CONFIG, lambda _: None))
    yield from show(4, stored=False)

    yield "6. `restore` undoes the backfill and the mend, from their journal."
    *_, outcome = restore.run(connection, settings)
    yield f"   restore   restored {outcome.written}"

    yield "7. The SDK renames a key, in playlist 5. The alarm, `audit --strict`, names it."
    write(5, *hashids, key=f"{settings.sdk_keys[0]}_v2")
    summary = audit.AuditSummary()
    for playlist, unknown_keys in audit.scan(connection, settings, Scope(), can_mend):
        summary.add(playlist, unknown_keys)
    yield from (f"   advice    {advice}" for advice in summary.unknown_keys.advice())
