"""The options that several commands share."""

import os
from pathlib import Path
from typing import Any

import click

from playlist_normalizer import config, database
from playlist_normalizer.config import Settings


def _load(_context: click.Context, _option: click.Parameter, path: Path | None) -> Settings:
    return Settings() if path is None else config.load(path)


class Seconds(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "seconds"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        seconds: float = click.FLOAT.convert(value, param, ctx)
        if not 0 <= seconds <= 86400:  # unlike click.FloatRange, this is also false for nan
            self.fail(f"{value} is not from 0 to 86400 seconds.", param, ctx)
        return seconds


settings = click.option(
    "--config",
    "settings",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_load,
    help="Settings, in TOML. With none, the defaults are Audius's.",
)
dsn = click.option(
    "--dsn",
    metavar="DSN",
    help="A postgresql:// URL or key=value pairs. Else DATABASE_URL, else the PG* variables.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Report in JSON.")
wait = click.option(
    "--wait",
    type=Seconds(),
    default=database.DEFAULT_WAIT,
    show_default=True,
    help="How long to keep trying for a lock.",
)


def connect(dsn: str | None) -> database.Connection:
    if dsn is not None and not dsn.strip():  # most often an unset shell variable
        raise click.UsageError("--dsn is empty; leave it out to use DATABASE_URL or PG* variables.")
    return database.connect(dsn or os.environ.get("DATABASE_URL", ""))
