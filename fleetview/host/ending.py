"""Ending an agent's process, and no other job of its shell."""

import os
import signal
from contextlib import suppress

from fleetview.core.model.errors import FleetviewError
from fleetview.host.processes import Process, ProcessTable


class Ending:
    """An agent, with the processes that it was split into when this was made.

    Its tools, and a daemon that serves other conversations, are in process groups of their own, and are left to it.
    """

    def __init__(self, agent: Process) -> None:
        group = _group_of(agent)
        self._processes = list(ProcessTable().family(agent.pid, skip=lambda other: _group_of(other) != group))

    @property
    def is_over(self) -> bool:
        return not any(process.is_alive() for process in self._processes)

    def ask(self) -> None:
        """It may finish writing its transcript, and put its terminal back as it was."""
        self._send(signal.SIGTERM)
        self._send(signal.SIGCONT)  # a suspended process would never get to it

    def insist(self) -> None:
        self._send(signal.SIGKILL)

    def _send(self, number: signal.Signals) -> None:
        for process in self._processes:
            try:
                if process.is_alive():
                    os.kill(process.pid, number)
            except ProcessLookupError:
                continue
            except PermissionError as error:
                raise FleetviewError(f"process {process.pid} cannot be ended: {error.strerror}") from error


def _group_of(process: Process) -> int | None:
    with suppress(OSError):
        return os.getpgid(process.pid)
    return None
