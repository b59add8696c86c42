"""Changing what is installed. Each change is one generated DO block, retried while locked out."""

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.generate import render
from playlist_normalizer.generate.render import Guard
from playlist_normalizer.operate import manifest
from playlist_normalizer.operate.locks import DEFAULT_WAIT, retry_on_lock

_SWITCH = {"D": "DISABLE", "O": "ENABLE", "A": "ENABLE ALWAYS"}


def apply(
    connection: Connection,
    settings: Settings,
    wait: float = DEFAULT_WAIT,
    *,
    guard: Guard = Guard.NOTHING,
) -> list[str]:
    with database.reading(connection):
        recorded = manifest.read(connection, settings)
        changes = [f"changed {item}" for item in manifest.changes(connection, settings, recorded)]
        if recorded.get("revision") == 1:
            changes.append(f"upgraded from revision 1 to {render.REVISION}")
    block = render.install_sql(settings, guard=guard, patience=0)
    return changes + _run(connection, settings, wait, block)


def uninstall(
    connection: Connection, settings: Settings, wait: float = DEFAULT_WAIT, *, purge: bool = False
) -> list[str]:
    return _run(connection, settings, wait, render.uninstall_sql(settings, purge=purge, patience=0))


def switch(
    connection: Connection, settings: Settings, state: str, wait: float = DEFAULT_WAIT
) -> list[str]:
    """Set both triggers to `state`, a letter of pg_trigger.tgenabled."""
    block = render.render("switch.sql", settings, state=state, action=_SWITCH[state], patience=0)
    return _run(connection, settings, wait, block)


def _run(connection: Connection, settings: Settings, wait: float, block: str) -> list[str]:
    """Give the notices of the attempt that succeeded. The block itself tries only once."""

    def attempt() -> list[str]:
        said: list[str] = []
        with database.notices(connection, said.append):
            connection.execute(block)
        return said

    return retry_on_lock(connection, settings, wait, attempt)
