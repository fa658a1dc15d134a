"""The machines that have written to the ledger. A container that shares its host's home folder is one of its own."""

from fleetview.core.model.ids import Machine
from fleetview.ledger.database import Database

JUDGED_HERE = "machine IN (SELECT id FROM machines WHERE can_judge(name, boot, namespace))"
"""A condition in SQL, for the rows whose processes this machine can speak for."""


class MachineTable:
    """Knows which of them this process runs on."""

    def __init__(self, database: Database, own: Machine) -> None:
        self._database = database
        self._own = own
        database.add_function("can_judge", 3, lambda *other: own.can_judge(Machine(*other)))

    def own_id(self) -> int:
        """It is looked up each time, because the transaction that added the row may have been rolled back."""
        own = self._own
        query = "SELECT id FROM machines WHERE name = ? AND boot = ? AND namespace = ?"
        known = self._database.value(query, own.name, own.boot, own.namespace)
        if known:
            return int(known)
        last_event = self._database.value("SELECT max(seq) FROM events") or 0
        identity = {"name": own.name, "boot": own.boot, "namespace": own.namespace}
        return self._database.insert("machines", arrived_after=last_event, **identity)

    def clock_base(self) -> float | None:
        """The wall clock less the monotonic one, as it was last noted here."""
        base: float | None = self._database.value("SELECT clock_base FROM machines WHERE id = ?", self.own_id())
        return base

    def note_clock_base(self, base: float) -> None:
        self._database.run("UPDATE machines SET clock_base = ? WHERE id = ?", base, self.own_id())
