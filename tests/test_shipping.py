"""What a team ships, deploy after deploy, is what runs."""

import hashlib
import subprocess

import pytest

from helpers import FIXED, SDK, one, write


@pytest.fixture
def ship(run, psql, tmp_path):
    """Add a file, and deploy as Audius's runner does: by version, and never a known text."""
    folder, seen = tmp_path / "migrations", set()

    def deploy(name, *options):
        made = run("generate", "--format=plain", "--name", name, "--out", folder, *options)
        assert (made.code, made.err) == (0, "")
        names = "\n".join(path.name for path in folder.iterdir())
        said = ""
        for file in subprocess.check_output(["sort", "-V"], input=names, text=True).split():
            digest = hashlib.md5("".join((folder / file).read_text().split()).encode()).digest()
            if digest not in seen:
                done = psql("-f", folder / file)
                said += done.stderr
                seen.update([digest] * (done.returncode == 0))
        return said

    return deploy


def test_install_change_rollback_removal_and_reinstall(ship, cli, db, config):
    changed = config("max_entries = 9")
    for turn, first in (0, ["--first-install"]), (5, []), (10, ["--first-install"]):
        ship(f"{turn + 1}_install", *first)
        assert (cli("status").code, write(db, SDK)) == (0, FIXED)
        ship(f"{turn + 2}_change", changed)
        assert cli("status", changed).code == 0
        ship(f"{turn + 3}_roll_back")
        assert cli("status").code == 0
        ship(f"{turn + 4}_remove", "--uninstall")
        assert one(db, "SELECT to_regnamespace('playlist_normalizer')") is None
