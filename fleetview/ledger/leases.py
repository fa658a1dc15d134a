"""Who watches each tmux server. A lease is timed by the monotonic clock, which no one can set."""

import time
from dataclasses import dataclass, replace

from fleetview.core.model.ids import ProcessId
from fleetview.host.processes import Process
from fleetview.ledger.database import Database, decode, encode

LATE = 5.0


@dataclass(frozen=True, slots=True)
class Lease:
    holder: str | None = None  # one process may run several engines, so a pid is not enough
    last_holder: str | None = None  # who has left it free; nobody else has watched since
    process: ProcessId | None = None
    renewed: float = 0.0
    passed: float | None = None  # when its holder last finished a pass
    passed_at: float = 0.0  # the same by the wall clock; the gap between the two shows a jump or a sleep
    no_server: bool = False
    trouble: str | None = None  # why the last pass got no news from tmux
    watches_on: bool = False  # its holder is a console or a `watch`, rather than a command that will soon end

    def taken_by(self, holder: str, process: ProcessId | None, watches_on: bool) -> "Lease":
        return replace(
            self,
            holder=holder,
            last_holder=None,
            process=process,
            renewed=time.monotonic(),
            watches_on=watches_on,
            trouble=None,
        )

    def is_free(self) -> bool:
        if self.holder is None or self.process is None:
            return True
        age = time.monotonic() - self.renewed
        if not -1 < age < LATE:
            return True
        process = Process.find(self.process.pid)
        return process is None or not process.is_alive()


@dataclass(frozen=True, slots=True)
class LeaseTable:
    database: Database

    def get(self, socket: str) -> Lease:
        body = self.database.value("SELECT body FROM leases WHERE socket = ?", socket)
        return (body and decode(body, Lease)) or Lease()

    def put(self, socket: str, lease: Lease) -> None:
        self.database.run("INSERT OR REPLACE INTO leases VALUES (?, ?)", socket, encode(lease))
