"""Reading one row of the edit log."""

import json

import pytest

from playlist_normalizer import Settings
from playlist_normalizer.database import edit_text

ENTRY = {"track_id": "5z9kr6", "timestamp": 0, "metadata_timestamp": 17}


@pytest.mark.parametrize("contents", [[ENTRY], {"track_ids": [ENTRY]}])
@pytest.mark.parametrize("wrapped", [False, True])
def test_each_shape_gives_the_same_entries(contents, wrapped):
    data = {"playlist_contents": contents}
    text = json.dumps({"cid": "", "data": data} if wrapped else data).encode()
    assert edit_text.sent_entries(text, Settings()) == [ENTRY]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (ENTRY, (28622946, 0, 17)),
        ({"track": 1, "track_id": 2, "timestamp": 5}, (2, 5, None)),
        ({"track": 1, "track_id": "?", "time": 10**15, "metadata_time": True}, (1, None, None)),
        ({"track_id": [], "time": -1}, (None, None, None)),
    ],
)
def test_an_entry_is_read_as_the_indexer_reads_it(sent, expected):
    assert edit_text.read_entry(sent, Settings()) == expected


def test_a_long_list_may_be_larger_than_any_other_row():
    entries = [ENTRY | {"uid": "u" * 20}] * 100_000
    text = json.dumps({"playlist_contents": entries}).encode()
    assert len(text) > 6_000_000
    assert edit_text.sent_entries(text, Settings()) == entries
    with pytest.raises(edit_text.UnusableEditError):
        edit_text.sent_entries(text, Settings(max_entries=99_999))
