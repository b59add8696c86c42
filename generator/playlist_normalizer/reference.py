"""The rules, in Python. The generated SQL must give the same results, and shares no logic."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, NamedTuple

from hashids import Hashids

from playlist_normalizer.config import INT4_MAX, INT4_MIN, Settings

DEFAULTS = Settings()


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
    wrapped = {"track_ids": document} if isinstance(document, list) else document
    if not isinstance(wrapped, dict) or not isinstance(wrapped.get("track_ids"), list):
        return document, [Problem(None, "unrecognized_shape")]
    if len(wrapped["track_ids"]) > settings.max_entries:
        return document, [Problem(None, "too_many_entries")]

    earlier_times = _times_by_track(previous, settings) if settings.fill_time_from else {}
    entries, problems = [], []
    for index, entry in enumerate(wrapped["track_ids"]):
        track, result, codes = _normalize_entry(entry, settings)
        if settings.fill_time_from and track is not None:
            result = _fill_time(result, earlier_times.get(track), row_time)
        entries.append(result)
        problems += [Problem(index, code) for code in codes]
    return {**wrapped, "track_ids": entries}, problems


def _normalize_entry(entry: Any, settings: Settings) -> tuple[int | None, Any, list[str]]:
    """Give the entry's track, its new form, and its problem codes."""
    if not isinstance(entry, dict):
        return None, entry, ["not_an_object"]
    offered = [entry[key] for key in settings.track_keys if entry.get(key) is not None]
    readings = [_readings(value, settings) for value in offered]
    chosen = next(filter(None, readings), None)
    if chosen is None:
        return None, entry, ["unresolved_track"]
    track = chosen[0]

    time_keys = {*settings.time_keys, *settings.metadata_time_keys}
    bad_times = {key for key in time_keys if not _is_number_or_null(entry.get(key))}
    removed = {*settings.track_keys, *time_keys} - bad_times - {"track", "time", "metadata_time"}
    result = {key: value for key, value in entry.items() if key not in removed}
    result["track"] = track
    for field, keys in ("time", settings.time_keys), ("metadata_time", settings.metadata_time_keys):
        if numbers := [entry[key] for key in keys if _is_number(entry.get(key))]:
            result[field] = numbers[0]

    found = {
        "conflicting_track": any(reading[:1] != [track] for reading in readings),
        "bad_time": bool(bad_times),
        "ambiguous_digits": len(set(chosen)) > 1,
    }
    return track, result, [code for code, applies in found.items() if applies]


def _readings(value: Any, settings: Settings) -> list[int]:
    """Give every track that `value` could mean, the preferred one first."""
    if _is_number(value):
        return [int(value)] if INT4_MIN <= value <= INT4_MAX and value == int(value) else []
    if not isinstance(value, str):
        return []
    # No int4 takes more than 32 characters unpadded, and decoding takes quadratic time.
    numbers = _decode(codec(settings), value) if len(value) <= max(settings.min_length, 32) else ()
    hashid = list(numbers) if len(numbers) == 1 else []
    decimal = [int(value)] if re.fullmatch("[+-]?[0-9]{1,18}", value) else []
    both = hashid + decimal if settings.digit_strings == "hashid-first" else decimal + hashid
    return [number for number in both if INT4_MIN <= number <= INT4_MAX]


def entries_of(document: Any) -> list[Any]:
    """Give the document's entries; one of an unrecognized shape has none."""
    entries = document.get("track_ids") if isinstance(document, dict) else document
    return entries if isinstance(entries, list) else []


def _times_by_track(document: Any, settings: Settings) -> dict[int, Any]:
    """Give the first positive time of each track in `document`."""
    entries = entries_of(document)
    times: dict[int, Any] = {}
    if len(entries) <= settings.max_entries:
        for entry in entries:
            track, result, _ = _normalize_entry(entry, settings)
            if track is not None and _is_number(result.get("time")) and result["time"] > 0:
                times.setdefault(track, result["time"])
    return times


def _fill_time(entry: dict[str, Any], earlier: Any, row_time: datetime | None) -> dict[str, Any]:
    time = entry.get("time")
    if time is None or (_is_number(time) and time <= 0):
        if earlier is not None:
            return {**entry, "time": earlier}
        if row_time is not None:
            epoch = datetime(1970, 1, 1, tzinfo=UTC if row_time.tzinfo else None)
            return {**entry, "time": (row_time - epoch) // timedelta(seconds=1)}
    return entry


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _is_number_or_null(value: Any) -> bool:
    return value is None or _is_number(value)


@lru_cache(maxsize=50_000)  # the same tracks come up in playlist after playlist
def _decode(hashids: Hashids, string: str) -> tuple[int, ...]:
    return tuple(hashids.decode(string))


@cache
def codec(settings: Settings) -> Hashids:
    return Hashids(settings.salt, settings.min_length, settings.alphabet)
