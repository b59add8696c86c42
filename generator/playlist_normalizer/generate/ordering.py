"""The order in which each runner takes the files of its folder."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any


def by_version(name: str) -> Any:
    """As `sort -V`: digits count as numbers, letters go first, and the ending counts last."""

    def runs(text: str) -> list[tuple[list[int], int]]:
        return [
            (
                [-1 if c == "~" else ord(c) + 256 * (not c.isalpha()) for c in other] + [0],
                int(digits or 0),
            )
            for other, digits in re.findall("([^0-9]*)([0-9]*)", text)
        ]

    return runs(re.sub(r"(?<=.)(\.[A-Za-z~][A-Za-z0-9~]*)*$", "", name)), runs(name), name


def by_number(name: str) -> Any:
    """As sql-migrate: by the digits that start a name, and last the names with none."""
    digits = version_of(name)
    return not digits, int(digits or 0), name


def version_of(name: str) -> str:
    return name[: len(name) - len(name.lstrip("0123456789"))]


def numbers(taken: Sequence[str]) -> list[str]:
    """Give the versions that a new file could have, the best first."""
    return [_after(max(taken, key=int, default="0"))]


def timestamps(taken: Sequence[str]) -> list[str]:
    """As a string, a timestamp sorts before the version 3, and then only a 4 will do."""
    now = max(f"{datetime.now(UTC):%Y%m%d%H%M%S}", *numbers(taken), key=int)
    return [now, _after(max(taken, default="0"))]


def _after(version: str) -> str:
    return str(int(version) + 1).zfill(len(version))


def other_alembic_head(sources: Mapping[str, str], down_revision: str | None) -> str | None:
    """Give a file that no revision follows, apart from the one that the new file does."""

    def assigned(variable: str, source: str) -> list[str]:
        found = re.search(rf"^{variable}\b[^=\n]*=\s*(\([^)]*|.*)", source, re.MULTILINE)
        return re.findall(r"""["']([^"']+)["']""", found[1]) if found else []

    followed = {down_revision, *(r for s in sources.values() for r in assigned("down_revision", s))}
    heads = (
        file for file in sources if not followed.issuperset(assigned("revision", sources[file]))
    )
    return max(heads, default=None)
