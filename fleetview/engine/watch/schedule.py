"""When to capture a pane: at a quiet one's first output, soon after it falls quiet, and once a second in between."""

from dataclasses import dataclass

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
    is_heard: bool
    printed: float = 0.0  # by the monotonic clock
    captured: float = 0.0  # by the monotonic clock
    captured_at: float = 0.0  # by the wall clock, as tmux's times are
    was_quiet: bool = True

    def is_due(self, monotonic: float) -> bool:
        if self.was_quiet:
            return True
        return monotonic - self.printed >= QUIET and monotonic - self.captured >= QUIET


class Scheduler:
    """Goes by the panes' output alone. `Priorities` adds what their verdicts call for."""

    def __init__(self) -> None:
        self.listener = TerminalListener()
        self.sweep_interval = SWEEP
        self._outputs: dict[str, _Output] = {}
        self._unseen: set[str] = set()

    @property
    def has_unseen_output(self) -> bool:
        return bool(self._unseen)

    def due_in_sweep(self, agent_panes: dict[str, ListedPane], listing: Listing, now: float) -> set[str]:
        """All panes that may have changed. tmux's activity times catch what the listener cannot hear."""
        for pane in self._outputs.keys() - agent_panes.keys():
            self._forget(pane)
        due = set(self._unseen)
        for pane, listed in agent_panes.items():
            output = self._output_of(listed)
            is_capture_newer = listing.activity[pane] < int(output.captured_at) <= now
            if listed != output.listed or not is_capture_newer:
                due.add(pane)
            output.listed = listed
        are_all_heard = all(output.is_heard for output in self._outputs.values())
        self.sweep_interval = SWEEP if are_all_heard else POLLED_SWEEP
        return due

    def due_between_sweeps(self, monotonic: float) -> set[str]:
        for pane in self.listener.heard():
            output = self._outputs[pane]
            if monotonic - output.printed > SWEEP:
                output.was_quiet = True
            output.printed = monotonic
            self._unseen.add(pane)
        return {pane for pane in self._unseen if self._outputs[pane].is_due(monotonic)}

    def note_captured(self, panes: set[str], monotonic: float, now: float) -> None:
        for pane in panes & self._outputs.keys():
            output = self._outputs[pane]
            output.captured = monotonic
            output.captured_at = now
            output.was_quiet = False
            # tmux may not have read the very last output yet, so a pane that has only just printed stays unseen.
            if monotonic - output.printed >= QUIET:
                self._unseen.discard(pane)

    def _output_of(self, listed: ListedPane) -> _Output:
        known = self._outputs.get(listed.id)
        if known and known.listed.pid == listed.pid and known.listed.tty == listed.tty:
            return known
        self._forget(listed.id)
        is_heard = bool(listed.death) or self.listener.listen(listed.id, listed.tty)
        self._outputs[listed.id] = _Output(listed, is_heard)
        return self._outputs[listed.id]

    def _forget(self, pane: str) -> None:
        if self._outputs.pop(pane, None):
            self.listener.forget(pane)
        self._unseen.discard(pane)
