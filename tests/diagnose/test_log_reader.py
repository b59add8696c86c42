"""Reading the edit log ends, whatever happens to the connection and whatever the log holds."""

import json

import pytest

from app_model import EVIDENCE, Indexer, Sent
from helpers import one, wait_until
from playlist_normalizer.database import edit_text

A, B, ADDED = Sent(1, 101, 101), Sent(2, 102, 102), Sent(3, 0, 503)


@pytest.fixture
def indexer(db):
    """Playlist 1 has lost two tracks."""
    indexer = Indexer(db)
    indexer.edit(1, [B, A])
    indexer.edit(1, [ADDED])
    return indexer


@pytest.mark.parametrize("row", [1, 3], ids=["first pass", "second pass"])
@pytest.mark.parametrize("command", [["audit"], ["explain", 1], ["mend", "--plan=plan"]], ids=str)
def test_a_command_goes_on_after_a_recovery_conflict(
    run, db, admin, indexer, standby, tmp_path, monkeypatch, command, row
):
    monkeypatch.chdir(tmp_path)
    replica = standby(max_standby_streaming_delay="0")
    sent_entries, rows_read = edit_text.sent_entries, []

    def conflict_then_read(*arguments):
        rows_read.append(arguments)
        if len(rows_read) == row:  # a snapshot is open, and this takes away what it sees
            db.execute("UPDATE etl_manage_entities SET tx_hash = 'new'")
            db.execute("VACUUM etl_manage_entities")
            db.execute("INSERT INTO tracks VALUES (1)")
            written = one(admin, "SELECT pg_current_wal_lsn()")
            replayed = f"SELECT bool_or(replay_lsn >= '{written}') FROM pg_stat_replication"
            wait_until(lambda: one(admin, replayed))
        return sent_entries(*arguments)

    monkeypatch.setattr(edit_text, "sent_entries", conflict_then_read)
    result = run(*command, *EVIDENCE, "--json", "--dsn", replica.dsn(db.info.dbname, "owner"))
    assert result.code == (command[0] != "mend"), result.err
    assert json.loads(result.out)
    assert '"recovered": 2' in result.out or '"recovered": [2, 1]' in result.out
    assert "conflict with recovery" in (replica.folder / "log").read_text()
