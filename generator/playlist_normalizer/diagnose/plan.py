"""Go through the table for `mend --plan`, and add up what there is to propose."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.diagnose import keys, rows, salt
from playlist_normalizer.diagnose.proposals import Proposal, propose

_IDS_KEPT = 10


@dataclass
class PlanSummary:
    scanned: int = 0
    proposed: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    still_wrong: int = 0
    still_wrong_ids: list[str] = field(default_factory=list)  # the first few
    salt_doubt: str | None = None
    spared_by: Counter[str] = field(default_factory=Counter)
    unknown_keys: keys.KeyTally = field(default_factory=keys.KeyTally)

    def add(self, row_id: str, proposal: Proposal) -> None:
        self.scanned += 1
        self.reasons.update(proposal.reasons)
        self.unknown_keys.add(proposal.unknown_keys)
        if len(self.spared_by) < keys.MAX_KEYS:
            self.spared_by += proposal.spared_by
        if proposal.still_wrong:
            self.still_wrong += 1
            self.still_wrong_ids = [*self.still_wrong_ids, row_id][:_IDS_KEPT]


def lines(
    connection: Connection,
    settings: Settings,
    scope: rows.Scope,
    summary: PlanSummary,
    *,
    force: bool,
) -> Iterator[str | None]:
    """Give the plan's line for each row, or None, and fill in `summary` on the way."""
    summary.salt_doubt = None if force else salt.doubt(connection, settings)
    trust_salt = summary.salt_doubt is None
    last_id, seen = None, set[bytes]()

    def judge(row: rows.Row) -> tuple[str, bytes, Proposal]:
        before = hashlib.sha256((row.text or "").encode()).digest()
        return row.id, before, propose(row, settings, trust_salt=trust_salt)

    for row_id, before, proposal in rows.scan(connection, settings, scope, judge):
        summary.add(row_id, proposal)
        if row_id != last_id:
            last_id, seen = row_id, set()
        if proposal.line and before not in seen:  # one line serves all of an id's rows that hold it
            seen.add(before)
            summary.proposed += 1
            yield proposal.line
        else:
            yield None
