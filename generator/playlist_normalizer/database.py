"""Connecting, short transactions, and the bounded wait for locks."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg
import tenacity
from psycopg.conninfo import conninfo_to_dict

from playlist_normalizer import render, slots
from playlist_normalizer.config import Settings
from playlist_normalizer.errors import BadInput, DatabaseFailure, Failure, Finding

Connection = psycopg.Connection[tuple[Any, ...]]
T = TypeVar("T")

DEFAULT_WAIT = 60.0
_LOCK_ERRORS = (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected)


def connect(dsn: str) -> Connection:
    """An empty `dsn` leaves everything to libpq's PG* variables."""
    given = _parse(dsn)
    options: dict[str, Any] = {}
    if "connect_timeout" not in given and "PGCONNECT_TIMEOUT" not in os.environ:
        options["connect_timeout"] = 10
    connection = psycopg.connect(
        dsn,
        autocommit=True,
        client_encoding="utf8",
        fallback_application_name="playlist-normalizer",
        cursor_factory=psycopg.RawCursor,  # $1 parameters, so that a % in a name is only a %
        prepare_threshold=None,  # a transaction pooler may not keep prepared statements
        **options,
    )
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    return connection


def _parse(dsn: str) -> dict[str, Any]:
    """libpq's errors quote the pieces of a string it misread, and a password may be among them."""
    try:
        given = conninfo_to_dict(dsn)
    except (psycopg.ProgrammingError, UnicodeError):
        raise BadInput(
            "The connection string is neither a postgresql:// URL nor key=value pairs."
        ) from None
    stray_at = re.match(r"\w+://[^@/]*(@[^/?]*|/[^?]*)@", dsn)
    if stray_at or not re.fullmatch("[0-9, ]*", str(given.get("port", ""))):
        raise BadInput(
            "The connection string has a bad host or port; in a URL, write @ as %40 and / as %2F."
        )
    return given


@contextmanager
def reading(connection: Connection) -> Iterator[None]:
    """A read-only transaction in which no row is hidden and names print the same for everyone."""
    with connection.transaction(force_rollback=True):
        connection.execute(
            "SET TRANSACTION READ ONLY; SET LOCAL search_path = pg_catalog, pg_temp;"
            "SET LOCAL quote_all_identifiers = off; SET LOCAL row_security = off;"
            "SET LOCAL jit = off; SET LOCAL lock_timeout = '5s';"
            "SET LOCAL enable_memoize = off"  # a cache of whole documents would only cost memory
        )
        yield


@contextmanager
def notices(connection: Connection, receive: Callable[[str], None]) -> Iterator[None]:
    def handler(notice: psycopg.errors.Diagnostic) -> None:
        receive(notice.message_primary or "")

    connection.add_notice_handler(handler)
    try:
        yield
    finally:
        connection.remove_notice_handler(handler)


def table_faults(connection: Connection, settings: Settings) -> list[str]:
    rows = connection.execute(render.render("queries/table_faults.sql", settings))
    return list(dict.fromkeys(fault for (fault,) in rows if fault))


def patiently(
    connection: Connection, settings: Settings, wait: float, attempt: Callable[[], T]
) -> T:
    """Repeat `attempt` while it times out on a lock. Queued writers get through in the pauses."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_LOCK_ERRORS),
        wait=tenacity.wait_exponential(multiplier=0.5, max=4) + tenacity.wait_random(0, 0.25),
        stop=tenacity.stop_before_delay(wait),
        reraise=True,
    )
    try:
        return retrying(attempt)
    except _LOCK_ERRORS:
        holders = connection.execute(render.render("queries/blockers.sql", settings)).fetchall()
        named = "; ".join(holder for (holder,) in holders) or "a session that has since let go"
        raise DatabaseFailure(f"Gave up waiting for a lock, which is held by {named}.") from None


def explain(error: psycopg.Error) -> Failure:
    """Give a driver's error as one sentence."""
    message = " ".join((error.diag.message_primary or str(error).split("\n")[0]).split())
    sentence = f"{message[:1].upper()}{message[1:].rstrip('.')}."
    return Finding(sentence) if error.sqlstate == slots.REFUSAL else DatabaseFailure(sentence)
