"""A run is one use of a command that writes. Its id marks its changes for an undo."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime


class Run:
    def __init__(self, announce: Callable[[], None] = lambda: None) -> None:
        """The id comes from no sequence, which a move to another database would leave behind."""
        self.id = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}"
        self.has_begun, self._announce = False, announce

    def begin(self) -> None:
        """Call this before the first write, so that the id is known even if the run is killed."""
        self._announce()
        self.has_begun = True
