"""The SQL functions that templates define, kept as data.

One definition serves three readers: the migration creates it, `status` compares it with the live
catalog, and read-only work that cannot count on an install spells it out as a subquery.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Routine:
    """`arguments` and `returns` are written exactly as PostgreSQL prints them."""

    name: str
    arguments: str
    returns: str | None  # None for a procedure
    source: str
    form: str = "expression"  # or "query", or "block" for a whole PL/pgSQL body
    steps: Mapping[str, str] = field(default_factory=dict)  # "name type": value, computed once
    inlined: bool = True  # False keeps a rare step out of the plans of its callers
    volatility: str = "IMMUTABLE"
    definer: bool = False
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def inputs(self) -> list[list[str]]:
        """Each input's name and type."""
        parts = filter(None, self.arguments.split(", "))
        inputs = (part.removeprefix("IN ") for part in parts if not part.startswith("OUT "))
        return [part.split(" DEFAULT ")[0].split(maxsplit=1) for part in inputs]

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(kind for _, kind in self.inputs)})"

    @property
    def language(self) -> str:
        return "plpgsql" if self.form == "block" or self.steps or not self.inlined else "sql"

    @property
    def body(self) -> str:
        source = self.source.strip("\n")
        if self.form != "expression":
            return f"\n{source}\n"
        if self.language == "sql":
            return f"\n    SELECT {source.lstrip()}\n"
        steps = "".join(f"    {name} := {value.strip()};\n" for name, value in self.steps.items())
        declare = f"\nDECLARE\n{steps}" if steps else "\n"
        return f"{declare}BEGIN\n    RETURN {source.lstrip()};\nEND\n"

    def subquery(self, *values: str) -> str:
        """A call that needs nothing installed. OFFSET 0 has each value computed once."""
        given = ", ".join(
            f"({value})::{kind} AS {name}"
            for value, (name, kind) in zip(values, self.inputs, strict=True)
        )
        sources = f"(SELECT {given} OFFSET 0) AS given"
        for declaration, value in self.steps.items():
            name, kind = declaration.split()
            sources += f", LATERAL (SELECT ({value})::{kind} AS {name} OFFSET 0) AS {name}_step"
        if self.form == "query":
            return f"(SELECT result.* FROM {sources}, LATERAL ({self.source}) AS result)"
        return f"(SELECT {self.source} FROM {sources})"


class Calls:
    """`fn.name(value, ...)` in a template: a call of a routine defined further up."""

    def __init__(self, routines: Mapping[str, Routine], schema: str | None) -> None:
        self._routines, self._schema = routines, schema

    def __getitem__(self, name: str) -> Callable[..., str]:
        routine = self._routines[name]
        if self._schema is None:
            return routine.subquery
        return lambda *values: f"{self._schema}.{name}({', '.join(values)})"
