"""The files that commands write and read."""

import json

import pytest

from helpers import JUNK, is_one_sentence, plan_line, write


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_plan_is_private_even_if_it_replaces_a_public_file(cli, db, tmp_path):
    write(db, "[7]")
    plan = tmp_path / "plan"
    for _ in "new", "replaced":
        cli("mend", "--plan", plan)
        assert plan.stat().st_mode & 0o777 == 0o600
        plan.chmod(0o644)


@pytest.mark.parametrize(
    "words",
    ["audit --prometheus", "verify --junit", "verify --cases", "generate --out", "mend --plan"],
)
def test_no_file_is_named_after_a_dash(cli, tmp_path, words):
    assert is_one_sentence(cli(*words.split(), "-"), 2)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("words", ["mend --apply", "verify --cases"])
@pytest.mark.parametrize(("as_array", "indent"), [(True, None), (True, 2), (False, 2)])
def test_other_layouts_of_json_are_told_to_be_json_lines(cli, tmp_path, words, as_array, indent):
    line = json.loads(plan_line(1, JUNK))
    (tmp_path / "file").write_text(json.dumps([line] if as_array else line, indent=indent))
    cli("apply")
    refused = cli(*words.split(), "file")
    assert (is_one_sentence(refused, 2), "must be JSON Lines" in refused.err) == (True, True)


def test_an_empty_plan_says_so(cli, tmp_path):
    (tmp_path / "plan").write_text("\ufeff\r\n")
    cli("apply")
    result = cli("mend", "--apply=plan")
    assert (result.code, "plan is empty" in result.out) == (0, True)
