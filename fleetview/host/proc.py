"""What Linux says about a process in /proc. The answers are empty if the process is gone, and on other systems."""

import os
from functools import cache
from pathlib import Path

from fleetview.host.failures import answer_or

ROOT = Path("/proc")
# Positions in /proc/PID/stat, counted from the field after the program's name.
STATE = 0
PARENT = 1
PROCESS_GROUP = 2
FOREGROUND_GROUP = 5
START_TICKS = 19
EXIT_CODE = 49
# Values of the field `STATE`.
STOPPED = b"T"
ZOMBIE = b"Z"
DEAD = b"X"


def read_entry(pid: int, name: str) -> bytes:
    def read() -> bytes:
        with open(f"{ROOT}/{pid}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (a Path would double the cost)
            return file.read()

    return answer_or(b"", f"process {pid}", read)


def list_entry(pid: int, name: str) -> list[str]:
    return answer_or([], f"process {pid}", lambda: os.listdir(f"{ROOT}/{pid}/{name}"))  # noqa: PTH208


def stat_fields(pid: int) -> list[bytes]:
    """The program's name is cut off, because it can hold spaces."""
    return read_entry(pid, "stat").rpartition(b")")[2].split()


def start_ticks_if_alive(pid: int) -> str | None:
    fields = stat_fields(pid)
    if not fields or fields[STATE] in (ZOMBIE, DEAD):
        return None
    return fields[START_TICKS].decode()


def start_token(start_ticks: str | None) -> str | None:
    """Ticks count from the boot, so they name a start only together with the boot's id."""
    if start_ticks is None or not boot_id():
        return None
    return f"{boot_id()}:{start_ticks}"


@cache
def boot_id() -> str:
    path = ROOT / "sys/kernel/random/boot_id"
    return answer_or("", path, path.read_text).strip()


def is_stopped(pid: int) -> bool:
    fields = stat_fields(pid)
    return bool(fields) and fields[STATE] == STOPPED
