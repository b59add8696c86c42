"""Both implementations against stated answers."""

import copy
import json
from datetime import UTC, datetime

import pytest

from helpers import one, printed, stored, write
from playlist_normalizer import Settings, database, install, jsontext, normalize
from playlist_normalizer.problems import Code
from playlist_normalizer.verify import documents

CASES = documents.worked_cases()
each_case = pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])


def sql_problems(db, text):
    query = "SELECT entry_index, code FROM playlist_normalizer.problems($1)"
    return [list(row) for row in db.execute(query, [text])]


@each_case
def test_the_reference_gives_the_stated_answer(one_install, case):
    db, before = one_install, jsontext.dumps(case["input"])
    result, problems = normalize(case["input"])
    assert printed(db, result) == printed(db, case["output"])
    assert [list(problem) for problem in problems] == case["problems"]
    assert jsontext.dumps(case["input"]) == before


@each_case
def test_the_trigger_gives_the_stated_answer(one_install, case):
    sent, warnings = jsontext.dumps(case["input"]), []
    with database.notices(one_install, warnings.append):
        assert write(one_install, sent) == printed(one_install, case["output"])
    assert sql_problems(one_install, sent) == case["problems"]
    assert len(warnings) == bool(case["problems"])


@pytest.mark.parametrize("code", Code)
@pytest.mark.parametrize("sound", [{"track": 7, "time": 1}, {"track_id": "5z9kr6", "timestamp": 1}])
def test_no_shortcut_skips_a_problem(one_install, code, sound):
    """A new code fails here until it has a worked case, and every path reports that case."""
    flawed = [
        case["input"] if index is None else {"track_ids": [sound, entry, sound]}
        for case in CASES
        for index, found in case["problems"]
        if found == code
        for document in (case["input"], case["output"])
        for entry in ([None] if index is None else [document["track_ids"][index]])
    ]
    if code == Code.TOO_MANY_ENTRIES:
        flawed = [{"track_ids": [sound] * 100_001}]
    flawed = [item for item in flawed if code in [found for _, found in normalize(item)[1]]]
    assert flawed
    for document in flawed:
        warnings = []
        with database.notices(one_install, warnings.append):
            write(one_install, jsontext.dumps(document))
        assert code in "".join(warnings)
        assert code in [found for _, found in sql_problems(one_install, jsontext.dumps(document))]


def test_the_reference_takes_what_plain_json_gives():
    document = json.loads('[{"track": 200.0}, {"track": 1e400}, {"track": NaN}, {"track": true}]')
    before = copy.deepcopy(document)
    result, problems = normalize(document)
    assert json.dumps(result["track_ids"][0]) == '{"track": 200}'
    assert problems == [(1, "unresolved_track"), (2, "unresolved_track"), (3, "unresolved_track")]
    assert repr(document) == repr(before)  # NaN equals nothing


@pytest.mark.parametrize(
    ("settings", "sent", "result", "problems"),
    [
        (
            {"digit_strings": "decimal-first"},
            [{"track_id": "10223"}],
            {"track_ids": [{"track": 10223}]},
            [[0, "ambiguous_digits"]],
        ),
        (
            {"track_keys": ["id", "track_id", "track"]},
            [{"track": 1, "track_id": 2}, {"id": "ZZd8Q"}],
            {"track_ids": [{"track": 2}, {"track": 123456}]},
            [[0, "conflicting_track"]],
        ),
        ({"max_entries": 2}, [{"track": 1}] * 2, {"track_ids": [{"track": 1}] * 2}, []),
        ({"max_entries": 2}, [{"track": 1}] * 3, [{"track": 1}] * 3, [[None, "too_many_entries"]]),
        (
            {},
            [{"track": "10223", "track_id": 1, "time": "x"}],
            {"track_ids": [{"track": 2297985, "time": "x"}]},
            [[0, "conflicting_track"], [0, "bad_time"], [0, "ambiguous_digits"]],
        ),
        (
            {},
            [{"track_id": 1, "timestamp": [5]}, {"track_id": 2, "timestamp": []}],
            {"track_ids": [{"track": 1, "timestamp": [5]}, {"track": 2, "timestamp": []}]},
            [[0, "bad_time"], [1, "bad_time"]],
        ),
    ],
)
def test_settings_and_corners(db, settings, sent, result, problems):
    install.apply(db, Settings(**settings))
    document, found = normalize(sent, Settings(**settings))
    assert (document, [list(problem) for problem in found]) == (result, problems)
    assert write(db, json.dumps(sent)) == printed(db, result)
    assert sql_problems(db, json.dumps(sent)) == problems


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_fill_time_from_prefers_the_time_that_the_track_had(db, kind):
    settings = Settings(fill_time_from="updated_at")
    db.execute(f"SET TimeZone = 'Asia/Tokyo'; ALTER TABLE playlists ALTER updated_at TYPE {kind}")
    previous = [
        {"track": 1, "time": 0},
        {"track_id": "7eP5n", "timestamp": 11},
        {"track": 1, "time": 12},
    ]
    write(db, json.dumps(previous))
    install.apply(db, settings)
    sent = [{"track": 1}, {"track": 2, "time": None}, {"track": 3, "time": -1}]
    kept = [{"track": 4, "time": 9}, {"track": 5, "time": "x"}, {"track": "?"}]
    filled = [{"track": 1, "time": 11}, {"track": 2, "time": 100}, {"track": 3, "time": 100}]
    expected = {"track_ids": filled + kept}

    result = one(
        db,
        "UPDATE playlists SET playlist_contents = $1, updated_at = '1970-01-01 00:01:40.9+00'"
        " RETURNING playlist_contents::text",
        json.dumps(sent + kept),
    )
    assert result == printed(db, expected)
    moment = datetime.fromtimestamp(100.9, UTC)
    assert normalize(sent + kept, settings, previous=previous, row_time=moment)[0] == expected
    assert normalize(sent, previous=previous, row_time=moment)[0] == {"track_ids": sent}


@pytest.mark.parametrize("moment", ["NULL", "'infinity'", "'-infinity'"])
def test_fill_time_from_leaves_the_time_out_if_the_column_has_none(db, warnings, moment):
    db.execute(f"ALTER TABLE playlists ALTER updated_at SET DEFAULT {moment}")
    db.execute("ALTER TABLE playlists ALTER updated_at DROP NOT NULL")
    install.apply(db, Settings(fill_time_from="updated_at"))
    assert write(db, '[{"track_id": 1}]') == '{"track_ids": [{"track": 1}]}'
    assert warnings == []


@pytest.mark.parametrize(
    ("earlier", "carried"),
    [
        ("1725985700960.123", True),
        ("9" * 40, True),
        ("1e40", False),
        ("1e131000", False),
        ("1e-16000", False),
        ("1." + "0" * 41, False),
    ],
    ids=range(6),
)
def test_only_a_time_of_sane_size_is_carried_over(db, earlier, carried):
    settings = Settings(fill_time_from="updated_at")
    previous = f'[{{"track": 1, "time": {earlier}}}, {{"track": 1, "time": 5}}]'
    write(db, previous)
    install.apply(db, settings)
    db.execute("""UPDATE playlists SET playlist_contents = '[{"track": 1}]'""")
    expected = f'{{"track_ids": [{{"time": {earlier if carried else 5}, "track": 1}}]}}'
    assert stored(db) == [expected]
    result, _ = normalize([{"track": 1}], settings, previous=jsontext.loads(previous))
    assert printed(db, result) == expected
