"""When to look at a pane: on a quiet one's first output, soon after it falls quiet, and once a second in between."""

from dataclasses import dataclass

from fleetview.host.activity import TerminalListener
from fleetview.host.panes import ListedPane, Listing

SWEEP = 1.0
POLLED_SWEEP = 0.5  # where some pane cannot be heard
QUIET = 0.15


@dataclass(slots=True)
class _Pulse:
    listed: ListedPane
    is_heard: bool
    printed: float = 0.0  # these two by the monotonic clock
    looked: float = 0.0
    looked_at: float = 0.0  # by tmux's
    was_quiet: bool = True


class Pace:
    def __init__(self) -> None:
        self.listener = TerminalListener()
        self._pulses: dict[str, _Pulse] = {}
        self._unseen: set[str] = set()
        self.sweep_interval = SWEEP

    @property
    def has_unseen_output(self) -> bool:
        return bool(self._unseen)

    def after_sweep(self, seated: dict[str, ListedPane], listing: Listing, now: float) -> set[str]:
        """All panes that may have changed. tmux's activity times catch what the listener cannot hear."""
        for pane in self._pulses.keys() - seated.keys():
            self._forget(pane)
        due = set(self._unseen)
        for pane, listed in seated.items():
            pulse = self._pulses.get(pane)
            if pulse is None or (pulse.listed.pid, pulse.listed.tty) != (listed.pid, listed.tty):
                self._forget(pane)
                pulse = self._pulses[pane] = _Pulse(
                    listed, bool(listed.death) or self.listener.listen(pane, listed.tty)
                )
            if listed != pulse.listed or not listing.activity[pane] < int(pulse.looked_at) <= now:
                due.add(pane)
            pulse.listed = listed
        self.sweep_interval = SWEEP if all(pulse.is_heard for pulse in self._pulses.values()) else POLLED_SWEEP
        return due

    def _forget(self, pane: str) -> None:
        if self._pulses.pop(pane, None):
            self.listener.forget(pane)
        self._unseen.discard(pane)

    def between_sweeps(self, clock: float) -> set[str]:
        for pane in self.listener.heard():
            pulse = self._pulses[pane]
            pulse.was_quiet |= clock - pulse.printed > SWEEP
            pulse.printed = clock
            self._unseen.add(pane)
        return {pane for pane in self._unseen if _is_due(self._pulses[pane], clock)}

    def looked_at(self, panes: set[str], clock: float, now: float) -> None:
        for pane in panes & self._pulses.keys():
            pulse = self._pulses[pane]
            pulse.looked, pulse.looked_at, pulse.was_quiet = clock, now, False
            # tmux may not have read the very last output yet, so a pane that has only just printed stays unseen.
            if clock - pulse.printed >= QUIET:
                self._unseen.discard(pane)


def _is_due(pulse: _Pulse, clock: float) -> bool:
    return pulse.was_quiet or (clock - pulse.printed >= QUIET and clock - pulse.looked >= QUIET)
