"""Finding things in the journal."""

from datetime import datetime, timedelta

import psycopg

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.database.table import Table
from playlist_normalizer.generate import render

_SQL = render.statements("database/journal.sql")


def exists(connection: Connection, settings: Settings) -> bool:
    return connection.execute(_SQL("exists", settings)).fetchone() is not None


def is_readable(connection: Connection, settings: Settings) -> bool:
    return any(readable for readable, _ in connection.execute(_SQL("exists", settings)))


def has_evidence_column(connection: Connection, settings: Settings) -> bool:
    return any(has_it for _, has_it in connection.execute(_SQL("exists", settings)))


def has_changed(connection: Connection, settings: Settings, since: datetime) -> bool:
    with database.reading(connection):
        return connection.execute(_SQL("changed", settings), [since]).fetchone() is not None


def spellings(connection: Connection, settings: Settings, table: Table, row_id: str) -> list[str]:
    """Give each text under which the journal has this id."""
    block = "as_spelled" if table.has_integer_ids or table.id_type == "text" else "by_value"
    try:
        with database.reading(connection):
            rows = connection.execute(_SQL(block, settings, **table.slots), [row_id])
            return [spelling for (spelling,) in rows]
    except psycopg.DataError:  # it is no value of the id's type
        return []


def moment(connection: Connection, settings: Settings, when: datetime | timedelta) -> datetime:
    """Give a time, or a span before now as a time, by the server's clock."""
    if isinstance(when, datetime):
        return when
    with database.reading(connection):
        now: datetime = connection.execute(_SQL("now", settings)).fetchall()[0][0]
    return now - when
