"""The docs and each command's help stay in step with the product."""

import dataclasses
import doctest
import json
import re
import shlex

import click
import pytest

from helpers import ROOT, SDK, stored, write
from playlist_normalizer import Settings, config
from playlist_normalizer.cli import cli
from playlist_normalizer.generate import render
from playlist_normalizer.operate import install, status
from playlist_normalizer.problems import Code

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def flags(command):
    return {flag for option in command.params for flag in option.opts if flag.startswith("--")}


def unknown_flags(line):
    name, *words = shlex.split(line, comments=True)[1:]
    return {word for word in words if word.startswith("--")} - flags(cli.commands[name])


def first_column(text):
    return set(re.findall(r"^\| `([\w-]+)` \|", text, re.MULTILINE))


@pytest.mark.parametrize("name", cli.commands)
def test_help_has_a_summary_and_an_example(name):
    command = cli.commands[name]
    summary, *_, example = (line.strip() for line in command.help.strip().splitlines())
    assert command.get_short_help_str(80) == summary
    assert example.startswith(f"Example: playlist-normalizer {name}")
    assert unknown_flags(example.removeprefix("Example: ")) == set()
    assert all(option.help for option in command.params if isinstance(option, click.Option))


def test_the_reference_page_has_every_command_with_exactly_its_flags():
    usages = {text.split()[1]: text for text in blocks(page("commands.md"), "text")}
    documented = {name: {"--config", *re.findall("--[a-z-]+", usages[name])} for name in usages}
    assert documented == {name: flags(command) for name, command in cli.commands.items()}


def test_every_command_line_in_the_docs_is_real():
    shell = "".join(b for p in PAGES for b in blocks(p.read_text("utf-8"), "(?:sh|yaml)"))
    lines = re.findall("playlist-normalizer [a-z].*", shell)
    assert len(lines) > 10
    assert [line for line in lines if unknown_flags(line)] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", path.read_text("utf-8"))
    assert links
    for file, anchor in links:
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_every_setting_is_listed_with_its_default(tmp_path):
    rows = re.findall(r"^\| `(\w+)` \| `?(.*?)`? \|", page("settings.md"), re.MULTILINE)
    defaults = dataclasses.asdict(Settings()).items()
    assert dict(rows) == {key: json.dumps(value) if value else "unset" for key, value in defaults}
    (tmp_path / "example.toml").write_text(blocks(page("settings.md"), "toml")[0])
    assert config.load(tmp_path / "example.toml").table == "music.albums"


def test_every_code_state_and_warning_is_explained():
    assert set(Code) <= first_column(page("rules.md"))
    warnings = re.findall(
        r"SELECT '(\w+)',", render.statements("operate/cautions.sql")("install", Settings())
    )
    assert {"current", *status.REMEDIES, *warnings} == first_column(page("runbook.md"))


def test_the_python_example_runs():
    result = doctest.testfile(str(ROOT / "docs/rules.md"), module_relative=False)
    assert (result.failed, result.attempted) == (0, 3)


def test_the_runbooks_sql_runs(db, psql, tmp_path):
    write(db, SDK, playlist=17)
    install.apply(db, Settings())
    (tmp_path / "steps.sql").write_text("".join(blocks(page("runbook.md"), "sql")))
    assert "repaired 1" in psql("-f", tmp_path / "steps.sql").stderr
    assert stored(db) == ["[]"]
