"""Which spans the known hidden writes make, with no database. Each time is in hours."""

from math import inf

import pytest

from playlist_normalizer.diagnose.lost.moments import SECOND, Outage
from playlist_normalizer.diagnose.lost.outages import (
    Backfill,
    HiddenWrite,
    OutageEvidence,
    Overwritten,
)

HOUR = 3600 * SECOND
INSTALL = 1000


def hidden(*hours, repaired=inf, playlist=None):
    return [HiddenWrite(round(at * HOUR), playlist or at, repaired * HOUR) for at in hours]


def replaced(*hours, at_hour):
    return [Overwritten(round(at * HOUR), at, at_hour * HOUR, True) for at in hours]


def emptied(*hours):
    return [Overwritten(round(at * HOUR), at, round(at * HOUR) + 1, False) for at in hours]


BUSY = hidden(*(10 + minute / 60 for minute in range(61)))
CASES = {  # the hidden writes, the overwritten lists, and the spans
    "nothing": ([], emptied(1), []),
    "a lone write": (hidden(5), [], [(5, 5)]),
    "the shortest pause joins": (BUSY + hidden(17), [], [(10, 17)]),
    "a longer one does not": (BUSY + hidden(17.1, 18, 19), [], [(10, 11), (17.1, 19)]),
    "the longest pause joins": (hidden(0, 30, 60, 96), [], [(0, 96)]),
    "nothing longer does": (hidden(0, 30, 60, 97, 98, 99), [], [(0, 60), (97, 99)]),
    "two playlists are strays": (BUSY + hidden(50, 51), [], [(10, 11)]),
    "so is one with many writes": (BUSY + hidden(50, 51, 52, playlist=7), [], [(10, 11)]),
    "emptied lists at the edges": (hidden(10, 11, 12), emptied(7.9, 8, 14, 14.1), [(8, 14)]),
    "an edge is three hours at most": (hidden(10, 30), emptied(6.9, 7, 33, 33.1), [(7, 33)]),
    "a later edit adds none": (
        hidden(10, 12, repaired=1001),
        replaced(13, at_hour=1722),
        [(10, 12)],
    ),
    "an edge stops at the install": (hidden(997, 998, 999), emptied(1000.5), [(997, 999)]),
    "losses before the install": ([], replaced(1, 2, 3, at_hour=999), [(1, 3)]),
    "losses after it show none": ([], replaced(1, 2, 3, 1001, 1002, 1003, at_hour=1004), []),
    "but they widen one": (hidden(10), replaced(2, 5, 15, 30, at_hour=1004), [(2, 15)]),
    "only until its repair": (hidden(10, repaired=1003), replaced(5, at_hour=1004), [(10, 10)]),
    "and not past the install": (hidden(999), replaced(1001, at_hour=1002), [(999, 999)]),
    "one write after the install": (BUSY + hidden(2000), [], [(10, 11), (2000, 2000)]),
    "its losses widen it": (hidden(2000), replaced(1995, 2005, at_hour=2006), [(1995, 2005)]),
    "earlier swaps do not": (hidden(2000), replaced(1992, at_hour=1993), [(2000, 2000)]),
    "two that meet are one": (
        hidden(2000, 2040),
        replaced(2020, at_hour=2041),
        [(2000, 2040)],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_case_gives_its_spans(case):
    writes, lists, expected = CASES[case]
    spans = OutageEvidence(writes, lists, INSTALL * HOUR).spans()
    assert spans == [(round(start * HOUR), round(end * HOUR)) for start, end in expected]


@pytest.mark.parametrize(
    ("writes", "backfills", "end", "expected"),
    [
        (hidden(5, repaired=1001) + hidden(6, repaired=1002), [(1000, 1001)], 9, 1002),
        (hidden(5, repaired=1001) + hidden(6), [(1000, 1001)], 9, inf),
        (hidden(10), [(1003, 1004), (1005, 1006)], 9, 1004),
        ([], [], 9, INSTALL),
        ([], [(1003, 1004)], 2000, inf),
    ],
)
def test_when_a_span_counts_as_repaired(writes, backfills, end, expected):
    done = [Backfill(start * HOUR, finish * HOUR) for start, finish in backfills]
    evidence = OutageEvidence(writes, [], INSTALL * HOUR, done)
    assert evidence.repaired_at(Outage(0, end * HOUR)) == expected * HOUR
