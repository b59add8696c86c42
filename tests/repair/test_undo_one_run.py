"""The command that a run prints takes back that run, and no other."""

import json
import re
import subprocess
from datetime import datetime

import pytest

from helpers import (
    COMMAND,
    FIXED,
    OTHER,
    SDK,
    follow,
    is_one_sentence,
    journaled,
    one,
    plan_line,
    stored,
    write,
    write_many,
)
from playlist_normalizer.repair import engine


@pytest.fixture
def runs(cli, db, tmp_path):
    """A backfill of three playlists, and then a mend of the second. Gives what each printed."""
    write_many(db, SDK, 3)
    cli("apply")
    (tmp_path / "plan").write_text(plan_line(2, FIXED))
    return cli("backfill").out, cli("mend", "--apply", tmp_path / "plan").out


def test_an_earlier_runs_undo_skips_what_a_later_run_changed(run, dsn, db, runs):
    at = one(db, "SELECT max(changed_at) FROM playlist_normalizer.journal")
    result = follow(run, dsn, runs[0])
    assert (result.code, stored(db), journaled(db)) == (1, [SDK, OTHER, SDK], 2)
    assert datetime.fromisoformat(result.out.split("again at ")[1].split(";")[0]) == at
    report = json.loads(follow(run, dsn, f"{runs[0].strip()} --json").out)
    assert (report["changed_later"], [*report["changed_later_at"]]) == (["2"], ["2"])


def test_runs_are_undone_from_the_newest_to_the_oldest(run, dsn, db, runs):
    assert (follow(run, dsn, runs[1]).code, stored(db)) == (0, [FIXED] * 3)
    assert (follow(run, dsn, runs[0]).code, stored(db)) == (0, [SDK] * 3)


@pytest.mark.parametrize("chosen", [["--all"], [1, 3], ["--since=2020-01-01"]], ids=str)
def test_until_goes_with_each_way_to_choose_and_a_date_includes_its_day(cli, db, runs, chosen):
    db.execute("""
        UPDATE playlist_normalizer.journal SET changed_at = '2020-01-01 23:59Z' WHERE row_id = '1'
    """)
    cli("restore", *chosen, "--until=2020-01-01")
    assert stored(db) == [SDK, OTHER, FIXED]


@pytest.mark.parametrize(
    "words", [["--until=1h"], ["--since=1h", "--until=2h"], ["--since=2999-01-01"]]
)
def test_a_span_that_cannot_be_meant_is_refused(cli, runs, words):
    assert is_one_sentence(cli("restore", *words), 2)


def run_id(said):
    return re.findall(r"--run (\S+)", said)[-1]


def test_the_newest_run_is_named_with_the_time_of_the_first(cli, db, runs, tmp_path):
    first_at = one(db, "SELECT max(changed_at) FROM playlist_normalizer.journal")
    (tmp_path / "plan").write_text(plan_line(2, OTHER, FIXED.replace("17", "18")))
    newest = run_id(cli("mend", "--apply", tmp_path / "plan").out)
    assert run_id(cli("restore", "--run", run_id(runs[0])).out) == newest
    report = json.loads(cli("restore", "--run", run_id(runs[0]), "--json").out)
    assert datetime.fromisoformat(report["changed_later_at"]["2"]) == first_at
    assert report["changed_later_run"] == {"2": newest}


@pytest.mark.parametrize("reason", ["edited", "copied"])
def test_a_later_run_that_cannot_be_undone_further_is_not_named(cli, db, runs, reason):
    db.execute("UPDATE playlists SET is_current = false WHERE playlist_id = 2")
    if reason == "copied":
        write(db, OTHER, playlist=2, txhash="renamed")
    else:
        db.execute("UPDATE playlists SET playlist_contents = '[]' WHERE playlist_id = 2")
    for said in reversed(runs):
        report = json.loads(cli("restore", "--run", run_id(said), "--json").out)
        assert (report[reason], report["changed_later"]) == (["2"], [])


def test_a_playlist_that_only_a_later_run_changed_is_not_called_changed_later(cli, db, runs):
    report = json.loads(cli("restore", 2, "--until=2020-01-01", "--json").out)
    assert (report["not_in_journal"], report["changed_later"]) == (["2"], [])


def test_a_run_in_the_middle_of_another_is_left_alone(cli, db, tmp_path, monkeypatch):
    write_many(db, SDK, 3)
    write(db, FIXED)
    cli("apply")
    (tmp_path / "plan").write_text(plan_line(4, FIXED))
    send, mends = engine.Engine._send, [[*COMMAND, "mend", "--apply", tmp_path / "plan"]]

    def send_then_mend(*arguments):
        if (written := send(*arguments)) and mends:
            subprocess.run(mends.pop(), check=True, capture_output=True)
        return written

    monkeypatch.setattr(engine.Engine, "_send", send_then_mend)
    said = cli("backfill", "--batch-size=1").out
    assert (cli("restore", "--run", run_id(said)).code, stored(db)) == (0, [SDK] * 3 + [OTHER])


def test_a_run_that_the_journal_does_not_have_is_no_success(cli, runs):
    assert is_one_sentence(cli("restore", "--run", run_id(runs[0])[:-1]), 1)


@pytest.mark.parametrize("job", ["backfill", "CALL", "mend"], indirect=True)
def test_ids_go_on_after_the_journal_has_moved_without_its_sequence(job, cli, db):
    db.execute("""
        INSERT INTO playlist_normalizer.journal OVERRIDING SYSTEM VALUE
        SELECT playlist_id, playlist_id, jsonb_build_array(playlist_id, ''), '{}', '[]',
            playlist_contents FROM playlists
    """)
    assert (job.run().code, stored(db)) == (0, [job.after] * 8)
    assert (cli("restore", "--all").code, stored(db)) == (0, ["[]"] * 8)


@pytest.mark.parametrize("job", ["backfill", "CALL", "mend"], indirect=True)
def test_a_change_comes_after_earlier_ones_although_the_clock_went_back(job, db):
    db.execute("""INSERT INTO playlist_normalizer.journal OVERRIDING SYSTEM VALUE
        SELECT playlist_id, 1e18, '[]', '{}', '[]', playlist_contents FROM playlists""")
    assert job.run().code == 0
    later = "SELECT count(*) FROM playlist_normalizer.journal WHERE change_id > 1e18"
    assert db.execute(later).fetchone() == (8,)
