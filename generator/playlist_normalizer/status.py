"""Compare the live catalog with what these settings would install. It only reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import psycopg
from psycopg.rows import dict_row

from playlist_normalizer import database, render
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.routines import Routine

_APPLY = "run `playlist-normalizer apply`"
_REMEDIES = {
    "missing": _APPLY,
    "newer": "upgrade playlist-normalizer",
    "outdated": f"pass the --config that it was installed with, or {_APPLY}",
    "hand-edited": _APPLY,
    "disabled": "run `playlist-normalizer enable`",
    "column-renamed": f"put today's column names in the settings, and {_APPLY}",
    "probe-failed": _APPLY,
}


@dataclass(frozen=True)
class Fault:
    state: str
    detail: str
    remedy: str


@dataclass(frozen=True)
class Caution:
    code: str
    detail: str


@dataclass(frozen=True)
class Status:
    state: str  # "current", or the first fault's state
    faults: list[Fault]
    warnings: list[Caution]


class Trigger(NamedTuple):
    name: str
    table: str
    on_root: bool
    state: str
    definition: str


def inspect(connection: Connection, settings: Settings) -> Status:
    with database.reading(connection):
        faults = [Fault(*found, _REMEDIES[found[0]]) for found in _faults(connection, settings)]
        rows = connection.execute(render.statement("status/warnings", settings))
        warnings = [Caution(*row) for row in rows]
    return Status(faults[0].state if faults else "current", faults, warnings)


def triggers(connection: Connection, settings: Settings) -> list[Trigger]:
    rows = connection.execute(render.statement("status/triggers", settings))
    return [Trigger(*row) for row in rows]


def has_journal(connection: Connection, settings: Settings) -> bool:
    return connection.execute(render.statement("status/journal", settings)).fetchone() == (True,)


def _faults(connection: Connection, settings: Settings) -> Iterator[tuple[str, str]]:
    program = render.program(settings, installed=True)
    live = {name: _live(connection, settings, item) for name, item in program.routines.items()}
    unfit = database.table_faults(connection, settings)
    if not (live["manifest"] or live["normalize_row"]):
        yield "missing", "; ".join([f"nothing is installed in schema {settings.schema}", *unfit])
        return
    attached = triggers(connection, settings)
    if unfit:
        yield from (("column-renamed" if attached else "missing", fault) for fault in unfit)
        return

    manifest = _manifest(connection, settings)
    revision = manifest.get("revision")
    if isinstance(revision, int) and revision > render.REVISION:
        yield "newer", f"the install is revision {revision}, and this release has {render.REVISION}"
        return
    if manifest and (revision, manifest.get("fingerprint")) != (
        render.REVISION,
        program.fingerprint,
    ):
        yield "outdated", "the install was made with other settings, or by an older release"
    else:
        for name, routine in program.routines.items():
            if difference := _difference(routine, live[name]):
                yield "hand-edited", f"{settings.schema}.{routine.signature} {difference}"
        yield from _trigger_faults(connection, settings, attached)
        if not has_journal(connection, settings):
            yield "missing", "the backfill's journal is missing"
        if failure := _probe(connection, settings):
            yield "probe-failed", failure
    for trigger in attached:
        if trigger.state not in ("O", "A"):
            yield "disabled", f"trigger {trigger.name} does not fire on {trigger.table}"


def _live(connection: Connection, settings: Settings, routine: Routine) -> dict[str, Any] | None:
    query = render.statement("status/routine", settings)
    return connection.cursor(row_factory=dict_row).execute(query, [routine.signature]).fetchone()


def _manifest(connection: Connection, settings: Settings) -> dict[str, Any]:
    """A manifest that is gone or broken reads as empty, and then shows up as a hand edit."""
    try:
        with connection.transaction():
            row = connection.execute(render.render("queries/manifest.sql", settings)).fetchone()
    except psycopg.DataError:
        return {}
    return (row and row[0]) or {}


def _difference(routine: Routine, live: dict[str, Any] | None) -> str | None:
    if live is None:
        return "is missing"
    expected = {
        "body": routine.body.replace("\r", ""),
        "language": routine.language,
        "arguments": routine.arguments,
        "result": routine.returns,
        "volatility": routine.volatility[0].lower(),
        "parallel": "u" if routine.volatility == "VOLATILE" else "s",
        "security": routine.definer,
        "strictness": False,
        "leakproof": False,
        "cost": 100,
        "rows": 1000 if (routine.returns or "").startswith("TABLE") else 0,
        "settings": [f"{name}={value}" for name, value in routine.settings.items()],
        "owner": True,
        "grants": False,
    }
    live["body"] = live["body"].replace("\r", "")  # install.sql may have been saved with CRLF
    changed = [aspect for aspect, value in expected.items() if live[aspect] != value]
    return f"differs in {', '.join(changed)}" if changed else None


def _trigger_faults(
    connection: Connection, settings: Settings, attached: list[Trigger]
) -> Iterator[tuple[str, str]]:
    rows = connection.execute(render.render("queries/triggers.sql", settings))
    wanted = {row[0]: row[1] for row in rows}
    live = {trigger.name: trigger.definition for trigger in attached if trigger.on_root}
    for name in sorted(wanted.keys() - live.keys()):
        yield "missing", f"trigger {name} is not on {settings.table}"
    for name, definition in live.items():
        if definition != wanted.get(name):
            yield "hand-edited", f"trigger {name} is not as generated"


def _probe(connection: Connection, settings: Settings) -> str | None:
    try:
        with connection.transaction():
            query = render.render("queries/self_test.sql", settings)
            wrong = connection.execute(query).fetchone()
    except psycopg.DatabaseError as error:
        if connection.broken:
            raise
        return f"a known document raised an error: {error.diag.message_primary}"
    return f"the functions give a wrong answer for {wrong[0]}" if wrong else None
