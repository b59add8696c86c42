"""The defaults of the revisions whose manifests do not say whether they have the defaults.

These are history, so they must not follow a change of `Settings`.
"""

from typing import Any

LAST_REVISION = 5
FIRST_THAT_FILLED = 5  # the revisions before it had `fill_time_from` off
SETTINGS: dict[str, Any] = {
    "table": "public.playlists",
    "column": "playlist_contents",
    "id_column": "playlist_id",
    "schema": "playlist_normalizer",
    "salt": "sha256:46b223c608d4908d",
    "min_length": 5,
    "alphabet": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890",
    "track_keys": ["track", "track_id"],
    "time_keys": ["time", "timestamp", "metadata_timestamp"],
    "metadata_time_keys": ["metadata_time", "metadata_timestamp", "timestamp"],
    "digit_strings": "hashid-first",
    "max_entries": 100000,
    "fill_time_from": "updated_at",
    "list_key": "track_ids",
    "track_field": "track",
    "time_field": "time",
    "metadata_time_field": "metadata_time",
    "backfill": True,
}


def of(revision: int) -> dict[str, Any]:
    return SETTINGS if revision >= FIRST_THAT_FILLED else SETTINGS | {"fill_time_from": False}
