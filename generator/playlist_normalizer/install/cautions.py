"""Warnings about things that bypass the trigger, or that it or a repair can disturb."""

from dataclasses import dataclass

from playlist_normalizer.config import Settings, split_table
from playlist_normalizer.database import Connection, standby
from playlist_normalizer.generate import quoting, render
from playlist_normalizer.hints import Hints

_SQL = render.statements("install/cautions.sql")
HARM_REPLICATION = ("published_journal", "keyless_subscriber")


@dataclass(frozen=True)
class Caution:
    code: str
    detail: str
    command: str | None = None  # the one that `detail` suggests


@standby.retried_read
def of_install(connection: Connection, settings: Settings, hints: Hints) -> list[Caution]:
    rows = connection.execute(_SQL("install", settings)).fetchall()
    found = []
    for code, detail, words in rows:
        command = hints.command(*words) if words else None
        found.append(Caution(code, f"{detail} `{command}`" if command else detail, command))
    return found


@standby.retried_read
def of_paging(connection: Connection, settings: Settings, name: str) -> list[Caution]:
    """Give the indexes that the table `name` lacks, to find a playlist's rows by its id."""
    query = render.render("shared/missing_indexes.sql", settings, paged="$1")
    rows = connection.execute(query, [quoting.name(*split_table(name, "--junction"))])
    return [Caution("no_index", detail) for (detail,) in rows]


def of_repair(connection: Connection, settings: Settings, hints: Hints) -> list[Caution]:
    """Give what changing old rows will set off."""
    found = [
        item for item in of_install(connection, settings, hints) if item.code in HARM_REPLICATION
    ]
    found += of_paging(connection, settings, settings.table)
    names = [name for (name,) in standby.fetch(connection, _SQL("update_triggers", settings))]
    if names:
        detail = (
            f"each change fires your UPDATE triggers ({', '.join(names)}), "
            "and `restore` does not undo what they change"
        )
        found.append(Caution("update_triggers", detail))
    return found
