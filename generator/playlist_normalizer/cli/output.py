"""Printing. Stored text and users' names never reach the terminal as control characters."""

import dataclasses
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from playlist_normalizer.errors import Finding

_SECONDS_BETWEEN_LINES = 2
_PASSWORD = re.compile(r"(://[^:/\s]*:)\S.*(?=@)|(password\s*=\s*).*", re.IGNORECASE)


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))


def complain(line: str) -> None:
    """A usage error quotes its arguments, and a misplaced connection string may be among them."""
    click.echo(printable(_PASSWORD.sub(r"\1\2***", line)), err=True)


def say_json(report: Any) -> None:
    click.echo(json.dumps(report, default=dataclasses.asdict))


def exit_if(finding: object) -> None:
    if finding:
        raise click.exceptions.Exit(Finding.exit_code)


@contextmanager
def progress(total: int | None) -> Iterator[Callable[[int, str], None]]:
    """Show progress on standard error: a bar on a terminal, else a plain line now and then."""
    if sys.stderr.isatty():
        columns = BarColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=total)
            yield lambda done, text: bar.update(task, completed=done, description=text)
        return

    last = float("-inf")

    def line(done: int, text: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            complain(text)

    yield line
