"""The command that a run prints takes back that run, and no other."""

import json
from datetime import datetime

import psycopg
import pytest

from helpers import (
    FIXED,
    OTHER,
    SDK,
    follow,
    is_one_sentence,
    journaled,
    one,
    plan_line,
    stored,
    write_many,
)
from playlist_normalizer.database import journal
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
    assert datetime.fromisoformat(result.out.split("2 was changed again at ")[1].strip()) == at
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


@pytest.mark.parametrize("words", [["--until=1h"], ["--since=1h", "--until=2h"]])
def test_a_span_that_cannot_be_meant_is_refused(cli, runs, words):
    assert is_one_sentence(cli("restore", *words), 2)


@pytest.mark.parametrize("job", ["backfill", "mend"], indirect=True)
@pytest.mark.parametrize("flags", [[], ["--json"]], ids=str)
@pytest.mark.parametrize("ends_early", [False, True])
def test_a_run_that_cannot_learn_its_end_says_so(job, monkeypatch, flags, ends_early):
    send, moment, sent = engine.Engine._send, journal.moment, []

    def send_once(*arguments):
        if sent and ends_early:
            raise psycopg.OperationalError("the server is gone")
        sent.append(send(*arguments))
        return sent[-1]

    def moment_until_sent(*arguments):
        if sent:
            raise psycopg.OperationalError("the server is gone")
        return moment(*arguments)

    monkeypatch.setattr(engine.Engine, "_send", send_once)
    monkeypatch.setattr(journal, "moment", moment_until_sent)
    result = job.run(*flags)
    said = result.out + result.err
    assert ("restore --since" in said, "--until" in said) == (True, False)
    assert ("also covers later runs" in said, result.code) == (True, 3 * ends_early)
