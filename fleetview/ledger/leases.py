"""Who watches each tmux server. A lease is timed by the monotonic clock, which no one can set."""

import time
from enum import IntEnum

from msgspec import Struct

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.ids import ProcessId
from fleetview.host.liveness import is_pid_alive
from fleetview.ledger.codec import decode, encode
from fleetview.ledger.database import Database
from fleetview.ledger.machines import JUDGED_HERE, MachineTable
from fleetview.ledger.schema import StoredLease

FRESH = 2.0
"""A command never answers from a pass that is older than this."""

LATE = 5.0
"""A lease that has not been renewed for this long is free."""

_OURS = f"socket = ? AND (machine IS NULL OR {JUDGED_HERE})"


class LeaseLostError(LedgerError):
    """Another process watches now, and what this one holds in memory is out of date."""


class Duty(IntEnum):
    """What the holder of a lease does. A process takes the lease from one that does less."""

    WATCH = 0
    ORDERS = 1  # it also carries out orders, and runs the recovery policy
    DAEMON = 2  # it also restores
    OWN_DAEMON = 3  # it was started for this server, and did not only find it


class Lease(Struct, frozen=True):
    """The right to watch one server, with what its holder last reported."""

    holder: str | None = None  # one process may run several engines, so a pid is not enough
    last_holder: str | None = None  # who has left it free; nobody else has watched since
    process: ProcessId | None = None
    renewed: float = 0.0
    passed: float | None = None  # when its holder last finished a pass
    passed_at: float = 0.0  # the same by the wall clock; the gap between the two shows a jump or a sleep
    no_server: bool = False
    trouble: str | None = None  # why the last pass got no news
    watches_on: bool = False  # its holder is a console or a `watch`, rather than a command that will soon end
    duty: int = Duty.WATCH

    def is_free(self) -> bool:
        if self.holder is None or self.process is None:
            return True
        age = time.monotonic() - self.renewed
        # A renewal in the future is from before a reboot.
        if not -1 < age < LATE:
            return True
        return not is_pid_alive(self.process.pid)


class LeaseTable:
    """One lease for each socket on each machine, since a container may have a server of its own at the same path."""

    def __init__(self, database: Database, machines: MachineTable) -> None:
        self._database = database
        self._machines = machines

    def get(self, socket: str) -> Lease:
        details = self._database.value(f"SELECT details FROM leases WHERE {_OURS}", socket)
        if details is None:
            return Lease()
        return decode(details, StoredLease, Lease) or Lease()

    def put(self, socket: str, lease: Lease) -> None:
        machine = self._machines.own_id()
        details = encode(lease, StoredLease)
        if not self._database.run(
            f"UPDATE leases SET machine = ?, details = ? WHERE {_OURS}", machine, details, socket
        ):
            self._database.insert("leases", socket=socket, machine=machine, details=details)
