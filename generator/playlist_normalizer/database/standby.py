"""How old the data is that a standby shows."""

import time

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.generate import render

_LOOKS = 10
_PAUSE = 0.2


def replay_lag(connection: Connection, settings: Settings) -> float:
    """Give the seconds that replay is behind; 0 on a primary.

    The last transaction is old beside an idle primary too. So its age counts only if the standby
    is not streaming, or does not replay within two seconds what it has received.
    """
    if connection.info.parameter_status("in_hot_standby") != "on":
        return 0
    query, goal = render.render("database/standby.sql", settings), None
    for _ in range(_LOOKS):
        [(in_recovery, streaming, received, replayed, age)] = connection.execute(query)
        goal = received if goal is None else goal
        if not in_recovery or (streaming and goal is not None and replayed >= goal):
            return 0
        time.sleep(_PAUSE)
    return max(float(age), _LOOKS * _PAUSE)  # the primary's clock may be ahead
