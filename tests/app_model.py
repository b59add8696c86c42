"""Audius's app, both kinds of script, and the indexer with its log, beside what owners want."""

import json
import time
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

from audius_model import index
from helpers import ROOT, hashid

EVIDENCE = "--junction=playlist_tracks", "--edits=etl_manage_entities"
JUNCTION_ALONE = f"--config={ROOT / 'tests/no_edit_log.toml'}"
START = 1_700_000_000


class Sent(NamedTuple):
    track: int
    time: int = 0
    stamp: int | None = None  # metadata_timestamp

    def as_json(self):
        stamp = {} if self.stamp is None else {"metadata_timestamp": self.stamp}
        return {"track_id": hashid(self.track), "timestamp": self.time, **stamp}


ZERO = Sent(0)


def iso(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%FT%TZ}"


class Indexer:
    def __init__(self, db):
        self.db, self.lag = db, 0.25
        self.height, self.block_time, self.now = 0, START, 0
        self.track_ids = count(1)

    def next_block(self, gap=10):
        self.height, self.block_time = self.height + 1, self.block_time + gap
        self.now = max(self.now + 0.001, self.block_time + self.lag)

    def pass_the_mend(self):
        """Blocks are from 2023 until now, so they count as older than any mend in the journal."""
        self.block_time = max(self.block_time, int(time.time()) + 1)

    def log(self, playlist, text, action="Update", kind="Playlist"):
        self.db.execute(
            "INSERT INTO etl_manage_entities"
            " VALUES (DEFAULT, $1, $2, $3, $4, $5, '', to_timestamp($6) AT TIME ZONE 'UTC')",
            [kind, playlist, action, text, self.height, self.block_time],
        )

    def edit(self, playlist, entries, *, accepted=True, logged=True, same_block=False):
        if not same_block:
            self.next_block()
        contents = [entry.as_json() for entry in entries]
        if logged:  # in each of the shapes that clients send
            data = {"playlist_contents": {"track_ids": contents} if self.height % 2 else contents}
            self.log(playlist, json.dumps({"cid": "", "data": data} if self.height % 3 else data))
        if accepted:
            index(self.db, playlist, contents, self.now, self.block_time)

    def read(self, playlist):
        """The API gives an entry with no `track` as track 0."""
        query = "SELECT playlist_contents -> 'track_ids' FROM playlists WHERE playlist_id = $1"
        [entries] = self.db.execute(query, [playlist]).fetchone() or [[]]
        return [
            Sent(e["track"], e["time"], e.get("metadata_time")) if e.get("track") else ZERO
            for e in entries
        ]


class Added(NamedTuple):
    """An entry, as its owner thinks of it."""

    track: int
    time: int


class Owner:
    """Edits one playlist. `wanted` is the list that they would have with no incident."""

    def __init__(self, indexer, playlist, random):
        self.indexer, self.playlist, self.random = indexer, playlist, random
        self.wanted, self.unwanted, self.added_again = [], set(), set()
        self.behind = []  # the real entry behind each stored one
        self.cache = None  # what the app sent last, while that edit is pending
        self.determined = True  # whether the log can show what the owner wants
        self.times_determined = True  # and when they added each entry
        self.clock, self.same_block = 0, False

    def act(self, client):
        self.same_block = self.random.random() < 0.15
        if not self.same_block:
            self.indexer.next_block(self.random.choice([1, 5, 60]))
        {"app": self._app, "sdk": self._sdk_script, "own": self._own_list_script}[client]()

    def _app(self):
        cached = self.cache is not None and self.random.random() < 0.3
        view = self.cache if cached else [pair for pair in self._stored() if pair[1].track]
        action = self.random.choice(["add"] * 6 + ["rename", "remove", "reorder", "add again"])
        if action == "remove" and view:
            view = self._remove(view, self.random.randrange(len(view)))
            self.determined &= bool(view)
        elif action == "reorder" and len(view) > 1:
            self.wanted = self._unseen(view) + [real for real, _ in reversed(view)]
            view = [(real, sent._replace(stamp=None)) for real, sent in reversed(view)]
        elif action == "add again" and self.wanted:  # it did not seem to stick
            real = self._new(view, self.random.choice(self.wanted).track)
            view = [*view, (real, Sent(real.track, 0, real.time))]
        elif action != "rename":
            added = [self._new(view) for _ in range(self.random.choice([1, 1, 1, 2]))]
            view = view + [(real, Sent(real.track, 0, real.time)) for real in added]
        self._send(view)
        self.cache = view

    def _sdk_script(self):
        view = self._stored()
        if view and self.random.random() < 0.2:
            place = self.random.randrange(len(view))
            self.determined &= bool(view[place][1].track) and len(view) > 1
            view = self._remove(view, place)
        else:
            real = self._new(view)
            view = [*view, (real, Sent(real.track, real.time, real.time))]
        self._send(view)

    def _own_list_script(self):
        if self.random.random() < 0.3:  # it replaces every track
            self.determined &= self.wanted == [real for real, sent in self._stored() if sent.track]
            self.unwanted |= {real.track for real in self.wanted}
            self.wanted = []
        self._new([])
        self._send([(real, Sent(real.track, real.time, real.time)) for real in self.wanted])

    def accepts(self, tracks):
        """A track that the owner added again may be back in its old place."""
        wanted = [real.track for real in self.wanted]
        steady = [[t for t in some if t not in self.added_again] for some in (tracks, wanted)]
        return sorted(tracks) == sorted(wanted) and steady[0] == steady[1]

    def _stored(self):
        return list(zip(self.behind, self.indexer.read(self.playlist), strict=True))

    def _unseen(self, view):
        return [real for real in self.wanted if real not in dict(view)]

    def _new(self, view, track=None):
        """An entry that the owner adds again takes the place of its lost copies."""
        self.clock = max(self.clock + 1, self.indexer.block_time - 40)
        real = Added(track or next(self.indexer.track_ids), self.clock)
        lost = self._unseen(view)
        self.added_again |= {track} & {x.track for x in lost}
        self.wanted = [x for x in self.wanted if x.track != track or x not in lost] + [real]
        return real

    def _remove(self, view, place):
        real, sent = view[place]
        # After a reorder, two copies of a track look alike, so nothing shows which of them went.
        self.times_determined &= not sent.track or [other for _, other in view].count(sent) == 1
        self.wanted = [other for other in self.wanted if other != real]
        if real.track not in {other.track for other in self.wanted}:
            self.unwanted.add(real.track)
        return view[:place] + view[place + 1 :]

    def _send(self, view):
        self.behind, self.cache = [real for real, _ in view], None
        self.indexer.edit(self.playlist, [sent for _, sent in view], same_block=True)
        if self.random.random() < 0.1:  # a stranger's edit, which the indexer refuses
            forged = [*(sent for _, sent in view[1:]), Sent(2**30, 0, self.clock)]
            self.indexer.edit(self.playlist, forged, accepted=False, same_block=self.same_block)


def play_incident(db, random, playlists, switch_on, indexer=None, first=1):
    """Give the owners and the outage. Before and after it, `switch_on` has writes normalized."""
    indexer = indexer or Indexer(db)
    owners = [Owner(indexer, playlist, random) for playlist in range(first, first + playlists)]
    mixes = [["app"], ["app"], ["sdk"], ["app", "app", "sdk"], ["app", "sdk", "own"]]
    clients = [random.choice(mixes) for _ in owners]

    def phase(edits):
        for owner, mix in zip(owners, clients, strict=True):
            indexer.lag = random.choice([0.25, 0.25, 0.25, 7200]) if random.random() < 0.2 else 0.25
            indexer.next_block(max(10, int(indexer.now - indexer.block_time)))
            for _ in range(random.choice(edits)):
                owner.act(random.choice(mix))
            owner.cache = None

    switch_on(True)
    phase([1, 2, 4])
    switch_on(False)
    began = indexer.block_time + 1
    phase([0, 1, 2, 2, 3, 4])
    outage = f"{iso(began)}/{iso(indexer.block_time)}"
    switch_on(True)  # the lists that are hidden stay so until their next edit
    phase([0, 0, 1, 2, 3])
    return owners, outage
