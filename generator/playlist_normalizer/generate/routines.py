"""The routines that a migration creates, read back from its text.

`status` compares them with the live catalog, and the manifest lists them.
"""

import re
from dataclasses import dataclass

from playlist_normalizer.config import digest


@dataclass(frozen=True)
class Routine:
    """Templates write arguments, results and settings as PostgreSQL prints them."""

    name: str
    arguments: str
    returns: str | None  # None for a procedure
    attributes: str  # from LANGUAGE up to AS
    body: str

    @property
    def signature(self) -> str:
        inputs = (part.removeprefix("IN ") for part in self.arguments.split(", ") if part)
        types = (part.split(" DEFAULT ")[0].split(" ", 1) for part in inputs)
        return f"{self.name}({', '.join(kind for name, kind in types if name != 'OUT')})"

    @property
    def head_digest(self) -> str:
        """A digest of all that CREATE OR REPLACE cannot change."""
        return digest(self.arguments + (self.returns or ""))

    @property
    def settings(self) -> list[str]:
        found = re.findall(r"^SET (\w+) = '?([^'\n]*)", self.attributes, re.MULTILINE)
        return [f"{name}={value}" for name, value in found]


def parse(definitions: str, quoted_schema: str, tag: str) -> dict[str, Routine]:
    pattern = (
        rf"CREATE OR REPLACE \w+ {re.escape(quoted_schema)}\.(\w+)\((.*?)\)\n"
        rf"(?:RETURNS ([^\n]*)\n)?(LANGUAGE .*?)\sAS \$body{tag}\$(.*?)\$body{tag}\$;"
    )
    return {
        name: Routine(name, " ".join(arguments.split()), returns or None, attributes, body)
        for name, arguments, returns, attributes, body in re.findall(pattern, definitions, re.S)
    }
