"""The commands that messages suggest. Each must work as it stands, so it repeats --config."""

import re
import shlex
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path

from playlist_normalizer import database

config_file: ContextVar[Path | None] = ContextVar("config_file", default=None)


def command(*words: str) -> str:
    path = config_file.get()
    return shlex.join(["playlist-normalizer", *words, *(["--config", str(path)] if path else [])])


def with_config(message: str) -> str:
    """Complete each `playlist-normalizer ...` in a message from the layers below."""

    def complete(match: re.Match[str]) -> str:
        return f"`{command(*match[1].split())}`" if config_file.get() else match[0]

    return re.sub(r"`playlist-normalizer ([a-z -]+?)(?: --config FILE)?`", complete, message)


def undo(started: datetime, dsn: str | None) -> str:
    where = ["--dsn", database.without_password(dsn)] if dsn else []
    return command("restore", "--since", started.isoformat(), *where)
