"""The rules, in Python. The generated SQL must give the same results, and shares no logic."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, NamedTuple

from hashids import Hashids

from playlist_normalizer.config import INT4_MAX, INT4_MIN, Settings
from playlist_normalizer.problems import Code

DEFAULTS = Settings()
SANE_DIGITS = 40  # a time that is carried over has at most so many, on each side of its point
_NUMBERS = int | float | Decimal


class Problem(NamedTuple):
    entry_index: int | None  # from 0; None for the whole document
    code: str


def normalize(
    document: Any,
    settings: Settings = DEFAULTS,
    *,
    previous: Any = None,
    row_time: datetime | None = None,
) -> tuple[Any, list[Problem]]:
    """Give the normalized document and its problems, and leave `document` as it is.

    The result shares its untouched parts with `document`. With `fill_time_from`, `previous` is
    the document before the UPDATE, and `row_time` is that column's value (UTC if it is naive).
    """
    if document is None or document == {}:
        return document, []
    list_key = settings.list_key
    wrapped = {list_key: document} if isinstance(document, list) else document
    if not isinstance(wrapped, dict) or not isinstance(wrapped.get(list_key), list):
        return document, [Problem(None, Code.UNRECOGNIZED_SHAPE.value)]
    if len(wrapped[list_key]) > settings.max_entries:
        return document, [Problem(None, Code.TOO_MANY_ENTRIES.value)]

    earlier_times = _times_by_track(previous, settings) if settings.fill_time_from else {}
    entries, problems = [], []
    for index, entry in enumerate(wrapped[list_key]):
        track, result, codes = _normalize_entry(entry, settings)
        if settings.fill_time_from and track is not None:
            result = _fill_time(result, settings.time_field, earlier_times.get(track), row_time)
        entries.append(result)
        problems += [Problem(index, code.value) for code in codes]
    return {**wrapped, list_key: entries}, problems


def _normalize_entry(entry: Any, settings: Settings) -> tuple[int | None, Any, list[Code]]:
    """Give the entry's track, its new form, and its problem codes."""
    if not isinstance(entry, dict):
        return None, entry, [Code.NOT_AN_OBJECT]
    offered = [entry[key] for key in settings.track_keys if entry.get(key) is not None]
    readings = [_readings(value, settings) for value in offered]
    chosen = _choose([reading for reading in readings if reading])
    if chosen is None:
        return None, entry, [Code.UNRESOLVED_TRACK]
    track = chosen[0]

    time_keys = {*settings.time_keys, *settings.metadata_time_keys}
    bad_times = {key for key in time_keys if not _is_number_or_null(entry.get(key))}
    removed = {*settings.track_keys, *time_keys} - bad_times - {*settings.entry_fields}
    result = {key: value for key, value in entry.items() if key not in removed}
    result[settings.track_field] = track
    for field, keys in (
        (settings.time_field, settings.time_keys),
        (settings.metadata_time_field, settings.metadata_time_keys),
    ):
        if numbers := [entry[key] for key in keys if is_number(entry.get(key))]:
            result[field] = numbers[0]

    found = {
        Code.CONFLICTING_TRACK: any(reading[:1] != [track] for reading in readings),
        Code.BAD_TIME: bool(bad_times),
        Code.AMBIGUOUS_DIGITS: len(set(chosen)) > 1,
        Code.ZERO_TRACK: track == 0,
    }
    return track, result, [code for code, applies in found.items() if applies]


def _choose(readings: list[list[int]]) -> list[int] | None:
    """The first key that resolves wins, but track 0 gives way to a real track."""
    if readings and readings[0][0] == 0:
        return next((reading for reading in readings if reading[0] > 0), readings[0])
    return next(iter(readings), None)


def read_track(value: Any, settings: Settings) -> int | None:
    """Give the track that `value` resolves to."""
    return next(iter(_readings(value, settings)), None)


def _readings(value: Any, settings: Settings) -> list[int]:
    """Give every track that `value` could mean, the preferred one first."""
    if is_number(value):
        return [int(value)] if INT4_MIN <= value <= INT4_MAX and value == int(value) else []
    if not isinstance(value, str):
        return []
    hashid, decimal = read_hashid(value, settings), read_decimal(value)
    both = (hashid, decimal) if settings.digit_strings == "hashid-first" else (decimal, hashid)
    return [number for number in both if number is not None]


def read_hashid(string: str, settings: Settings) -> int | None:
    # No int4 takes more than 32 characters unpadded, and decoding takes quadratic time.
    if len(string) > max(settings.min_length, 32):
        return None
    numbers = _decode(codec(settings), string)
    return numbers[0] if len(numbers) == 1 and numbers[0] <= INT4_MAX else None


def read_decimal(string: str) -> int | None:
    fits = re.fullmatch("[+-]?[0-9]{1,18}", string) and INT4_MIN <= int(string) <= INT4_MAX
    return int(string) if fits else None


def list_of(document: Any, settings: Settings) -> list[Any] | None:
    """Give the document's list of entries, if it has one."""
    entries = document.get(settings.list_key) if isinstance(document, dict) else document
    return entries if isinstance(entries, list) else None


def entries_of(document: Any, settings: Settings) -> list[Any]:
    """Give the document's entries; one of an unrecognized shape has none."""
    return list_of(document, settings) or []


def _times_by_track(document: Any, settings: Settings) -> dict[int, Any]:
    """Give the first positive time of sane size that each track has in `document`."""
    entries = entries_of(document, settings)
    times: dict[int, Any] = {}
    if len(entries) <= settings.max_entries:
        for entry in entries:
            track, result, _ = _normalize_entry(entry, settings)
            if track is not None and _is_sane_time(result.get(settings.time_field)):
                times.setdefault(track, result[settings.time_field])
    return times


def _is_sane_time(value: Any) -> bool:
    """One time can be copied into every entry, so its size would multiply."""
    if not is_number(value) or not 0 < value < 10**SANE_DIGITS:
        return False
    return int(Decimal(str(value)).as_tuple().exponent) >= -SANE_DIGITS


def _fill_time(
    entry: dict[str, Any], field: str, earlier: Any, row_time: datetime | None
) -> dict[str, Any]:
    time = entry.get(field)
    if time is None or (is_number(time) and time <= 0):
        if earlier is not None:
            return {**entry, field: earlier}
        if row_time is not None:
            epoch = datetime(1970, 1, 1, tzinfo=UTC if row_time.tzinfo else None)
            return {**entry, field: (row_time - epoch) // timedelta(seconds=1)}
    return entry


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def _is_number_or_null(value: Any) -> bool:
    return value is None or is_number(value)


@lru_cache(maxsize=50_000)  # the same tracks come up in playlist after playlist
def _decode(hashids: Hashids, string: str) -> tuple[int, ...]:
    return tuple(hashids.decode(string))


@cache
def codec(settings: Settings) -> Hashids:
    return Hashids(settings.salt, settings.min_length, settings.alphabet)


@cache
def zero_spellings(settings: Settings) -> tuple[int | str, ...]:
    """Give the ways in which clients write track 0."""
    return 0, "0", codec(settings).encode(0)
