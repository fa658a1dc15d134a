"""The daemon that runs the turns of every pane of one Codex home."""

import time
from collections.abc import Iterable
from pathlib import Path

from fleetview.agents.codex.options import is_headless
from fleetview.agents.codex.rollouts import is_rollout, thread_of
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.core.model.ids import ProcessId
from fleetview.host.processes import Process

THREAD_LOCKS = "/thread-writer-locks/"  # whoever runs a thread holds its file here open

_PID_FILE = "app-server-daemon/daemon.pid"
_LOOKS_A_SECOND = 4


class DaemonFiles:
    """The rollouts that each daemon holds open. All its panes ask, so it is looked at only a few times a second."""

    def __init__(self) -> None:
        self._rollouts: LruCache[Path, list[str]] = LruCache()

    def rollouts(self, home: Path) -> list[str]:
        version = int(time.monotonic() * _LOOKS_A_SECOND)
        return self._rollouts.get_or_make(home, lambda: _open_rollouts(home), version)


def runner_of(home: Path, tui: Process) -> ProcessId | None:
    """The daemon, even a dead one: its TUIs live on, and must not pass for the ones that run their turns."""
    daemon = _running_daemon(home)
    if daemon:
        return daemon.id
    pid = JsonObject.load(home / _PID_FILE).count("pid")
    if pid and tui.is_alive():
        return ProcessId(pid, 0.0)
    return None


def daemon_behind(tui: Process, home: Path) -> Process | None:
    """The daemon that runs a process's turns. None if it runs them itself."""
    command = Command.parse(tui.argv)
    if is_headless(command) or command.has("--no-daemon", "--oss") or command.values("-p", "--profile"):
        return None
    # Most overrides keep it from the daemon, and all that concern a provider.
    if any(override.startswith("model_provider") for override in command.values("-c", "--config")):
        return None
    daemon = _running_daemon(home)
    if daemon is None or any(is_rollout(file) or THREAD_LOCKS in file for file in tui.open_files()):
        return None
    return daemon


def threads_in_daemon(home: Path, rollouts: Iterable[Path]) -> list[str]:
    """The ids of those that the daemon has loaded, in the same order."""
    held = {thread_of(path).id for path in _open_rollouts(home)}
    thread_ids = dict.fromkeys(thread_of(str(path)).id for path in rollouts)
    return [thread_id for thread_id in thread_ids if thread_id and thread_id in held]


def _open_rollouts(home: Path) -> list[str]:
    daemon = _running_daemon(home)
    if daemon is None:
        return []
    return [file for file in daemon.open_files() if is_rollout(file)]


def _running_daemon(home: Path) -> Process | None:
    pid_file = JsonObject.load(home / _PID_FILE)
    pid = pid_file.count("pid")
    daemon = Process.find(pid) if pid else None
    if daemon is None or not daemon.is_alive():
        return None
    # The pid may have gone to another process.
    start_ticks = pid_file.count("processIdentity", "startTicks")
    if start_ticks and daemon.start_ticks:
        return daemon if str(start_ticks) == daemon.start_ticks else None
    return daemon if "app-server" in daemon.argv else None
