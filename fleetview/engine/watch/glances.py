"""Where output cannot be heard, the screens of busy agents are captured between sweeps, to see whether they still are.

A glance keeps nothing and decides nothing. It only picks the panes that need a proper look at once.
"""

from collections.abc import Iterable
from math import inf
from operator import ne

from fleetview.core.model.enums import Activity
from fleetview.core.screen.reader import read_activity
from fleetview.engine.context import Context
from fleetview.engine.intake import Capture
from fleetview.engine.watch import schedule
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.screens import screen_of
from fleetview.engine.watch.tracked import TrackedAgent

_LEAST_INTERVAL = 0.18
_MOST_CAPTURES_A_SECOND = 400
_ROWS_THAT_TICK = 2  # a spinner, and the sign of a running tool


class Glances:
    """The more agents are busy, the fewer glances there are. There are none if the sweeps would come as often."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._busy: list[TrackedAgent] = []
        self._interval = inf
        self._last_busy_rows: dict[TrackedAgent, tuple[str, ...]] = {}
        self.next_glance = inf  # by the monotonic clock

    def plan(self, unheard: Iterable[TrackedAgent], monotonic: float) -> None:
        """After each sweep's captures. They stand in for a glance, unless they have left out a crowd."""
        self._busy = [tracked for tracked in unheard if _shows_work(tracked)]
        self._last_busy_rows = {}
        self._interval = max(_LEAST_INTERVAL, len(self._busy) / _MOST_CAPTURES_A_SECOND)
        if not self._busy or self._interval >= schedule.POLLED_SWEEP:
            self.next_glance = inf
        elif all(tracked.screen.is_fresh for tracked in self._busy):
            self.next_glance = monotonic + self._interval
        else:
            self.next_glance = min(self.next_glance, monotonic + self._interval)

    def changed_panes(self, monotonic: float) -> set[str]:
        """Those that no longer show work. It does nothing unless a glance is due."""
        if monotonic < self.next_glance:
            return set()
        self.next_glance = monotonic + self._interval
        busy = [tracked for tracked in self._busy if _shows_work(tracked)]
        captures = self._context.intake.capture((tracked.run, tracked.screen.wants_colour) for tracked in busy)
        changed = set()
        for tracked in busy:
            with isolate_errors(tracked, "screen"):
                found = captures.get(tracked.run.pane)
                if found is None or not self._is_still_busy(tracked, found):
                    changed.add(tracked.run.pane)
        return changed

    def _is_still_busy(self, tracked: TrackedAgent, found: Capture) -> bool:
        screen = screen_of(found, tracked.screen.wants_colour)
        before = self._last_busy_rows.get(tracked, tracked.screen.rows)
        if sum(map(ne, screen.rows, before)) <= _ROWS_THAT_TICK:
            return True
        self._last_busy_rows[tracked] = screen.rows
        return read_activity(screen, self._context.rules.of(tracked.agent.name)) is Activity.BUSY


def _shows_work(tracked: TrackedAgent) -> bool:
    return tracked.is_spinning and not tracked.is_gone
