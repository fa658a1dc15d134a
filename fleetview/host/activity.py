"""Hearing which panes have printed, without asking tmux. It needs inotify; without that, nothing is ever heard."""

import ctypes
import os
import struct

from fleetview.host.failures import no_news

_IN_MODIFY = 2
_OVERFLOW_WATCH = -1
_MOST_EVENTS_AT_ONCE = 4096
_EVENT = struct.Struct("iIII")  # a watch on a file has no name after it


class TerminalListener:
    """Watches panes' terminals for output. A pane that cannot be heard must be polled by the caller."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self._panes: dict[int, str] = {}  # by the number of the watch
        self._may_open = hasattr(self._libc, "inotify_init1") and not os.environ.get("FLEETVIEW_POLL")
        self.descriptor: int | None = None
        self._open()

    def _open(self) -> None:
        """A failure is no error, since polling tells the same. It may pass, so each new pane tries again."""
        if self.descriptor is None and self._may_open:
            opened: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            if opened >= 0:
                self.descriptor = opened

    def listen(self, pane: str, terminal: str) -> bool:
        """Whether the pane can be heard. The kernel drops the watch when the terminal closes."""
        self._open()
        if self.descriptor is None:
            return False
        watch: int = self._libc.inotify_add_watch(self.descriptor, os.fsencode(terminal), _IN_MODIFY)
        if watch >= 0:
            self._panes[watch] = pane
        return watch >= 0

    def forget(self, pane: str) -> None:
        for watch in [watch for watch, known in self._panes.items() if known == pane]:
            self._libc.inotify_rm_watch(self.descriptor, watch)
            del self._panes[watch]

    def heard(self) -> set[str]:
        """The panes that have printed since the last call."""
        if self.descriptor is None:
            return set()
        try:
            events = os.read(self.descriptor, _EVENT.size * _MOST_EVENTS_AT_ONCE)
        except BlockingIOError:
            return set()
        except OSError as error:
            raise no_news("the terminals' activity", error) from error
        watches = {event[0] for event in _EVENT.iter_unpack(events)}
        if _OVERFLOW_WATCH in watches:
            return set(self._panes.values())  # The kernel has dropped events, so any pane may have printed.
        return {self._panes[watch] for watch in watches & self._panes.keys()}

    def close(self) -> None:
        self._may_open = False
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None
