"""Typing into one pane."""

from collections import deque
from dataclasses import dataclass, field

from fleetview.core.model.view import Pane
from fleetview.engine.fleet import Fleet
from fleetview.ui.sources import is_remote


@dataclass(slots=True)
class Typing:
    """Keys go to the pane that was selected when typing began, and to none once it has gone or has been stale."""

    pane: Pane
    pane_has_gone: bool = False
    has_been_stale: bool = False
    key_has_failed: bool = False
    failure_was_told: bool = False
    unsent: deque[str] = field(default_factory=deque)  # The thread that draws appends, and that of the jobs takes.

    def send(self, fleet: Fleet) -> None:
        """After one key has failed none follows, or the pane would get half a line, and its `enter` long after."""
        keys = self._take_keys()
        if not keys or self.key_has_failed or self.has_been_stale:
            return
        try:
            fleet.type(self.pane.ref, keys)
        except Exception:
            self.key_has_failed = True
            raise

    def _take_keys(self) -> str:
        """Letters that wait for a host go together, or each would cost a round trip and the echo would fall behind.

        Any other key goes alone, because an agent takes `enter` in a burst for part of a paste.
        """
        keys = self.unsent.popleft() if self.unsent else ""
        if keys and keys.isprintable() and is_remote(self.pane.source_id):
            while self.unsent and self.unsent[0].isprintable():
                keys += self.unsent.popleft()
        return keys
