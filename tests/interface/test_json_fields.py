"""Each command's JSON fields. Programs read them, so a later release may only add to these."""

import json

import pytest

from helpers import JUNK, SDK, add_trigger, write

VERDICT = (
    "verdict would_change fails_read codes junction only_in_junction only_in_contents state faults"
    " no_time recovered recovered_guess candidates lost_tracks"
)
READING = "fails tracks hidden hidden_list no_time wrong_time"
ADVICE = "key entries setting first contested"
CAUTION = "code detail"
MANAGED = {"": "result table notices warnings"}
FIELDS = {
    "audit --junction=playlist_tracks": {
        "": "playlists would_change verdicts problems junction examples junction_examples states"
        " live lost findings no_time unknown_keys advice replay_lag_seconds next"
        " needs_fill_time_from lost_by_rule",
        "lost": "playlists recovered recovered_guess candidates",
        "verdicts": "canonical repairable needs_person",
        "verdicts.canonical": "playlists fail_read",
        "problems.unresolved_track": "playlists fail_read",
        "examples": f"id example {VERDICT}",
        "junction_examples": f"id example {VERDICT}",
        "states": "live history deleted",
        "live": "wrong faults would_change broken playlists",
        "live.faults": "fails_read hides_entries zero_track negative_track no_time wrong_time",
        "advice": ADVICE,
    },
    "audit --list": {"": f"id {VERDICT}"},
    "explain 1 --junction=playlist_tracks": {
        "": "playlists",
        "playlists": "id hashid rows junction journal broken next",
        "playlists.rows": f"now after_backfill problems advice {VERDICT}",
        "playlists.rows.now": READING,
        "playlists.rows.after_backfill": READING,
        "playlists.rows.problems": "entry_index code entry",
        "playlists.rows.advice": ADVICE,
        "playlists.junction": "tracks removed",
        "playlists.journal": "change_id changed_at entries_before entries_after",
    },
    "mend --plan=plan.jsonl": {
        "": "scanned proposed reasons still_wrong still_wrong_ids salt_doubt held_back"
        " spared_by advice kept left_out lost lost_by_rule",
        "lost": "playlists recovered recovered_guess candidates",
        "held_back": "zero_track in_junction empties_list",
        "advice": ADVICE,
    },
    "mend --apply=empty.jsonl": {
        "": "mended edited deleted locked rejected already left_out undo dry_run diffs"
        " junction_changed"
        " respelled reasons"
    },
    "backfill": {"": "scanned repaired locked failed dry_run warnings undo", "warnings": CAUTION},
    "restore --all": {
        "": "restored edited deleted ambiguous copied locked rejected not_in_journal already"
        " dry_run saved unchecked changed_later changed_later_at changed_later_run"
    },
    "status --config=other.toml": {
        "": "state faults warnings",
        "faults": "state detail remedy",
        "warnings": CAUTION,
    },
    "verify --count=0 --cases=cases.jsonl": {
        "": "passed seed checks",
        "checks": "name tried skipped mismatches first errors seconds",
        "checks.first": "source aspect entry_index sent reference database expected",
    },
    "apply": MANAGED | {"warnings": CAUTION},
    "apply --dry-run": {"": "sql"},
    **dict.fromkeys(["disable", "enable", "uninstall"], MANAGED),
}


def fields_at(value, path):
    """A list stands for all of its items."""
    if isinstance(value, list):
        return {field for item in value for field in fields_at(item, path)}
    key, _, rest = path.partition(".")
    return fields_at(value[key], rest) if key else set(value or ())


@pytest.mark.parametrize("command", FIELDS)
def test_the_fields_are_these(cli, db, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "other.toml").write_text("max_entries = 9")
    (tmp_path / "cases.jsonl").write_text('{"input": [], "output": 1}')
    write(db, '[{"track_id": 1}, {"trackId": 7}]')
    cli("apply")
    cli("backfill")
    db.execute("SET playlist_normalizer.bypass = on")
    write(db, SDK)
    write(db, JUNK)
    add_trigger(db, "NULL", name="zzzz")

    report = [json.loads(line) for line in cli(*command.split(), "--json").out.splitlines()]
    for each in report:
        each.pop("database", None)
    expected = {path: set(fields.split()) for path, fields in FIELDS[command].items()}
    assert {path: fields_at(report, path) for path in expected} == expected
