"""The docs' two statements keep the records that Audius's migration 0238 deletes."""

import re

import pytest

from app_model import EVIDENCE, Indexer, Sent
from helpers import ROOT

COLUMN = "playlists_previously_containing_track"
# It does to this column what the migration does: a live row's record goes, and none is written.
STAND_IN = f"""
    UPDATE tracks SET {COLUMN} = {COLUMN} - ARRAY(
        SELECT playlist_id::text FROM playlist_tracks AS link
        WHERE link.track_id = tracks.track_id AND NOT is_removed)
"""
A, B, C = (Sent(track, 100 + track, 100 + track) for track in (1, 2, 3))


def statement(page):
    blocks = re.findall("```sql\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    [block] = (block for block in blocks if COLUMN in block)
    return block


def records(db):
    return dict(db.execute(f"SELECT track_id, {COLUMN} FROM tracks"))


@pytest.fixture
def albums(cli, db, psql, tmp_path):
    """Album 7 has lost tracks 1 and 2, and album 8 tracks 2 and 3. Gives the runbook's steps."""
    db.execute(f"ALTER TABLE tracks ADD {COLUMN} jsonb NOT NULL DEFAULT '{{}}'")
    db.execute("""
        INSERT INTO tracks VALUES (1, '', '{"7": {"time": 70}, "9": {"time": 90}}'),
            (2, '', '{"7": {"time": 71}, "8": {"time": 80}}'), (3, '', '{"8": {"time": 81}}'),
            (4, '', '{}')
    """)
    indexer, plan = Indexer(db), tmp_path / "plan"
    for album, entries in (7, [A, B]), (8, [B, C]):
        indexer.edit(album, entries)
        indexer.edit(album, [Sent(4, 0, 504)])
    cli("apply")

    class Steps:
        def mend(self, album):
            cli("mend", "--plan", plan, *EVIDENCE)
            lines = plan.read_text().splitlines()
            plan.write_text(next(line for line in lines if f'"id": "{album}"' in line))
            assert cli("mend", "--apply", plan).code == 0

        def migrate(self):
            assert psql("-c", statement("runbook.md"), "-c", STAND_IN).returncode == 0

        def put_back(self):
            return psql("-c", statement("operations.md")).stdout.strip()

    return Steps()


def test_each_run_adds_to_the_saved_records_and_an_undo_gets_them_all_back(cli, db, albums):
    before = records(db)
    for album in 7, 8:
        albums.mend(album)
        albums.migrate()
    assert records(db) == {1: {"9": {"time": 90}}, 2: {}, 3: {}, 4: {}}
    assert albums.put_back() == "UPDATE 0"

    assert cli("restore", 8).code == 0
    albums.migrate()
    albums.put_back()
    assert records(db) == before | {1: {"9": {"time": 90}}, 2: {"8": {"time": 80}}}

    assert cli("restore", 7).code == 0
    albums.migrate()
    assert ([albums.put_back() for _ in "12"], records(db)) == (["UPDATE 2", "UPDATE 0"], before)


def test_a_later_record_wins_whether_it_was_saved_or_is_still_there(cli, db, albums):
    albums.mend(7)
    albums.migrate()
    db.execute(f"""UPDATE tracks SET {COLUMN} = '{{"7": {{"time": 700}}}}' WHERE track_id = 1""")
    albums.migrate()
    cli("restore", 7)
    db.execute(f"""UPDATE tracks SET {COLUMN} = '{{"7": {{"time": 710}}}}' WHERE track_id = 2""")
    albums.put_back()
    assert [records(db)[track]["7"]["time"] for track in (1, 2)] == [700, 710]
