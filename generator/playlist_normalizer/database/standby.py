"""Reading from a standby: how old its data is, and its conflicts with recovery."""

import time
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import psycopg
import tenacity

from playlist_normalizer import database
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.database.connection import AFTER_CONFLICT
from playlist_normalizer.generate import render

T = TypeVar("T")
P = ParamSpec("P")

_LOOKS = 25
_PAUSE = 0.2


def read(connection: Connection, queries: Callable[[], T]) -> T:
    """Run `queries` in a read-only transaction, and again if a standby's recovery ends that.

    Recovery can cancel any statement, however short, so every read must come through here. Inside
    a transaction, `queries` become part of it, because only a whole transaction can be repeated.
    """
    if not _is_idle(connection):
        return queries()

    def attempt() -> T:
        with database.reading(connection):
            return queries()

    return retry_on_conflict(connection, attempt)


def fetch(connection: Connection, query: str, arguments: list[Any] | None = None) -> list[Any]:
    """Run one query through `read`."""
    return read(connection, lambda: connection.execute(query, arguments).fetchall())


def retried_read(
    function: Callable[Concatenate[Connection, P], T],
) -> Callable[Concatenate[Connection, P], T]:
    """Run each call of `function` through `read`. It must be safe to repeat."""

    @wraps(function)
    def reading(connection: Connection, /, *arguments: P.args, **options: P.kwargs) -> T:
        return read(connection, lambda: function(connection, *arguments, **options))

    return reading


def retry_on_conflict(connection: Connection, transaction: Callable[[], T]) -> T:
    if not _is_standby(connection):
        return transaction()

    def reconnect_unless_idle() -> None:
        """Recovery can end the session or cancel its ROLLBACK, and psycopg then raises nothing."""
        if not _is_idle(connection):
            connection.reopen()

    def attempt() -> T:
        reconnect_unless_idle()
        result = transaction()
        reconnect_unless_idle()
        return result

    retrying = AFTER_CONFLICT.copy(
        retry=tenacity.retry_if_exception(partial(is_conflict, connection)),
        # After a cancelled BEGIN, psycopg 3.2 miscounts its transactions, so drop the session.
        before_sleep=lambda _: connection.driver.close(),
    )
    return retrying(attempt)


def is_conflict(connection: Connection, error: BaseException) -> bool:
    """Recovery cancels a statement, or ends the session if that is between two statements."""
    cancelled = (psycopg.errors.SerializationFailure, psycopg.errors.DeadlockDetected)
    lost = isinstance(error, psycopg.Error) and connection.driver.broken
    return isinstance(error, cancelled) or lost


def replay_lag(connection: Connection, settings: Settings) -> float | None:
    """Give the seconds that replay is behind: 0 on a primary, and None if that cannot be known.

    The last transaction is old beside an idle primary too. So its age counts only if the standby
    is paused, is not streaming, or does not replay within five seconds what it has received.
    """
    if not _is_standby(connection):
        return 0
    # From PostgreSQL 19 on, a receiver that is only trying to connect has a row too.
    streaming = ["streaming"] + ["hidden"] * (connection.driver.info.server_version < 190000)
    query, goal = render.render("database/standby.sql", settings), None
    for _ in range(_LOOKS):
        try:
            [(in_recovery, is_paused, receiver, received, replayed, age)] = fetch(connection, query)
        except psycopg.Error as error:  # Aurora, for one, refuses these functions
            if is_conflict(connection, error):
                raise
            return None
        goal = received if goal is None else goal
        caught_up = goal is not None and replayed >= goal and not is_paused
        if not in_recovery or (caught_up and receiver in streaming):
            return 0
        time.sleep(_PAUSE)
    if caught_up and receiver == "hidden":
        return None
    return max(float(age), _LOOKS * _PAUSE)  # the primary's clock may be ahead


def _is_standby(connection: Connection) -> bool:
    return connection.driver.info.parameter_status("in_hot_standby") == "on"


def _is_idle(connection: Connection) -> bool:
    return connection.driver.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
