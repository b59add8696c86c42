"""The edit log: the indexer's table of every signed edit, each with its whole list.

No index of it leads with the playlist's id. So it is read through once, to note which rows belong
to the playlists of interest, and those rows are later fetched by their own ids. Each statement
reads a bounded number of rows, and its whole result is taken at once. A result that was still
streaming would keep the connection locked, and an error or a signal could then not end the command.
"""

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, KeysView
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple, TypeVar

from playlist_normalizer import database
from playlist_normalizer.config import Settings, split_table
from playlist_normalizer.database import Connection, edit_text, paging, standby, table
from playlist_normalizer.database.edit_text import LoggedEntry, UnusableEditError
from playlist_normalizer.errors import DatabaseFailure
from playlist_normalizer.generate import quoting, render

T = TypeVar("T")

_SQL = render.statements("database/edit_log.sql")
_PAGE_ROWS = 5000
_FETCH_BYTES = 4_000_000
_SLOTS = {
    "is_playlist_edit": "entity_type = 'Playlist' AND action IN ('Create', 'Update')",
    "page_rows": _PAGE_ROWS,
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
_NEVER = datetime.max.replace(tzinfo=UTC)


class Edit(NamedTuple):
    height: int  # of its block
    made_at: int  # the block's time, in microseconds since 1970
    entries: list[LoggedEntry]


class _Note(NamedTuple):
    """Where to find an edit again. Edits count in the order in which their notes sort."""

    made_at: int
    row_id: int
    size: int


def _notes_by_playlist() -> "defaultdict[int, array[int]]":
    """A log has millions of edits, so a playlist's notes lie end to end in one array."""
    return defaultdict(partial(array, "q"))


@dataclass
class EditLog:
    name: str
    settings: Settings
    last_id: int
    # The rest is known once `index` has run.
    begins: datetime = _NEVER
    first_playlist_edit: datetime = _NEVER
    unusable: int = 0  # playlist edits that were passed over
    with_unusable_rows: set[int] = field(default_factory=set)  # their playlists

    def __post_init__(self) -> None:
        self._noted, self._arrived = _notes_by_playlist(), _notes_by_playlist()
        self._last_arrival = self.last_id
        self._read_entry = edit_text.EntryReader(self.settings)

    @cached_property
    def paged_as(self) -> Settings:
        """The settings under which the paging code walks the log in place of the playlists."""
        return _paged_as(self.name)

    @property
    def playlists(self) -> KeysView[int]:
        """Those whose edits `index` has noted."""
        return self._noted.keys()

    def has_playlist_edit(self, connection: Connection) -> bool:
        return any(first for _, first in self._walk(connection, partial(self._span, connection)))

    def index(
        self,
        connection: Connection,
        is_of_interest: Callable[[list[dict[str, Any]]], bool],
        also_keep: Iterable[int] = (),
        *,
        playlists: list[int] | None = None,
        after_id: int | None = None,
    ) -> None:
        """Note the rows of each playlist that has an edit whose entries are of interest, and of the
        playlists in `also_keep`."""

        def read(page: paging.Page) -> tuple[Any, list[tuple[int, _Note | None, bool]]]:
            found: list[tuple[int, _Note | None, bool]] = []
            rows = self._fetch(connection, "page", [*page.arguments, playlists], **page.slots)
            for playlist, row_id, made_at, text in rows:
                try:
                    entries = edit_text.sent_entries(text, self.settings)
                except UnusableEditError:
                    found.append((playlist, None, False))
                    continue
                if entries is not None and None not in (playlist, made_at):
                    note = _Note(made_at, row_id, len(text))
                    found.append((playlist, note, is_of_interest(entries)))
            return self._span(connection, page), found

        owners, notes, kept = array("q"), array("q"), set(also_keep)
        for (begins, first_edit), found in self._walk(connection, read, after_id):
            self.begins = min(self.begins, begins or _NEVER)
            self.first_playlist_edit = min(self.first_playlist_edit, first_edit or _NEVER)
            for playlist, note, of_interest in found:
                if note is None:
                    self.unusable += 1
                    self.with_unusable_rows.add(playlist)
                    continue
                owners.append(playlist)
                notes.extend(note)
                if of_interest:
                    kept.add(playlist)
        for playlist, note in zip(owners, _unpacked(notes), strict=True):
            if playlist in kept:
                self._noted[playlist].extend(note)

    def edits(self, connection: Connection, playlists: list[int]) -> Iterator[Iterator[Edit]]:
        """Give each playlist's noted edits, and any that have arrived since, oldest first."""
        self._note_arrivals(connection)
        none = array("q")
        noted = [self._noted.get(p, none) + self._arrived.get(p, none) for p in playlists]
        rows = self._texts(connection, chain.from_iterable(map(_in_order, noted)))
        for notes in noted:
            its_rows = islice(rows, len(notes) // len(_Note._fields))
            yield self._parsed(its_rows)
            deque(its_rows, maxlen=0)  # the caller may have stopped early

    def _note_arrivals(self, connection: Connection) -> None:
        while True:
            rows = self._fetch(connection, "arrivals", [self._last_arrival])
            for playlist, row_id, made_at, size in rows:
                if None not in (playlist, made_at, size):
                    self._arrived[playlist].extend(_Note(made_at, row_id, size))
                self._last_arrival = row_id
            if len(rows) < _PAGE_ROWS:
                return

    def _texts(
        self, connection: Connection, notes: Iterable[_Note]
    ) -> Iterator[tuple[int, int, bytes | None]]:
        def fits(rows: int, size: int) -> bool:
            return rows <= _PAGE_ROWS and size <= _FETCH_BYTES

        for some in database.batches(notes, lambda note: (1, note.size), fits):
            rows = self._fetch(connection, "texts", [[note.row_id for note in some]])
            found = {row_id: (height, text) for row_id, height, text in rows}
            for note in some:
                height, text = found.get(note.row_id, (0, None))
                yield height, note.made_at, text

    def _parsed(self, rows: Iterable[tuple[int, int, bytes | None]]) -> Iterator[Edit]:
        for height, made_at, text in rows:
            try:
                sent = edit_text.sent_entries(text, self.settings)
            except UnusableEditError:
                continue
            if sent is not None:
                yield Edit(height, made_at, list(map(self._read_entry, sent)))

    def _span(self, connection: Connection, page: paging.Page) -> Any:
        return self._fetch(connection, "span", page.arguments, **page.slots)[0]

    def _fetch(
        self, connection: Connection, block: str, arguments: list[Any], **slots: Any
    ) -> list[Any]:
        query = _SQL(block, self.paged_as, **slots, **_SLOTS)
        return connection.execute(query, arguments, binary=True).fetchall()

    def _walk(
        self, connection: Connection, read: Callable[[paging.Page], T], after_id: int | None = None
    ) -> Iterator[T]:
        bounds = str(-(2**63) if after_id is None else after_id + 1), str(self.last_id)
        described = table.Table("bigint", "pg_catalog", "", {})
        return paging.walk(
            connection, self.paged_as, described, read, max_rows=_PAGE_ROWS, bounds=bounds
        )


def _in_order(notes: "array[int]") -> Iterable[_Note]:
    """Ids nearly always rise with time, and sorting would unpack a flood of rows all at once."""
    is_sorted = all(earlier <= later for earlier, later in pairwise(_unpacked(notes)))
    return _unpacked(notes) if is_sorted else sorted(_unpacked(notes))


def _unpacked(notes: Iterable[int]) -> Iterator[_Note]:
    numbers = iter(notes)
    return map(_Note, numbers, numbers, numbers)


def describe(connection: Connection, settings: Settings, of: table.Table, name: str) -> EditLog:
    quoted = quoting.name(*split_table(name, "--edits"))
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
    [(last_id,)] = standby.fetch(connection, _SQL("last_id", _paged_as(name)))
    log = EditLog(name, settings, last_id or 0)
    if not log.has_playlist_edit(connection):
        raise DatabaseFailure(f"{name} holds no playlist edit, so it cannot show what was lost.")
    return log


def _paged_as(name: str) -> Settings:
    return Settings(table=name, id_column="id", column="metadata", backfill=False)
