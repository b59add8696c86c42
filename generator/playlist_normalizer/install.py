"""Changing what is installed. Each change is one generated DO block, retried while locked out."""

from playlist_normalizer import database, render
from playlist_normalizer.config import Settings
from playlist_normalizer.database import DEFAULT_WAIT, Connection

_SWITCH = {"D": "DISABLE", "O": "ENABLE", "A": "ENABLE ALWAYS"}


def apply(connection: Connection, settings: Settings, wait: float = DEFAULT_WAIT) -> list[str]:
    return _run(connection, settings, wait, render.render("install.sql", settings))


def uninstall(
    connection: Connection, settings: Settings, wait: float = DEFAULT_WAIT, *, purge: bool = False
) -> list[str]:
    return _run(connection, settings, wait, render.render("uninstall.sql", settings, purge=purge))


def switch(
    connection: Connection, settings: Settings, state: str, wait: float = DEFAULT_WAIT
) -> list[str]:
    """Set both triggers to `state`, a letter of pg_trigger.tgenabled."""
    block = render.render("switch.sql", settings, state=state, action=_SWITCH[state])
    return _run(connection, settings, wait, block)


def _run(connection: Connection, settings: Settings, wait: float, block: str) -> list[str]:
    """Give the notices of the attempt that succeeded."""

    def attempt() -> list[str]:
        said: list[str] = []
        with database.notices(connection, said.append):
            connection.execute(block)
        return said

    return database.patiently(connection, settings, wait, attempt)
