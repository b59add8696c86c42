"""How old the data is that a standby shows."""

import time

import psycopg

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.generate import render

_LOOKS = 10
_PAUSE = 0.2


def replay_lag(connection: Connection, settings: Settings) -> float | None:
    """Give the seconds that replay is behind: 0 on a primary, and None if that cannot be known.

    The last transaction is old beside an idle primary too. So its age counts only if the standby
    is not streaming, or does not replay within two seconds what it has received.
    """
    if connection.info.parameter_status("in_hot_standby") != "on":
        return 0
    # From PostgreSQL 19 on, a receiver that is only trying to connect has a row too.
    streaming = ["streaming"] + ["hidden"] * (connection.info.server_version < 190000)
    query, goal = render.render("database/standby.sql", settings), None
    for _ in range(_LOOKS):
        try:
            [(in_recovery, receiver, received, replayed, age)] = connection.execute(query)
        except psycopg.Error:  # Aurora, for one, refuses these functions
            if connection.broken:
                raise
            return None
        goal = received if goal is None else goal
        caught_up = goal is not None and replayed >= goal
        if not in_recovery or (caught_up and receiver in streaming):
            return 0
        time.sleep(_PAUSE)
    if caught_up and receiver == "hidden":
        return None
    return max(float(age), _LOOKS * _PAUSE)  # the primary's clock may be ahead
