"""The migration as each runner wants it. A new runner needs a row here and a template."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto

from playlist_normalizer.config import Settings, digest
from playlist_normalizer.errors import BadInput
from playlist_normalizer.generate import render
from playlist_normalizer.generate.render import Guard

DEFAULT_NAME = "playlist_normalizer"
FIRST_INSTALL = "first_install.sql"


def _next_number(taken: Sequence[str]) -> str:
    last = max(taken, key=int, default="0")
    return str(int(last) + 1).zfill(len(last))


def _timestamp(taken: Sequence[str]) -> str:
    return max(f"{datetime.now(UTC):%Y%m%d%H%M%S}", _next_number(taken), key=int)


def _python(sql: str) -> str:
    return sql.replace("\\", "\\\\").replace('"""', r"\"\"\"").replace("\r", r"\r")


def _knex(sql: str) -> str:
    """Knex takes a bare ? for a parameter, and drops every backslash that stands before one."""
    if "\\?" in sql:
        raise BadInput("Knex cannot send a setting that has a backslash before a question mark.")
    return re.sub(r"[\\`]|\$(?={)", r"\\\g<0>", sql.replace("?", "\\?")).replace("\r", r"\r")


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...] = (".sql",)  # the first, unless the name ends in another
    version: Callable[[Sequence[str]], str] | None = None  # for a name that starts with none
    escape: Callable[[str], str] = str
    has_down: bool = True
    reads_lines: bool = False  # whether the runner looks for its own comments, line by line


FORMATS = {
    "alembic": Format((".py",), escape=_python),
    "plain": Format(has_down=False),
    "dbmate": Format(version=_timestamp, reads_lines=True),
    "sql-migrate": Format(version=_next_number, reads_lines=True),
    "liquibase": Format(reads_lines=True),
    "knex": Format((".js", ".cjs"), version=_timestamp, escape=_knex),
}


class Action(Enum):
    """What a runner's file does on the way up."""

    INSTALL = auto()
    FIRST_INSTALL = auto()
    UNINSTALL = auto()


def up_and_down(settings: Settings, earlier: Settings | None) -> tuple[str, str]:
    """With `earlier` settings, down installs those. Both ways are then a change on purpose."""
    if earlier is None:
        return render.install_sql(settings), render.uninstall_sql(settings)
    if earlier.schema != settings.schema:
        raise BadInput("--down-config has another schema, so it is a separate install.")
    up, down = (render.install_sql(each, guard=Guard.NOTHING) for each in (settings, earlier))
    return up, down


def sql_files(settings: Settings, earlier: Settings | None = None) -> dict[str, str]:
    return dict(zip(("install.sql", "uninstall.sql"), up_and_down(settings, earlier), strict=True))


def runner_file(
    kind: str,
    settings: Settings,
    *,
    name: str = DEFAULT_NAME,
    earlier: Settings | None = None,
    down_revision: str | None = None,
    beside: Sequence[str] = (),
    action: Action = Action.INSTALL,
) -> dict[str, str]:
    """Give the one file's name and text. `beside` has the names of the folder's files."""
    form = FORMATS[kind]
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}", name):
        raise BadInput("--name can hold only letters, digits, _, . and -, and names no folder.")
    if earlier and not form.has_down:
        raise BadInput(f"--format {kind} has no way down, so leave out --down-config.")
    if form.reads_lines and any(map(_breaks_a_line, filter(None, [settings, earlier]))):
        raise BadInput(f"{kind} reads its file by lines, so no name or alphabet can break one.")

    suffix = next((end for end in form.suffixes if name.endswith(end)), form.suffixes[0])
    stem = name.removesuffix(suffix)
    if form.version and not re.match("[0-9]+_", stem):
        versions = [match for file in beside if (match := re.match("([0-9]+)[_-](.*)", file))]
        ours = [match[1] for match in versions if match[2] == stem + suffix]
        version = max(ours, key=int) if ours else form.version([match[1] for match in versions])
        stem = f"{version}_{stem}"
    up, down = up_and_down(settings, earlier)
    if action is Action.FIRST_INSTALL:
        up = render.first_install_sql(settings)
    elif action is Action.UNINSTALL:
        up, down = down, up
    # Audius's runner skips a text that it has seen under any name.
    up = f"-- Migration {stem}{suffix}\n{up}"
    revision = digest(f"{down_revision} {up}")[:12]
    if kind == "alembic":
        stem = f"{revision}_{stem}"
    text = render.render(
        f"formats/{kind}.jinja",
        settings,
        up=form.escape(up),
        down=form.escape(down),
        name=stem,
        alembic_revision=revision,
        down_revision=repr(down_revision),
    )
    return {stem + suffix: text}


def _breaks_a_line(settings: Settings) -> bool:
    names = settings.table, settings.column, settings.id_column, settings.schema
    keys = settings.list_key, *settings.track_keys, *settings.any_time_keys
    everything = "".join((*names, *keys, settings.alphabet, settings.fill_time_from or ""))
    return "\n" in everything or "\r" in everything
