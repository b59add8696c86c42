"""When each list in the edit log was sent. A log has millions, so each takes only two numbers."""

import hashlib
import json
from array import array
from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import Any


class SentLists:
    def __init__(self) -> None:
        self._keys, self._times = array("q"), array("q")

    def note(self, playlist: int, made_at: int, ids: list[Any]) -> None:
        if ids:
            plain = [x for x in ids if type(x) is str] + [x for x in ids if type(x) is int]
            self._keys.append(hash((playlist, hashlib.sha256(json.dumps(plain).encode()).digest())))
            self._times.append(made_at)

    def times_of(self, playlist: int, digest: bytes) -> list[int]:
        """`digest` is that of a stored list's ids, as hidden_writes.sql makes it."""
        first, last = (
            find(self._order, hash((playlist, digest)), key=self._keys.__getitem__)
            for find in (bisect_left, bisect_right)
        )
        return [self._times[place] for place in self._order[first:last]]

    @cached_property
    def _order(self) -> "array[int]":
        return array("q", sorted(range(len(self._keys)), key=self._keys.__getitem__))
