"""`CALL backfill()`. test_beside_triggers.py also holds it to the commands' promises."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from helpers import (
    FIXED,
    JUNK,
    OTHER,
    SDK,
    add_trigger,
    journaled,
    one,
    partition,
    record_pauses,
    stored,
    wait_until,
    write,
    write_many,
)
from playlist_normalizer import Settings, install


def call(db, arguments=""):
    db.execute(f"CALL playlist_normalizer.backfill({arguments})")


@pytest.fixture
def broken(db):
    write_many(db, SDK, 200)
    install.apply(db, Settings())
    return db


def transactions(db):
    """Give the size of each, in order. All rows of one share their changed_at."""
    query = (
        "SELECT count(*) FROM playlist_normalizer.journal GROUP BY changed_at ORDER BY changed_at"
    )
    return [size for (size,) in db.execute(query)]


@pytest.mark.parametrize(("batch_size", "most"), [(500, 60), (7, 7)])
def test_it_commits_every_60_rows_or_sooner(broken, batch_size, most):
    call(broken, batch_size)
    assert (sum(transactions(broken)), max(transactions(broken)) <= most) == (200, True)


def test_slow_rows_are_committed_sooner(db):
    write_many(db, SDK, 12)
    install.apply(db, Settings())
    add_trigger(db, "PERFORM pg_sleep(0.03)")
    call(db)
    assert max(transactions(db)) <= 4


def test_it_sleeps_once_for_each_batch_size(broken):
    record_pauses(broken)
    call(broken, "90, 7, dry_run => true")
    call(broken, "90, 7")
    assert one(broken, "SELECT array_agg(seconds) FROM pauses WHERE seconds > 0") == [7, 7]


def test_it_comes_back_for_a_locked_row_and_keeps_an_edit(broken, connect):
    with ThreadPoolExecutor() as pool, broken.transaction():
        broken.execute("UPDATE playlists SET txhash = 'renamed' WHERE playlist_id = 1")
        broken.execute("UPDATE playlists SET playlist_contents = $1 WHERE playlist_id = 2", [OTHER])
        running = pool.submit(call, connect())
        wait_until(lambda: journaled(broken) == 198)
    running.result()
    assert stored(broken) == [FIXED, OTHER] + [FIXED] * 198


def test_it_fails_for_a_row_that_stays_locked_but_not_for_one_it_cannot_improve(db, connect):
    for contents in SDK, SDK, JUNK:
        write(db, contents)
    install.apply(db, Settings())
    caller = connect()
    record_pauses(caller)
    with db.transaction():
        db.execute("SELECT FROM playlists WHERE playlist_id > 1 FOR UPDATE")
        with pytest.raises(psycopg.Error, match=r"1 row\(s\) stayed locked and 0 failed"):
            call(caller)
    assert stored(db) == [FIXED, SDK, JUNK]


@pytest.mark.parametrize("keyless", [False, True])
def test_its_journal_tells_apart_rows_that_share_an_id(cli, db, keyless):
    partition(db)
    for playlist, txhash, contents in (
        (1, "a", SDK),
        (1, "b", SDK),
        (200, "a", FIXED),
        (200, "b", SDK),
    ):
        write(db, contents, playlist, txhash)
    if keyless:
        db.execute("ALTER TABLE playlists DROP CONSTRAINT playlists_pkey1")
    cli("apply")
    call(db)
    db.execute("UPDATE playlists SET txhash = 'renamed' WHERE txhash = 'b'")
    assert cli("restore", "--all").code == keyless
    assert stored(db) == [SDK, SDK, FIXED, FIXED if keyless else SDK]


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ("ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", "", "row-level security"),
        (
            "DROP CONSTRAINT playlists_pkey, ALTER playlist_id DROP NOT NULL;"
            "UPDATE playlists SET playlist_id = NULL WHERE playlist_id = 9",
            "",
            "without NULLs",
        ),
        ("ADD more text", "0", "batch_size"),
    ],
)
def test_what_would_miss_rows_is_an_error(broken, change, arguments, message):
    broken.execute(f"ALTER TABLE playlists {change}")
    with pytest.raises(psycopg.Error, match=message):
        call(broken, arguments)
    assert journaled(broken) == 0


def test_it_and_its_undo_succeed_beside_a_trigger_that_stamps(cli, broken):
    add_trigger(broken, "NEW.playlist_contents['stamp'] := to_jsonb(random())")
    call(broken)
    assert (cli("restore", "--all").out, journaled(broken)) == ("Restored 200.\n", 0)
