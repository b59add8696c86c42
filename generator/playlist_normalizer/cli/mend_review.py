"""What `mend --apply --dry-run` shows of each line, and of all of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from playlist_normalizer.cli.output import say
from playlist_normalizer.config import Settings
from playlist_normalizer.database.connection import Database
from playlist_normalizer.phrases import counted
from playlist_normalizer.repair.mend.plan_diff import diff
from playlist_normalizer.repair.mend.plan_lines import PlanLine

_NO_REASON = "no reason given"


class DryRunReview:
    def __init__(self, settings: Settings, database: Database, *, as_json: bool) -> None:
        self._settings, self._as_json = settings, as_json
        self._heading = [f"Dry run on {database}:", ""]
        self.diffs: list[dict[str, Any]] = []
        self.with_reason, self._with_it_alone = Counter[str](), Counter[str]()
        self._tracks_by_rule = Counter[tuple[str, str]]()

    def show(self, line: PlanLine, in_tracks: dict[str, str]) -> None:
        self.with_reason.update(line.reasons or [_NO_REASON])
        self._with_it_alone.update(line.reasons if len(line.reasons) == 1 else [])
        changes = diff(line, self._settings)
        changes += [f"  tracks    track {track}: {change}" for track, change in in_tracks.items()]
        if self._as_json:
            lost = [dict(zip(("track", "kind", "rule"), x, strict=True)) for x in line.lost_tracks]
            report = {"id": line.id, "reasons": line.reasons, "diff": changes}
            self.diffs.append(report | ({"lost_tracks": lost} if lost else {}))
            return
        by_rule = defaultdict(list)
        for track, kind, rule in line.lost_tracks:
            by_rule[kind, rule].append(str(track))
            self._tracks_by_rule[kind, rule] += 1
        say(*self._heading, f"Playlist {line.id}: {', '.join(line.reasons) or _NO_REASON}")
        self._heading = []
        for (kind, rule), tracks in by_rule.items():
            say(f"  {kind}, by the rule {rule}: {', '.join(tracks)}")
        say(*changes, "")

    def summary(self) -> Iterator[str]:
        yield from ["By reason, which --only can pick:"] * bool(self.with_reason)
        for reason, count in self.with_reason.most_common():
            alone = f", {self._with_it_alone[reason]:,} with no other reason"
            playlists = counted(count, "playlist", "playlists")
            yield f"  {reason:<23}{playlists}{alone * (reason != _NO_REASON)}"
        yield from ["By rule:"] * bool(self._tracks_by_rule)
        for (kind, rule), count in sorted(self._tracks_by_rule.items()):
            yield f"  {rule:<23}{counted(count, 'track', 'tracks')}, {kind}"
