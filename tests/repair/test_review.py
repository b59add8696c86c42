"""What a person needs to review a recovery: each track's rule, and plans for some rules only."""

import json

import pytest

from app_model import EVIDENCE, START, Indexer, Sent, iso

OUTAGE = f"--outage={iso(START)}/{iso(START + 999)}"
A, B, C = (Sent(track, 100 + track, 100 + track) for track in (11, 12, 13))
LOST_TRACKS = [
    {"track": 11, "kind": "recovered", "rule": "app_add"},
    {"track": 12, "kind": "recovered", "rule": "app_add"},
    {"track": 14, "kind": "recovered_guess", "rule": "emptied_one"},
]


def add(track):
    return Sent(track, 0, 500 + track)


def flat(result):
    return " ".join(result.out.split())


@pytest.fixture
def plan(tmp_path):
    return tmp_path / "plan.jsonl"


@pytest.fixture
def indexer(cli, db):
    """Playlist 1 has two sure tracks to recover, and one guess."""
    cli("apply")
    indexer = Indexer(db)
    for entries in [A, B], [add(14)], [], [add(15)]:
        indexer.edit(1, entries)
    return indexer


def test_the_plan_the_dry_run_and_explain_give_each_tracks_kind_and_rule(cli, indexer, plan):
    cli("mend", "--plan", plan, *EVIDENCE, OUTAGE)
    line = json.loads(plan.read_text())
    assert line["reasons"] == ["missing_time", "recovered", "recovered_guess"]
    dry_run, explain = ["mend", "--apply", plan, "--dry-run"], ["explain", 1, *EVIDENCE, OUTAGE]
    [diff] = json.loads(cli(*dry_run, "--json").out)["diffs"]
    [playlist] = json.loads(cli(*explain, "--json").out)["playlists"]
    for fields in line, diff, playlist["rows"][0]:
        assert fields["lost_tracks"] == LOST_TRACKS
    for words in dry_run, explain:
        assert "recovered, by the rule app_add: 11, 12\n" in cli(*words).out
        assert "recovered_guess, by the rule emptied_one: 14\n" in cli(*words).out


def test_the_dry_run_leaves_out_a_track_that_a_person_took_from_after(cli, indexer, plan):
    cli("mend", "--plan", plan, *EVIDENCE, OUTAGE)
    line = json.loads(plan.read_text())
    del line["after"]["track_ids"][2]
    plan.write_text(json.dumps(line | {"lost_tracks": [*LOST_TRACKS, "mangled"]}))
    result = cli("mend", "--apply", plan, "--dry-run")
    assert (result.code, "app_add" in result.out, "emptied_one" in result.out) == (0, True, False)


@pytest.mark.parametrize("command", ["audit", "mend"])
def test_the_summaries_count_the_guesses_by_rule(cli, indexer, plan, command):
    for playlist, entries in (2, [A, B, C]), (3, [A, B]), (4, [A]):
        indexer.edit(playlist, entries)
        indexer.edit(playlist, [])
    words = [command, *["--plan", plan] * (command == "mend"), *EVIDENCE, OUTAGE]
    said = flat(cli(*words))
    assert "emptied_several 5 tracks in 2 playlists. One edit emptied a list of several" in said
    assert "emptied_one 2 tracks in 2 playlists. An edit emptied a list of one" in said
    assert json.loads(cli(*words, "--json").out)["lost_by_rule"] == {
        "app_add": {"kind": "recovered", "tracks": 2, "playlists": 1},
        "emptied_several": {"kind": "recovered_guess", "tracks": 5, "playlists": 2},
        "emptied_one": {"kind": "recovered_guess", "tracks": 2, "playlists": 2},
    }
