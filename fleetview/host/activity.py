"""Hearing which panes have printed, without asking tmux. It needs inotify; without that, nothing is ever heard."""

import contextlib
import ctypes
import os
import select
import struct

_IN_MODIFY = 2
_EVENT = struct.Struct("iIII")  # a watch on a file has no name after it


class Waker:
    """A sleep that another thread can cut short."""

    def __init__(self) -> None:
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        self._reading, self._writing = os.fdopen(reading, "rb", 0), os.fdopen(writing, "wb", 0)

    def ring(self) -> None:
        with contextlib.suppress(ValueError, OSError):
            self._writing.write(b".")

    def sleep(self, seconds: float, *or_until_readable: int | None) -> bool:
        """Whether it rang."""
        waiting = select.poll()
        for source in (self._reading.fileno(), *or_until_readable):
            if source is not None:
                waiting.register(source, select.POLLIN)
        rang = any(source == self._reading.fileno() for source, _ in waiting.poll(max(0.0, seconds) * 1000))
        return rang and bool(self._reading.read(4096))

    def close(self) -> None:
        self._reading.close()
        self._writing.close()


class TerminalListener:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self._panes: dict[int, str] = {}
        can_listen = hasattr(self._libc, "inotify_init1") and not os.environ.get("FLEETVIEW_POLL")
        opened: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if can_listen else -1
        self.descriptor = opened if opened >= 0 else None

    def listen(self, pane: str, terminal: str) -> bool:
        """Whether the pane can be heard. The kernel drops the watch when the terminal closes."""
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
            events = os.read(self.descriptor, _EVENT.size * 4096)
        except BlockingIOError:
            return set()
        watches = {event[0] for event in _EVENT.iter_unpack(events)}
        return {self._panes[watch] for watch in watches & self._panes.keys()}

    def close(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None
