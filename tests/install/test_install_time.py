"""An install knows since when its trigger has been there."""

import time

import pytest

from helpers import FIRST_INSTALL, INSTALL, ROOT, SDK, write, write_many
from playlist_normalizer.install import manifest
from playlist_normalizer.reference import DEFAULTS


def installed_at(db):
    moment = manifest.installed_at(db, DEFAULTS)
    return moment and moment / 10**6


@pytest.mark.parametrize("file", [FIRST_INSTALL, INSTALL], ids=lambda file: file.name)
def test_only_the_first_install_sets_it(cli, db, config, file):
    db.execute("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = German")
    before, began = installed_at(db), time.time()
    db.execute(file.read_text())
    first = installed_at(db)
    assert (before, began < first < time.time()) == (None, True)
    for words in ["disable"], ["enable"], ["apply"], ["apply", config("max_entries = 9")]:
        assert (cli(*words).code, installed_at(db)) == (0, first)


@pytest.mark.parametrize(("revision", "table"), [(1, "journal"), (5, "journal"), (5, "backfills")])
def test_an_upgrade_takes_it_from_the_first_repair_and_keeps_it(cli, db, psql, revision, table):
    write_many(db, SDK, 2)
    earlier = ROOT / f"tests/released/{revision}/defaults/install.sql"
    psql("-f", earlier, "-c", "CALL playlist_normalizer.backfill()")
    column = {"journal": "changed_at", "backfills": "started_at"}[table]
    db.execute(f"UPDATE playlist_normalizer.{table} SET {column} = to_timestamp(1700000000)")
    db.execute("UPDATE playlist_normalizer.journal SET changed_at = now() WHERE row_id = '2'")
    assert [cli("apply").code, cli("restore", "--all").code] == [0, 0]
    assert installed_at(db) == 1_700_000_000


def test_the_journal_tells_it_after_an_uninstall(cli, db):
    write(db, SDK)
    assert [cli(name).code for name in ("apply", "backfill")] == [0, 0]
    repaired = time.time()
    assert [cli(name).code for name in ("uninstall", "apply")] == [0, 0]
    assert installed_at(db) < repaired
