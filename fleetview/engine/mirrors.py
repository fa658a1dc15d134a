"""The mirrors of the panes that a console draws. A pane is captured again only when it may have changed."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.screen import StyledScreen
from fleetview.engine.desk import Desk
from fleetview.engine.fleet import FRAME
from fleetview.host.activity import TerminalListener
from fleetview.host.capture import capture
from fleetview.host.mirror import Mirror

_UNHEARD = 0.5
_ANYWAY = 2.0
_SPARE = 4  # mirrors kept beyond those that are drawn


@dataclass(slots=True)
class _Drawn:
    mirror: Mirror = field(default_factory=Mirror)
    picture: StyledScreen | None = None
    history: int = 0
    captured: float = float("-inf")
    is_heard: bool | None = None
    owed: int = 0  # captures; tmux may not have read a pane's last output by the first


class Mirrors:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._listener = TerminalListener()
        self._drawn: OrderedDict[tuple[str, int], _Drawn] = OrderedDict()
        self._showing: dict[str, _Drawn] = {}
        self._frame = FRAME

    def close(self) -> None:
        self._listener.close()

    def due_in(self) -> tuple[float, int | None]:
        """Seconds until a picture may be out of date, and what becomes readable if one is sooner."""
        for pane in self._listener.heard() & self._showing.keys():
            self._showing[pane].owed = 2
        showing = self._showing.values()
        due = min(map(self._due_at, showing), default=float("inf")) - monotonic()
        return due, None if any(drawn.owed for drawn in showing) else self._listener.descriptor

    def pictures(self, panes: Sequence[str], history: int, frame: float) -> dict[str, StyledScreen]:
        self.due_in()
        self._show(panes)
        self._frame, now, showing = frame, monotonic(), self._showing.items()
        due = {pane for pane, drawn in showing if drawn.history != history or self._due_at(drawn) <= now}
        if due:
            self._capture({pane: drawn for pane, drawn in showing if pane in due or drawn.owed}, history, now)
        return {pane: drawn.picture for pane, drawn in showing if drawn.picture}

    def _show(self, panes: Sequence[str]) -> None:
        seats, before = self._desk.viewer.seats, self._showing
        self._showing = {}
        for pane in filter(seats.__contains__, panes):
            with suppress(FleetviewError):  # it has only just left
                self._showing[pane] = self._drawn_for(pane, seats[pane])
        for pane, drawn in before.items():
            if self._showing.get(pane) is not drawn:  # its output must wake nobody while it is out of sight
                self._listener.forget(pane)
                drawn.is_heard, drawn.captured = None, float("-inf")
        while len(self._drawn) > len(self._showing) + _SPARE:
            self._drawn.popitem(last=False)

    def _due_at(self, drawn: _Drawn) -> float:
        polled = min(_UNHEARD, self._frame * _UNHEARD / FRAME)
        return drawn.captured + (self._frame if drawn.owed else _ANYWAY if drawn.is_heard else polled)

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
