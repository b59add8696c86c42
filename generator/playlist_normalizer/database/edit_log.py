"""The edit log: the indexer's table of every signed edit, each with its whole list.

No index of it leads with the playlist's id. So it is read through once, to note which rows belong
to the playlists of interest, and those rows are later fetched by their own ids.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from playlist_normalizer import database
from playlist_normalizer.config import Settings, split_table
from playlist_normalizer.database import Connection, edit_text, paging, table
from playlist_normalizer.database.edit_text import LoggedEntry, UnusableEditError
from playlist_normalizer.errors import DatabaseFailure
from playlist_normalizer.generate import quoting, render

_SQL = render.statements("database/edit_log.sql")
_PAGE_ROWS = 5000
_SLOTS = {
    "is_playlist_edit": "entity_type = 'Playlist' AND action IN ('Create', 'Update')",
    "max_bytes": edit_text.MAX_BYTES,
}
_TEXT, _TIME = ("text", "character"), ("timestamp with",)
_COLUMNS = {  # name: how the name of its type may begin
    "id": table.INTEGERS,
    "entity_type": _TEXT,
    "entity_id": table.INTEGERS,
    "action": _TEXT,
    "metadata": (*_TEXT, "json"),
    "block_height": table.INTEGERS,
    "created_at": _TIME,
}


class Edit(NamedTuple):
    playlist: int
    block: int
    made_at: int  # the block's time, in microseconds since 1970
    entries: list[LoggedEntry]


@dataclass
class EditLog:
    name: str
    settings: Settings
    last_id: int
    begins: datetime
    first_playlist_edit: datetime
    unusable: int = 0  # playlist edits that `index` passed over
    with_unusable_rows: set[int] = field(default_factory=set)  # their playlists
    row_ids: dict[int, list[int]] = field(default_factory=dict)  # for each playlist that it kept

    @cached_property
    def paged_as(self) -> Settings:
        """The settings under which the paging code walks the log in place of the playlists."""
        return _paged_as(self.name)

    def index(
        self,
        connection: Connection,
        is_of_interest: Callable[[list[dict[str, Any]]], bool],
        also_keep: Iterable[int] = (),
        *,
        playlists: list[int] | None = None,
        after_id: int | None = None,
    ) -> None:
        """Note the rows of each playlist that has an edit whose entries are of interest,
        and of the playlists in `also_keep`."""

        def read(page: paging.Page) -> list[tuple[int, int, bool | None]]:
            found: list[tuple[int, int, bool | None]] = []
            query = _SQL("page", self.paged_as, **page.slots, **_SLOTS)
            cursor = page.connection.cursor(binary=True)
            for playlist, row_id, text in cursor.execute(query, [*page.arguments, playlists]):
                try:
                    entries = edit_text.sent_entries(text, self.settings)
                except UnusableEditError:
                    found.append((playlist, row_id, None))
                    continue
                if entries is not None and playlist is not None:
                    found.append((playlist, row_id, is_of_interest(entries)))
            return found

        owners, row_ids, kept = array("q"), array("q"), set(also_keep)
        bounds = str(-(2**63) if after_id is None else after_id + 1), str(self.last_id)
        described = table.Table("bigint", "pg_catalog", "", {})
        for page in paging.walk(
            connection, self.paged_as, described, read, max_rows=_PAGE_ROWS, bounds=bounds
        ):
            for playlist, row_id, of_interest in page:
                if of_interest is None:
                    self.unusable += 1
                    self.with_unusable_rows.add(playlist)
                    continue
                owners.append(playlist)
                row_ids.append(row_id)
                if of_interest:
                    kept.add(playlist)
        self.row_ids = defaultdict(list)
        for playlist, row_id in zip(owners, row_ids, strict=True):
            if playlist in kept:
                self.row_ids[playlist].append(row_id)

    def edits(self, connection: Connection, playlists: list[int]) -> Iterator[Edit]:
        """Give the noted edits, and any that arrived since, playlist by playlist, oldest first."""
        row_ids = [row_id for playlist in playlists for row_id in self.row_ids.get(playlist, ())]
        query = _SQL("edits", self.paged_as, **_SLOTS)
        rows = connection.cursor(binary=True).stream(query, [playlists, row_ids, self.last_id])
        for playlist, block, made_at, text in rows:
            with suppress(UnusableEditError):
                if (sent := edit_text.sent_entries(text, self.settings)) is not None:
                    yield Edit(playlist, block, made_at, list(map(self._read_entry, sent)))

    @cached_property
    def _read_entry(self) -> edit_text.EntryReader:
        return edit_text.EntryReader(self.settings)


def describe(connection: Connection, settings: Settings, of: table.Table, name: str) -> EditLog:
    quoted = quoting.name(*split_table(name, "--edits"))
    with database.reading(connection):
        columns = table.columns(connection, settings, quoted)
        if not columns:
            raise DatabaseFailure(f"The edit log {name} does not exist.")
        unfit = [key for key in _COLUMNS if not columns.get(key, "").startswith(_COLUMNS[key])]
        if unfit:
            raise DatabaseFailure(
                f"{name} is not an edit log, because these columns are missing or have another"
                f" type: {', '.join(unfit)}."
            )
        if not of.has_integer_ids:
            raise DatabaseFailure(
                f"The edit log has integer ids, but {settings.id_column} is {of.id_type}."
            )
        [(last_id, begins, first)] = connection.execute(_SQL("overview", _paged_as(name), **_SLOTS))
    if first is None:
        raise DatabaseFailure(f"{name} holds no playlist edit, so it cannot show what was lost.")
    return EditLog(name, settings, last_id, begins, first)


def _paged_as(name: str) -> Settings:
    return Settings(table=name, id_column="id", column="metadata", backfill=False)
