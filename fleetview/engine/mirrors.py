"""The mirrors of the panes that a console draws. A pane is captured again only when it may have changed."""

import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from fleetview.core.screen.picture import Picture
from fleetview.engine.desk import Desk
from fleetview.host.activity import TerminalListener
from fleetview.host.capture import capture
from fleetview.host.mirror import Mirror

FRAME = 0.2  # a spinner drawn faster than this would cost more over ssh than it tells
_UNHEARD = 0.5
_ANYWAY = 2.0
_SPARE = 4  # mirrors kept beyond those that are drawn


@dataclass(slots=True)
class _Drawn:
    mirror: Mirror = field(default_factory=Mirror)
    picture: Picture | None = None
    history: int = 0
    captured: float = float("-inf")
    is_heard: bool | None = None
    owed: int = 0  # captures; tmux may not have read a pane's last output by the first


class Mirrors:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._listener = TerminalListener()
        self._drawn: OrderedDict[tuple[str, int], _Drawn] = OrderedDict()
        self._showing: list[_Drawn] = []

    def close(self) -> None:
        self._listener.close()

    def due_in(self) -> tuple[float, int | None]:
        """Seconds until a picture may be out of date, and what becomes readable if one is sooner."""
        for pane in self._listener.heard():
            for (known, _), drawn in self._drawn.items():
                drawn.owed = 2 if known == pane else drawn.owed
        due = min((_due_at(drawn) for drawn in self._showing), default=float("inf")) - time.monotonic()
        return due, None if any(drawn.owed for drawn in self._showing) else self._listener.descriptor

    def pictures(self, panes: Sequence[str], history: int) -> dict[str, Picture]:
        self.due_in()
        seats, now = self._desk.viewer.seats, time.monotonic()
        wanted = {pane: self._drawn_for(pane, seats[pane]) for pane in panes if pane in seats}
        self._showing = list(wanted.values())
        while len(self._drawn) > len(wanted) + _SPARE:
            self._listener.forget(self._drawn.popitem(last=False)[0][0])
        is_due = any(drawn.history != history or _due_at(drawn) <= now for drawn in self._showing)
        stale = [
            pane for pane, drawn in wanted.items() if drawn.history != history or drawn.owed or _due_at(drawn) <= now
        ]
        if is_due:
            self._capture({pane: wanted[pane] for pane in stale}, history, now)
        return {pane: drawn.picture for pane, drawn in wanted.items() if drawn.picture}

    def _drawn_for(self, pane: str, seat: int) -> _Drawn:
        if (pane, seat) not in self._drawn:
            self._desk.dossier(self._desk.pane(pane))  # for the keys to mask
            self._drawn[pane, seat] = _Drawn()
        self._drawn.move_to_end((pane, seat))
        return self._drawn[pane, seat]

    def _capture(self, stale: dict[str, _Drawn], history: int, now: float) -> None:
        for drawn in stale.values():
            drawn.captured, drawn.history, drawn.owed = now, history, max(0, drawn.owed - 1)
        if self._desk.viewer.view.stale:
            return  # tmux hangs, and the last picture is the best there is
        for pane, found in capture(self._desk.kit.server, dict.fromkeys(stale, True), history).items():
            drawn = stale[pane]
            if drawn.is_heard is None:
                drawn.is_heard = self._listener.listen(pane, found.tty)
            rows = self._desk.kit.secrets.mask(found.text).split("\n")
            drawn.picture = drawn.mirror.draw(rows, found.width, found.cursor)


def _due_at(drawn: _Drawn) -> float:
    return drawn.captured + (FRAME if drawn.owed else _ANYWAY if drawn.is_heard else _UNHEARD)
