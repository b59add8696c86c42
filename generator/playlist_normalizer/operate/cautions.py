"""What in the database can get round the trigger, or be upset by it or by a repair."""

from dataclasses import dataclass

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.generate import render

_SQL = render.statements("operate/cautions.sql")
HARM_REPLICATION = ("published_journal", "keyless_subscriber")


@dataclass(frozen=True)
class Caution:
    code: str
    detail: str


def of_install(connection: Connection, settings: Settings) -> list[Caution]:
    with database.reading(connection):
        return [Caution(*row) for row in connection.execute(_SQL("install", settings))]


def of_repair(connection: Connection, settings: Settings) -> list[Caution]:
    """Give what changing old rows will set off."""
    found = [item for item in of_install(connection, settings) if item.code in HARM_REPLICATION]
    with database.reading(connection):
        names = [name for (name,) in connection.execute(_SQL("update_triggers", settings))]
    if names:
        detail = (
            f"each change fires your UPDATE triggers ({', '.join(names)}), "
            "and no restore brings back what they change"
        )
        found.append(Caution("update_triggers", detail))
    return found
