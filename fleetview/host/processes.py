"""The processes under a pane. One that vanishes or belongs to someone else yields empty answers, never an error."""

import os
import signal
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import psutil

from fleetview.core.model.ids import ProcessId

T = TypeVar("T")
Incarnation = tuple[ProcessId, str, int]

# The kernel reports a start as time since boot, and a clock step moves the boot time under it.
_SAME_START = 2.0

_PROC = Path("/proc")


def _listed_children(pid: int) -> list[int] | None:
    """Linux can answer for one process, where psutil reads the whole table. None on a kernel that cannot."""
    if not (_PROC / "thread-self/children").exists():
        return None
    children: list[int] = []
    with suppress(OSError):
        for thread in (_PROC / str(pid) / "task").iterdir():
            with suppress(OSError):
                children += map(int, (thread / "children").read_bytes().split())
    return sorted(children)


class Process:
    """One process. What cannot change while it runs one program is read once."""

    def __init__(self, handle: psutil.Process) -> None:
        self._handle = handle
        self.pid = handle.pid
        self.id = ProcessId(handle.pid, handle.create_time())

    @classmethod
    def find(cls, pid: int) -> "Process | None":
        try:
            return cls(psutil.Process(pid))
        except (psutil.Error, ValueError, OverflowError):
            return None

    @classmethod
    def revive(cls, known: ProcessId) -> "Process | None":
        """The process that `known` names, unless it has ended or its pid has gone to another."""
        found = cls.find(known.pid)
        same = found is not None and abs(found.id.started_at - known.started_at) < _SAME_START
        return found if found and same and found.is_alive() else None

    def _ask(self, question: Callable[[], T], otherwise: T) -> T:
        try:
            return question()
        except (psutil.Error, OSError):
            return otherwise

    @cached_property
    def name(self) -> str:
        return self._ask(self._handle.name, "")

    @cached_property
    def argv(self) -> tuple[str, ...]:
        return tuple(self._ask(self._handle.cmdline, []))

    @cached_property
    def executable(self) -> str:
        return self._ask(self._handle.exe, "")

    @cached_property
    def environment(self) -> Mapping[str, str]:
        """Holds secrets: never store, log or show a value that could be one."""
        return self._ask(self._handle.environ, {})

    @cached_property
    def cwd(self) -> str:
        return self._ask(self._handle.cwd, "")

    @cached_property
    def incarnation(self) -> Incarnation:
        """The key for whatever is worked out from it. An `exec` keeps the id, and may change all the rest."""
        return self.id, self.executable, hash(tuple(self.environment.items()))

    @property
    def home(self) -> Path | None:
        """The agent's home folder. Without its environment there is no telling, and ours is no substitute."""
        home = self.environment.get("HOME")
        return Path(home) if home else None

    @cached_property
    def start_ticks(self) -> str | None:
        """The start as Linux counts it, which no clock step moves."""
        fields = self._ask((self._entry / "stat").read_bytes, b"").rpartition(b")")[2].split()
        return fields[19].decode() if fields else None

    @property
    def _entry(self) -> Path:
        return _PROC / str(self.pid)

    def children(self) -> list["Process"]:
        pids: list[int] = self._ask(self._child_pids, [])
        return [child for child in map(Process.find, pids) if child]

    def _child_pids(self) -> list[int]:
        listed = _listed_children(self.pid)
        return [child.pid for child in self._handle.children()] if listed is None else listed

    def open_files(self) -> list[str]:
        if not _PROC.is_dir():
            return self._ask(lambda: [file.path for file in self._handle.open_files()], [])
        return [path for path in self._descriptors().values() if path.startswith("/")]

    def positions_in(self, path: str) -> list[int]:
        """The offset of each descriptor that is open on a file. Only Linux tells."""
        notes = [self._entry / "fdinfo" / number for number, target in self._descriptors().items() if target == path]
        return [int(words[1]) for note in notes if (words := self._ask(note.read_bytes, b"").split())]

    def _descriptors(self) -> dict[str, str]:
        targets = {}
        with suppress(OSError), os.scandir(self._entry / "fd") as entries:
            for entry in entries:
                with suppress(OSError):
                    targets[entry.name] = os.readlink(entry.path)  # noqa: PTH115 (a Path each would triple the cost)
        return targets

    def has_pid(self) -> bool:
        """A test that costs a microsecond, and that a zombie or a reused pid passes."""
        try:
            os.kill(self.pid, 0)
        except ProcessLookupError:
            return False
        except PermissionError:
            pass
        return True

    def is_alive(self) -> bool:
        status = self._ask(self._handle.status, psutil.STATUS_DEAD)
        return status not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD) and self._handle.is_running()

    def exit_status(self) -> str | None:
        """Known while it is a zombie, and so where tmux has yet to notice its death, or has missed it."""
        with suppress(OSError, ValueError, IndexError):
            fields = Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b")")[2].split()
            if fields[0] == b"Z":
                code = os.waitstatus_to_exitcode(int(fields[49]))
                return f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        return None

    def is_suspended(self) -> bool:
        return self._ask(self._handle.status, psutil.STATUS_DEAD) == psutil.STATUS_STOPPED


class ProcessTable:
    """Who is whose child. Where the kernel does not say so itself, the whole table is read, once at most."""

    def _children_of(self, pid: int) -> list[int]:
        listed = _listed_children(pid)
        return self._children.get(pid, []) if listed is None else listed

    @cached_property
    def _children(self) -> Mapping[int, list[int]]:
        children = defaultdict(list)
        for pid in psutil.pids():
            with suppress(psutil.Error):
                children[psutil.Process(pid).ppid()].append(pid)
        return children

    def family(self, pid: int) -> Iterator[Process]:
        """A process and its living descendants, the outermost first."""
        waiting, seen = deque([pid]), {pid}
        while waiting:
            process = Process.find(current := waiting.popleft())
            if process and process.is_alive():
                yield process
            waiting.extend(child for child in self._children_of(current) if child not in seen)
            seen.update(waiting)
