"""The mirrors of the panes that a console draws. A pane is captured again only when it may have changed."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from fleetview.core.model.checkpoint import Run
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.subscription import FRAME
from fleetview.engine.monitor import Monitor
from fleetview.engine.resolve import find_pane
from fleetview.host.activity import TerminalListener
from fleetview.host.mirror import Mirror

_POLL_UNHEARD = 0.5  # seconds between two captures of a pane whose output cannot be heard
_POLL_HEARD = 2.0  # a write through /dev/tty is never heard
_SPARE_MIRRORS = 4  # kept beyond those that are drawn
_CAPTURES_PER_OUTPUT = 2  # tmux may not have read a pane's last output by the first
_NEVER = float("-inf")


@dataclass(slots=True)
class _Mirrored:
    run: Run
    mirror: Mirror = field(default_factory=Mirror)
    picture: StyledScreen | None = None
    history: int = 0
    captured: float = _NEVER  # by the monotonic clock
    is_heard: bool | None = None  # None until it has been listened for
    captures_due: int = 0


class Mirrors:
    """Only panes that are drawn go through the terminal emulator."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._clock = monitor.context.clock
        self._listener = TerminalListener()
        self._kept: OrderedDict[tuple[str, int], _Mirrored] = OrderedDict()  # by pane and run
        self._drawn: dict[str, _Mirrored] = {}
        self._frame = FRAME

    def close(self) -> None:
        self._listener.close()

    def due_in(self) -> tuple[float, int | None]:
        """Seconds until a picture may be out of date, and what becomes readable if one is sooner."""
        self._note_output()
        drawn = self._drawn.values()
        next_capture = min(map(self._next_capture, drawn), default=float("inf"))
        has_captures_due = any(mirrored.captures_due for mirrored in drawn)
        return next_capture - self._clock.monotonic(), None if has_captures_due else self._listener.descriptor

    def pictures(self, panes: Sequence[str], history: int, frame: float) -> dict[str, StyledScreen]:
        self._note_output()
        self._choose_drawn(panes)
        self._frame = frame
        now = self._clock.monotonic()

        overdue = set()
        for pane, mirrored in self._drawn.items():
            if mirrored.history != history or self._next_capture(mirrored) <= now:
                overdue.add(pane)
        if overdue:
            # Those that will soon be due share the same tmux client.
            chosen = [mirrored for pane, mirrored in self._drawn.items() if pane in overdue or mirrored.captures_due]
            self._capture(chosen, history, now)
        return {pane: mirrored.picture for pane, mirrored in self._drawn.items() if mirrored.picture}

    def _note_output(self) -> None:
        for pane in self._listener.heard() & self._drawn.keys():
            self._drawn[pane].captures_due = _CAPTURES_PER_OUTPUT

    def _choose_drawn(self, panes: Sequence[str]) -> None:
        before = self._drawn
        self._drawn = {}
        for pane in panes:
            if pane in self._monitor.runs:
                with suppress(FleetviewError):  # it has only just left
                    self._drawn[pane] = self._mirrored(pane)

        for pane, mirrored in before.items():
            if self._drawn.get(pane) is not mirrored:
                # Its output must wake nobody while it is out of sight.
                self._listener.forget(pane)
                mirrored.is_heard = None
                mirrored.captured = _NEVER
        while len(self._kept) > len(self._drawn) + _SPARE_MIRRORS:
            self._kept.popitem(last=False)

    def _mirrored(self, pane: str) -> _Mirrored:
        key = (pane, self._monitor.runs[pane])
        if key not in self._kept:
            self._kept[key] = _Mirrored(self._monitor.checkpoint(find_pane(self._monitor, pane)).run)
        self._kept.move_to_end(key)
        return self._kept[key]

    def _next_capture(self, mirrored: _Mirrored) -> float:
        if mirrored.captures_due:
            return mirrored.captured + self._frame
        if mirrored.is_heard:
            return mirrored.captured + _POLL_HEARD
        # A shorter frame, as while the operator types, shortens the polling in proportion.
        return mirrored.captured + _POLL_UNHEARD * min(1.0, self._frame / FRAME)

    def _capture(self, chosen: list[_Mirrored], history: int, now: float) -> None:
        for mirrored in chosen:
            mirrored.captured = now
            mirrored.history = history
            mirrored.captures_due = max(0, mirrored.captures_due - 1)
        if self._monitor.view.stale:
            return  # tmux hangs, and the last picture is the best there is

        captures = self._monitor.context.intake.capture(((mirrored.run, True) for mirrored in chosen), history)
        for pane, found in captures.items():
            mirrored = self._drawn[pane]
            if mirrored.is_heard is None:
                mirrored.is_heard = self._listener.listen(pane, found.tty)
            mirrored.picture = mirrored.mirror.draw(found.rows, found.width, found.cursor)
