"""How batches are sized and spaced."""

import time
from contextlib import suppress
from random import Random

import pytest

from helpers import FIXED, SDK, is_one_sentence, one, plan_line, stored, wait_until, write
from playlist_normalizer import Settings
from playlist_normalizer.repair.pacing import BatchSizer, Pace, ReplicaWatch


def sizes(fixed, per_row):
    sizer, random, found = BatchSizer(500), Random(0), []
    for _ in range(30):
        found.append(sizer.rows)
        sizer.learn(sizer.rows, (fixed + per_row * sizer.rows) * random.uniform(1, 1.1))
    return found


@pytest.mark.parametrize("fixed", [0.002, 0.04, 0.07, 0.095, 0.3, 2])
def test_quick_rows_go_in_large_batches_whatever_the_fixed_cost(fixed):
    found = sizes(fixed, 0.0002)
    assert (min(found[12:]) > 100, max(found) <= 500) == (True, True)


@pytest.mark.parametrize(("per_row", "most"), [(0.001, 100), (0.02, 5), (0.06, 2), (0.4, 2)])
def test_slow_rows_go_in_small_ones(per_row, most):
    assert most / 2 <= max(sizes(0.002, per_row)[1:]) <= most


@pytest.fixture
def replicas(admin, db):
    """Stand a table in for pg_stat_replication, with replicas that no test server can be."""
    db.execute("""
        CREATE TABLE public.pg_stat_replication AS
        SELECT pid, application_name, state, replay_lsn, replay_lag, reply_time
        FROM pg_catalog.pg_stat_replication LIMIT 0;
        SET search_path = public, pg_catalog
    """)
    return lambda *row: db.execute(
        "INSERT INTO pg_stat_replication VALUES (1, $1, 'streaming', $2, $3, $4)", row
    )


class StalledError(Exception):
    pass


def waits(db, monkeypatch, **options):
    """Give what a run says, and how many polls it waited, up to 20."""
    said, polls, sleep = [], [], time.sleep

    def poll(_):
        polls.append(sleep(0.02))
        if len(polls) == 20:
            raise StalledError

    monkeypatch.setattr(time, "sleep", poll)
    with suppress(StalledError):
        ReplicaWatch(db, Settings(), Pace(max_lag=5, tell=said.append, **options)).wait()
    return " ".join(said), len(polls)


def test_a_replicas_wrong_clock_stalls_nothing(db, replicas, monkeypatch):
    replicas("jdbc", "0/1", "1 s", "1970-01-01")
    replicas("pg_receivewal", None, "1 h", "1970-01-01")
    assert waits(db, monkeypatch) == ("", 0)


def test_it_names_the_replica_that_it_waits_for_and_can_leave_it_out(db, replicas, monkeypatch):
    replicas("near", "0/1", "1 s", None)
    replicas("delayed", "0/1", "1 h", "2999-01-01")
    said, polls = waits(db, monkeypatch)
    assert ("3600.0 s: delayed (pid 1" in said, polls) == (True, 20)
    assert waits(db, monkeypatch, ignored_replicas=("delayed", "typo")) == (
        "warning: --ignore-replica: no replica is named typo.",
        0,
    )


def test_a_silent_replica_falls_behind(db, replicas, monkeypatch):
    replicas("silent", "0/1", None, None)
    watch = ReplicaWatch(db, Settings(), Pace(max_lag=0.05))
    watch.wait()
    db.execute("SELECT pg_sleep(0.06)")
    polls = []

    def catch_up(_):
        polls.append(db.execute("UPDATE pg_stat_replication SET replay_lsn = 'FF/0'"))

    monkeypatch.setattr(time, "sleep", catch_up)
    watch.wait()
    assert len(polls) == 1


def test_the_option_reaches_each_repair(cli, installed, tmp_path):
    write(installed, FIXED)
    installed.execute(
        f"SET playlist_normalizer.bypass = on; UPDATE playlists SET playlist_contents = '{SDK}'"
    )
    (tmp_path / "plan").write_text(plan_line(1, FIXED))
    for command in ["backfill"], ["mend", "--apply", tmp_path / "plan"], ["restore", "--all"]:
        assert "no replica is named x" in cli(*command, "--max-lag=1", "--ignore-replica=x").err


@pytest.mark.parametrize("job", ["backfill", "mend", "restore"], indirect=True)
@pytest.mark.parametrize(
    "refused", ["EXECUTE ON FUNCTION pg_current_wal_flush_lsn", "SELECT ON pg_stat_replication"]
)
def test_a_server_that_refuses_to_show_the_lag_gets_other_advice(job, admin, db, refused):
    admin.execute(f"REVOKE {refused} FROM PUBLIC")
    result = job.run("--max-lag=5")
    assert is_one_sentence(result, 3)
    assert ("--max-lag cannot work" in result.err, "--delay" in result.err) == (True, True)
    assert (stored(db), job.run("--delay=0.01").code) == ([job.before] * 8, 0)


@pytest.mark.parametrize("job", ["backfill", "mend", "restore"], indirect=True)
def test_a_role_that_cannot_see_the_lag_writes_nothing(job, db, admin, standby):
    standby()
    wait_until(lambda: one(admin, "SELECT count(*) FROM pg_stat_replication"))
    refused = job.run("--max-lag=5")
    assert (is_one_sentence(refused, 3), stored(db)) == (True, [job.before] * 8)
    assert "GRANT pg_monitor TO owner" in refused.err
