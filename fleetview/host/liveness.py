"""Whether a process lives, which is all that a command beside a watcher asks about one.

psutil takes a tenth of such a command's time to import. So it is left for the systems whose /proc cannot tell.
"""

from fleetview.core.model.ids import ProcessId
from fleetview.host import proc
from fleetview.host.processes import Process


def is_pid_alive(pid: int) -> bool:
    """A zombie is not."""
    if proc.boot_id():
        return proc.start_ticks_if_alive(pid) is not None
    process = Process.find(pid)
    return process is not None and process.is_alive()


def is_alive(known: ProcessId) -> bool:
    """False once it has ended, also if its pid has gone to another."""
    if known.start_token and proc.boot_id():
        return proc.start_token(proc.start_ticks_if_alive(known.pid)) == known.start_token
    return Process.revive(known) is not None
