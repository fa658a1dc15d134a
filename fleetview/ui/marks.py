"""The agents that are marked for one action."""

from collections.abc import Sequence

from fleetview.core.model.view import Pane
from fleetview.ui.roster import identity

LONGEST_ABSENCE = 60.0
"""Seconds for which a worker that has left the list is expected back."""


class Marks:
    """A mark is on a worker, so it outlasts the worker's pane and a short absence from the list."""

    def __init__(self) -> None:
        self._present: set[str] = set()
        self._absent_since: dict[str, float] = {}

    def __contains__(self, pane: Pane) -> bool:
        return identity(pane) in self._present

    def __len__(self) -> int:
        return len(self._present)

    def clear(self) -> None:
        self._present.clear()
        self._absent_since.clear()

    def toggle(self, panes: Sequence[Pane]) -> None:
        """Mark them all, or unmark them if they all are marked already."""
        identities = set(map(identity, panes))
        if identities <= self._present:
            self._present -= identities
        else:
            self._present |= identities

    def follow(self, before: Sequence[Pane], after: Sequence[Pane], now: float) -> None:
        """A pane that is no worker's loses its mark at once, because tmux may give its id to another."""
        listed = set(map(identity, after))
        for pane in before:
            if pane.worker and pane in self and pane.worker not in listed:
                self._absent_since[pane.worker] = now
        expected = {worker for worker, since in self._absent_since.items() if now - since <= LONGEST_ABSENCE}
        self._present = (self._present | expected) & listed
        self._absent_since = {worker: self._absent_since[worker] for worker in expected - listed}
