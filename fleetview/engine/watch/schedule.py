"""When to capture a pane: at a quiet one's first output, soon after it falls quiet, and once a second in between."""

from collections import OrderedDict
from dataclasses import dataclass
from math import inf

from fleetview.host.activity import TerminalListener
from fleetview.host.panes import ListedPane, Listing

SWEEP = 1.0
"""Seconds between two sweeps. A sweep lists the panes, and checks every agent that may have news."""

POLLED_SWEEP = 0.5
"""The same, where the output of some pane cannot be heard."""

QUIET = 0.15
"""Seconds without output after which a pane has finished drawing."""


@dataclass(slots=True)
class _Output:
    """When one pane last printed, and when it was last captured."""

    listed: ListedPane
    printed: float = 0.0  # by the monotonic clock
    captured_at: float = 0.0  # by the wall clock, as tmux's times are


class Scheduler:
    """Goes by the panes' output alone. `Priorities` adds what their verdicts call for.

    Output is dated when it is heard, so `listen` must be called often while any pane is printing.
    """

    def __init__(self) -> None:
        self.listener = TerminalListener()
        self.unheard: set[str] = set()  # the panes whose output cannot be heard
        self._outputs: dict[str, _Output] = {}
        self._unseen: OrderedDict[str, _Output] = OrderedDict()  # the one that has been quiet longest comes first
        self._woken: set[str] = set()  # they were quiet, and have begun to print
        self._listened = 0.0  # by the monotonic clock

    @property
    def sweep_interval(self) -> float:
        return POLLED_SWEEP if self.unheard else SWEEP

    @property
    def has_unseen_output(self) -> bool:
        return bool(self._unseen)

    @property
    def next_capture(self) -> float:
        """When some pane will be due unless it prints again, by the monotonic clock."""
        if self._woken:
            return self._listened
        return next((output.printed + QUIET for output in self._unseen.values()), inf)

    def listen(self, monotonic: float) -> None:
        self._listened = monotonic
        for pane in self.listener.heard():
            output = self._outputs[pane]
            if monotonic - output.printed > SWEEP:
                self._woken.add(pane)
            output.printed = monotonic
            self._unseen[pane] = output
            self._unseen.move_to_end(pane)

    def due_between_sweeps(self) -> set[str]:
        due = set(self._woken)
        for pane, output in self._unseen.items():
            if self._listened - output.printed < QUIET:
                break
            due.add(pane)
        return due

    def due_in_sweep(self, agent_panes: dict[str, ListedPane], listing: Listing, now: float) -> set[str]:
        """All panes that may have changed. tmux's activity times catch what the listener cannot hear."""
        for pane in self._outputs.keys() - agent_panes.keys():
            self._forget(pane)
        due = set(self._unseen)
        for pane, listed in agent_panes.items():
            output = self._outputs.get(pane)
            if output is None or output.listed != listed:
                self._take_listed(listed)
                due.add(pane)
            elif not listing.activity[pane] + 1 <= output.captured_at < now + 1:
                due.add(pane)
        return due

    def note_captured(self, panes: set[str], now: float) -> None:
        """Call it before the next `listen`."""
        self._woken -= panes
        for pane in panes & self._outputs.keys():
            output = self._outputs[pane]
            output.captured_at = now
            # tmux may not have read the very last output yet, so a pane that has only just printed stays unseen.
            if self._listened - output.printed >= QUIET:
                self._unseen.pop(pane, None)

    def _take_listed(self, listed: ListedPane) -> None:
        known = self._outputs.get(listed.id)
        if known and known.listed.pid == listed.pid and known.listed.tty == listed.tty:
            known.listed = listed
            return
        self._forget(listed.id)
        is_heard = bool(listed.death) or self.listener.listen(listed.id, listed.tty)
        self._outputs[listed.id] = _Output(listed)
        if not is_heard:
            self.unheard.add(listed.id)

    def _forget(self, pane: str) -> None:
        if self._outputs.pop(pane, None):
            self.listener.forget(pane)
        self._unseen.pop(pane, None)
        self._woken.discard(pane)
        self.unheard.discard(pane)
