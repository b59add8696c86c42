"""Each JSON field that docs/commands.md names is in its command's report."""

import json
import re

import pytest

from app_model import ZERO, Indexer, Sent
from helpers import ROOT, write

PAGE = (ROOT / "docs/commands.md").read_text("utf-8")
ARGUMENTS = {
    "explain": ["1"],
    "mend --plan": ["plan"],
    "mend --apply": ["plan", "--dry-run"],
    "mend --reject": ["plan"],
    "restore": ["--all"],
    "verify": ["--count=0"],
}


def rows_under(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    return [line.strip("| ").split(" | ") for line in section.splitlines() if line[:3] == "| `"]


def documented():
    """Give the fields of each command, by the path of the object that holds them."""
    fields = {}
    for report, text in rows_under("JSON fields"):
        command, _, path = report.replace("`", "").partition(": ")
        fields.setdefault(command, {})[path] = set(re.findall(r"`(\w+)`", text))
    for name, by, _ in rows_under("Skipped playlists"):
        for command in "mend --apply", "restore":
            if by == "both" or command.startswith(by):
                fields[command][""].add(name.strip("`"))
    fields["explain"]["playlists.rows"] = fields["audit --list"][""] - {"id"}
    return fields


def fields_at(value, path):
    """A list stands for all of its items, and * for all of an object's values."""
    if isinstance(value, list):
        return {field for item in value for field in fields_at(item, path)}
    key, _, rest = path.partition(".")
    if key:
        return fields_at([*value.values()] if key == "*" else value[key], rest)
    return set(value)


@pytest.mark.parametrize(("command", "expected"), documented().items(), ids=documented())
def test_the_documented_fields_are_there(cli, db, tmp_path, monkeypatch, command, expected):
    monkeypatch.chdir(tmp_path)
    indexer = Indexer(db)
    indexer.edit(1, [Sent(1, 101, 101)])
    indexer.edit(1, [ZERO, Sent(2, 102, 102)])
    write(db, '[{"track_id": 1}, {"trackId": 7}]', playlist=2)
    cli("apply")
    cli("mend", "--plan", "plan")

    said = cli(*command.split(), *ARGUMENTS.get(command, []), "--json").out
    report = [json.loads(line) for line in said.splitlines()]
    assert fields_at(report, "database") == {"name", "host", "port"}
    missing = {path: fields - fields_at(report, path) for path, fields in expected.items()}
    assert missing == {path: set() for path in expected}


def test_the_page_was_understood():
    assert {"audit", "backfill", "status", *ARGUMENTS} <= documented().keys()
    assert all(fields for paths in documented().values() for fields in paths.values())
