"""The processes under a pane.

One that has vanished or belongs to someone else gives empty answers. A question that fails for any other reason, such
as a lack of file descriptors, raises `NoNewsError`, and nothing of it is remembered.

psutil is imported where it is called. It takes a tenth of a short command's time, and many look at no real process.
"""

import os
import signal
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fleetview.core.model.ids import ProcessId
from fleetview.host import proc
from fleetview.host.failures import answer_or, raise_unless_absent

if TYPE_CHECKING:
    import psutil

T = TypeVar("T")
Incarnation = tuple[ProcessId, str, int]

# The kernel reports a start as time since boot, and small corrections of the clock move the boot time under it.
_SAME_START_SECONDS = 2.0
_BETWEEN_LOOKS = 0.05

_NAMESPACES = ("cgroup", "ipc", "mnt", "net", "pid", "user", "uts")
# The lines of /proc/PID/status that say what a process may do.
_RESTRICTIONS = {
    b"Uid": "user",
    b"NoNewPrivs": "no_new_privs",
    b"Seccomp": "seccomp",
    b"Seccomp_filters": "seccomp filters",
    b"CapBnd": "capabilities",
}


def is_same_process(first: ProcessId, second: ProcessId) -> bool:
    """Unlike `==`, this holds across a step of the clock, provided that both ids have a start token."""
    if first.pid != second.pid:
        return False
    if first.start_token and second.start_token:
        return first.start_token == second.start_token
    return abs(first.started_at - second.started_at) < _SAME_START_SECONDS


def exact_start(process: ProcessId) -> float:
    """On Linux `started_at` is up to a second early, because it counts from a boot time in whole seconds.

    That keeps an id the same for every reader, and is too coarse to tell a process's records from its predecessor's.
    """
    if sys.platform != "linux" or not process.start_token:
        return process.started_at
    ticks = int(process.start_token.rpartition(":")[2])
    booted_at = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    exact = booted_at + ticks / os.sysconf("SC_CLK_TCK")
    # Any other difference means that the clock has been set since, or that the machine has rebooted.
    return exact if 0 <= exact - process.started_at < 1 else process.started_at


def leads_its_terminal(pid: int) -> bool:
    """Whether a process is in its terminal's foreground group. Only Linux tells."""
    fields = proc.stat_fields(pid)
    return bool(fields) and fields[proc.PROCESS_GROUP] == fields[proc.FOREGROUND_GROUP]


class Process:
    """One process. What cannot change while it runs one program is read once."""

    is_environment_assumed = False  # its own could not be read, so a variable may be missing or wrong

    def __init__(self, handle: "psutil.Process") -> None:
        self._handle = handle
        self.pid = handle.pid
        fields = proc.stat_fields(self.pid)
        # The start as Linux counts it, which no step of the clock moves.
        self.start_ticks = fields[proc.START_TICKS].decode() if fields else None
        self.id = ProcessId(self.pid, handle.create_time(), proc.start_token(self.start_ticks))

    @classmethod
    def find(cls, pid: int) -> "Process | None":
        import psutil

        try:
            return _ask(pid, lambda: cls(psutil.Process(pid)), None)
        except (ValueError, OverflowError):
            return None

    @classmethod
    def revive(cls, known: ProcessId) -> "Process | None":
        """The process that `known` names, unless it has ended or its pid has gone to another."""
        found = cls.find(known.pid)
        if found is None or not is_same_process(found.id, known) or not found.is_alive():
            return None
        if known.start_token:
            # Ids are compared by their start time, which a step of the clock may have moved.
            found.id = known
        return found

    @cached_property
    def name(self) -> str:
        return _ask(self.pid, self._handle.name, "")

    @cached_property
    def argv(self) -> tuple[str, ...]:
        return tuple(_ask(self.pid, self._handle.cmdline, []))

    @cached_property
    def executable(self) -> str:
        return _ask(self.pid, self._handle.exe, "")

    @cached_property
    def environment(self) -> Mapping[str, str]:
        """Holds secrets: never store, log or show a value that could be one."""
        variables: dict[str, str] = _ask(self.pid, self._handle.environ, {})
        return {_shared(name): _shared(value) for name, value in variables.items()}

    @cached_property
    def cwd(self) -> str:
        """Its working folder when that was last read. See `follow_cwd`."""
        return _ask(self.pid, self._handle.cwd, "")

    def follow_cwd(self) -> None:
        """Read `cwd` again: an agent may move to a worktree. One that has ended keeps its last."""
        cwd = _ask(self.pid, self._handle.cwd, "")
        if cwd:
            self.cwd = cwd

    @property
    def has_erased_arguments(self) -> bool:
        """Whether a title stands in their place. It leaves empty words or blanks behind it."""
        return bool(self.argv) and not "".join(self.argv[1:]).strip() and self.argv != (self.argv[0].strip(),)

    def assume_environment(self, environment: Mapping[str, str]) -> None:
        """On macOS a process that sets its title shows an empty one."""
        self.environment = environment
        self.is_environment_assumed = True

    def shares_session_with(self, other: "Process") -> bool:
        """An agent's tools run in sessions of their own, and a shell's commands do not."""
        return _ask(self.pid, lambda: os.getsid(self.pid) == os.getsid(other.pid), False)

    def sees_another(self, path: str) -> bool:
        """Whether an absolute path names another file for it than for us, as in a container. Only Linux tells."""
        root = f"{proc.ROOT}/{self.pid}/root"
        real_path = os.path.realpath(path)
        theirs = _ask(self.pid, lambda: _file_id(root + real_path), None)
        ours = _ask(self.pid, lambda: _file_id(real_path), None)
        # Its root is asked for last, so that a process which has just ended does not seem to lack the file.
        return theirs != ours and _ask(self.pid, lambda: _file_id(f"{root}/"), None) is not None

    @cached_property
    def incarnation(self) -> Incarnation:
        """The key for whatever is worked out from it. An `exec` keeps the id, and may change all the rest."""
        return self.id, self.executable, hash(tuple(self.environment.items()))

    @property
    def home(self) -> Path | None:
        """The agent's home folder. Without its environment there is no telling, and ours is no substitute."""
        home = self.environment.get("HOME")
        return Path(home) if home else None

    def parent(self) -> "Process | None":
        fields = proc.stat_fields(self.pid)
        pid = int(fields[proc.PARENT]) if fields else _ask(self.pid, self._handle.ppid, 0)
        return Process.find(pid) if pid else None

    def confinement(self) -> dict[str, object]:
        """What the kernel lets it see and do, by name. Only Linux tells more than the user."""
        if not proc.ROOT.is_dir():
            return {"user": _ask(self.pid, self._handle.uids, None)}
        found: dict[str, object] = {}
        for line in proc.read_entry(self.pid, "status").splitlines():
            name, _, value = line.partition(b":")
            if name in _RESTRICTIONS:
                found[_RESTRICTIONS[name]] = value
        links = {f"{kind} namespace": f"ns/{kind}" for kind in _NAMESPACES} | {"root folder": "root"}
        for label, entry in links.items():
            target = _ask(self.pid, partial(os.readlink, f"{proc.ROOT}/{self.pid}/{entry}"), "")
            if target:
                found[label] = target
        return found

    def children(self) -> list["Process"]:
        pids = _listed_children(self.pid)
        if pids is None:
            handles: list[psutil.Process] = _ask(self.pid, self._handle.children, [])
            pids = [handle.pid for handle in handles]
        return [child for child in map(Process.find, pids) if child]

    def open_files(self) -> list[str]:
        if not proc.ROOT.is_dir():
            return _ask(self.pid, lambda: [file.path for file in self._handle.open_files()], [])
        return [path for path in self._descriptors().values() if path.startswith("/")]

    def positions_in(self, path: str) -> list[int]:
        """The offset of each descriptor that is open on a file. Only Linux tells."""
        positions = []
        for number, target in self._descriptors().items():
            if target != path:
                continue
            words = proc.read_entry(self.pid, f"fdinfo/{number}").split()
            if words:
                positions.append(int(words[1]))
        return positions

    def _descriptors(self) -> dict[str, str]:
        """What each descriptor is open on. Paths are plain strings here, since a `Path` each would triple the cost."""
        folder = f"{proc.ROOT}/{self.pid}/fd"
        targets = {}
        for number in proc.list_entry(self.pid, "fd"):
            try:
                targets[number] = os.readlink(f"{folder}/{number}")  # noqa: PTH115
            except OSError as error:
                raise_unless_absent(f"process {self.pid}", error)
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
        if self.start_ticks is None:
            import psutil

            has_ended = self._status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
            return not has_ended and _ask(self.pid, self._handle.is_running, False, refused=True)
        return proc.start_ticks_if_alive(self.pid) == self.start_ticks

    def ends_within(self, seconds: float) -> bool:
        """Unlike psutil's own wait, this takes a zombie as ended, and reaps nothing."""
        deadline = time.monotonic() + seconds
        while self.is_alive():
            if time.monotonic() > deadline:
                return False
            time.sleep(_BETWEEN_LOOKS)
        return True

    def is_suspended(self) -> bool:
        if self.start_ticks is not None:
            return proc.is_stopped(self.pid)
        import psutil

        return self._status() == psutil.STATUS_STOPPED

    def _status(self) -> str:
        import psutil

        return _ask(self.pid, self._handle.status, psutil.STATUS_DEAD, refused=psutil.STATUS_RUNNING)

    def exit_status(self) -> str | None:
        """Known while it is a zombie, and so where tmux has yet to notice its death, or has missed it."""
        fields = proc.stat_fields(self.pid)
        if len(fields) <= proc.EXIT_CODE or fields[proc.STATE] != proc.ZOMBIE:
            return None
        try:
            code = os.waitstatus_to_exitcode(int(fields[proc.EXIT_CODE]))
            return f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        except ValueError:
            return None


class DescribedProcess(Process):
    """One that does not run, such as an agent that is about to be started. Its adapter can tell what it pays with."""

    def __init__(self, argv: Sequence[str], environment: Mapping[str, str], cwd: str) -> None:
        self.pid = 0
        self.start_ticks = None
        self.id = ProcessId(self.pid, time.time())
        self.argv = tuple(argv)
        self.name = self.executable = argv[0]
        self.environment = environment
        self.cwd = cwd

    def children(self) -> list[Process]:
        return []

    def open_files(self) -> list[str]:
        return []

    def has_pid(self) -> bool:
        return False

    def is_alive(self) -> bool:
        return False


class ProcessTable:
    """Who is whose child. Where the kernel does not say so itself, the whole table is read, once at most."""

    def family(self, pid: int, skip: Callable[[Process], bool] = lambda _: False) -> Iterator[Process]:
        """A process and its living descendants, the outermost first. `skip` leaves one out, with all below it."""
        waiting = deque([pid])
        seen = {pid}
        while waiting:
            current = waiting.popleft()
            process = Process.find(current)
            if process and process.is_alive():
                if skip(process):
                    continue
                yield process
            for child in self._children_of(current):
                if child not in seen:
                    seen.add(child)
                    waiting.append(child)

    def _children_of(self, pid: int) -> list[int]:
        listed = _listed_children(pid)
        return self._children.get(pid, []) if listed is None else listed

    @cached_property
    def _children(self) -> Mapping[int, list[int]]:
        import psutil

        children = defaultdict(list)
        pids: list[int] = answer_or([], "the process table", psutil.pids)
        for pid in pids:
            parent = _ask(pid, partial(_parent_of, pid), None)
            if parent is not None:
                children[parent].append(pid)
        return children


def _ask(pid: int, question: Callable[[], T], otherwise: T, refused: T | None = None) -> T:
    """psutil has its own errors for a process that is gone or not ours, and lets every other `OSError` through.

    On macOS it reports some refusals of the kernel as a `SystemError` or a `RuntimeError`. They are no sign of death,
    so a question about that gives its answer for them in `refused`.
    """
    import psutil

    try:
        return question()
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        return otherwise
    except (SystemError, RuntimeError):
        return otherwise if refused is None else refused
    except (OSError, MemoryError) as error:
        raise_unless_absent(f"process {pid}", error)
        return otherwise


def _file_id(path: str) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_dev, status.st_ino


def _parent_of(pid: int) -> int:
    import psutil

    return psutil.Process(pid).ppid()


def _listed_children(pid: int) -> list[int] | None:
    """Linux can answer for one process, where psutil reads the whole table. None on a kernel that cannot."""
    if not _ask(pid, (proc.ROOT / "thread-self/children").exists, False):
        return None
    children: list[int] = []
    for thread in proc.list_entry(pid, "task"):
        children.extend(map(int, proc.read_entry(pid, f"task/{thread}/children").split()))
    return sorted(children)


@lru_cache(maxsize=512)
def _shared(text: str) -> str:
    """The first of equal texts, so that what the environments of a fleet have in common is in memory once."""
    return text
