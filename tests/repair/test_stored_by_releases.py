"""Plans and journals that real releases wrote for one playlist still apply and restore."""

import json

import pytest

from app_model import EVIDENCE, ZERO, Indexer, Sent
from helpers import ROOT, one, stored, tracks_of

STORED = ROOT / "tests/released/stored"
PLANNED = {"2.0": [3], "3.0": [1, 2, 3], "4.0": [2, 1, 3], "4.1": [2, 1, 3]}
A, B, C = (Sent(track, 100 + track, 100 + track) for track in (1, 2, 3))


@pytest.fixture
def indexer(db):
    indexer = Indexer(db)
    indexer.edit(1, [B, A])
    indexer.edit(1, [ZERO, ZERO, C])
    return indexer


def replay(db, psql, release):
    """Install that release, and put the playlist, the junction and the journal as it left them."""
    psql("-f", ROOT / f"tests/released/{release[0]}/defaults/install.sql")
    for line in (STORED / release / "journal.jsonl").read_text().splitlines():
        db.execute(
            "INSERT INTO playlist_normalizer.journal OVERRIDING SYSTEM VALUE"
            " SELECT * FROM jsonb_populate_record(NULL::playlist_normalizer.journal, $1)",
            [line],
        )
        contents = json.dumps(json.loads(line)["new_contents"])
        db.execute("UPDATE playlists SET playlist_contents = $1", [contents])
    db.execute("SELECT setval('playlist_normalizer.journal_change_id_seq', 2)")
    if release >= "4":
        db.execute("UPDATE playlist_tracks SET is_removed = track_id = 0")


def junction(db):
    return db.execute("TABLE playlist_tracks ORDER BY 2").fetchall()


@pytest.mark.parametrize("release", PLANNED)
def test_a_plan_applies_with_no_warning_and_is_undone(cli, db, indexer, release):
    cli("apply")
    links, line = junction(db), json.loads((STORED / release / "plan.jsonl").read_text())
    db.execute("UPDATE playlists SET playlist_contents = $1", [json.dumps(line["before"])])
    result = cli("mend", "--apply", STORED / release / "plan.jsonl")
    assert (result.code, "warning" in result.err, tracks_of(db)) == (0, False, [PLANNED[release]])
    has_evidence = one(db, "SELECT evidence IS NOT NULL FROM playlist_normalizer.journal")
    assert has_evidence == (release >= "3")
    assert (cli("restore", "--all").code, junction(db)) == (0, links)
    assert json.loads(stored(db)[0]) == line["before"]


@pytest.mark.parametrize("release", ["1.0", *PLANNED])
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_journal_restores(cli, db, psql, indexer, release, upgraded):
    links = junction(db)
    replay(db, psql, release)
    assert not upgraded or cli("apply").code == 0
    assert (cli("restore", "--all").code, junction(db)) == (0, links)
    oldest = (STORED / release / "journal.jsonl").read_text().splitlines()[0]
    assert json.loads(stored(db)[0]) == json.loads(oldest)["old_contents"]


@pytest.mark.parametrize("release", ["4.0", "4.1"])
def test_a_journal_shows_its_mends(cli, db, psql, indexer, release):
    replay(db, psql, release)
    indexer.edit(1, [ZERO, ZERO, C])
    assert json.loads(cli("audit", *EVIDENCE, "--json").out)["lost"]["recovered"] == 2
