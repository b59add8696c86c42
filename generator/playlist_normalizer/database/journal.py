"""Finding things in the journal."""

from datetime import datetime, timedelta
from typing import NamedTuple

import psycopg

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection, standby
from playlist_normalizer.database.table import Table
from playlist_normalizer.generate import render

_SQL = render.statements("database/journal.sql")


class Journal(NamedTuple):
    exists: bool = False
    is_readable: bool = False  # this role can see all its rows
    has_evidence_column: bool = False


def describe(connection: Connection, settings: Settings) -> Journal:
    rows = standby.fetch(connection, _SQL("exists", settings))
    return Journal(True, *rows[0]) if rows else Journal()


@standby.retried_read
def has_changed(connection: Connection, settings: Settings, since: datetime) -> bool:
    return connection.execute(_SQL("changed", settings), [since]).fetchone() is not None


def spellings(connection: Connection, settings: Settings, table: Table, row_id: str) -> list[str]:
    """Give each text under which the journal has this id."""
    block = "as_spelled" if table.has_integer_ids or table.id_type == "text" else "by_value"
    try:
        rows = standby.fetch(connection, _SQL(block, settings, **table.slots), [row_id])
    except psycopg.DataError:  # it is no value of the id's type
        return []
    return [spelling for (spelling,) in rows]


def moment(connection: Connection, settings: Settings, when: datetime | timedelta) -> datetime:
    """Give a time, or a span before now as a time, by the server's clock."""
    if isinstance(when, datetime):
        return when
    now: datetime = standby.fetch(connection, _SQL("now", settings))[0][0]
    return now - when
