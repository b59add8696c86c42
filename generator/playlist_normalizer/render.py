"""Settings -> SQL text. Nothing here needs a connection."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2

from playlist_normalizer import known_answers, slots
from playlist_normalizer.config import Settings
from playlist_normalizer.routines import Calls, Routine

# Raise this with every release that changes what install.sql creates. A migration refuses to
# replace or remove an install of a higher revision.
REVISION = 1

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("playlist_normalizer"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class Program:
    """The routines for one set of settings, and all that other templates need to use them."""

    routines: dict[str, Routine]
    fingerprint: str
    context: dict[str, Any]


def render(template: str, settings: Settings, **options: Any) -> str:
    """A string in `options` goes into the SQL as it is, so it must be quoted already."""
    return _fill(template, {**program(settings, installed=True).context, **options})


def statement(path: str, settings: Settings, *, installed: bool = True, **options: Any) -> str:
    """Render "file/block": one of the statements that share a file in templates/queries.

    With `installed=False`, calls of our functions become subqueries.
    """
    file, block = path.split("/")
    template = _TEMPLATES.get_template(f"queries/{file}.sql")
    context = template.new_context({**program(settings, installed=installed).context, **options})
    return "".join(template.blocks[block](context))


def sql_files(settings: Settings) -> dict[str, str]:
    return {
        "install.sql": render("install.sql", settings),
        "uninstall.sql": render("uninstall.sql", settings, purge=False),
    }


def alembic_files(settings: Settings, down_revision: str | None) -> dict[str, str]:
    files = sql_files(settings)
    revision = slots.digest(f"{down_revision} {files['install.sql']}")[:12]
    install, uninstall = (
        text.replace("\\", "\\\\").replace('"""', r"\"\"\"").replace("\r", r"\r")
        for text in files.values()
    )
    context = {"revision": revision, "down_revision": repr(down_revision)}
    source = _fill("alembic.py.jinja", {**context, "install": install, "uninstall": uninstall})
    return {f"{revision}_playlist_normalizer.py": source}


@cache
def program(settings: Settings, /, *, installed: bool) -> Program:
    """There is one way to call this, because the cache would keep a copy for each."""
    context = slots.build(settings)
    routines: dict[str, Routine] = {}

    def define(*head: Any, caller: Callable[[], str], **attributes: Any) -> str:
        name, arguments, returns = head
        routines[name] = Routine(name, arguments, returns, caller(), **attributes)
        return _fill("routines/create.sql", {**context, "routine": routines[name]})

    context |= {
        "define": define,
        "fn": Calls(routines, context["schema"] if installed else None),
        "routines": routines,
        "revision": REVISION,
        "digest": slots.digest,
        "known_answers": [tuple(map(slots.text, row)) for row in known_answers.build(settings)],
    }
    context["definitions"] = _fill("routines/all.sql", context)
    created = [(routine.name, routine.body) for routine in routines.values()]
    fingerprint = slots.digest(json.dumps([created, _fill("queries/triggers.sql", context)]))
    context["manifest"] = _fill("routines/manifest.sql", {**context, "fingerprint": fingerprint})
    return Program(routines, fingerprint, context)


def _fill(template: str, context: dict[str, Any]) -> str:
    return _TEMPLATES.get_template(template).render(context)
