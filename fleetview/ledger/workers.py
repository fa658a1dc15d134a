"""Workers. A row is written while its agent lives, and is never removed by its death.

The watcher and operators both write here. Each reads a row and writes it back inside one transaction.
"""

import json
from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import worker_id, worker_number
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.ledger.codec import from_fields, skipping_damage, to_fields, to_json
from fleetview.ledger.database import Database
from fleetview.ledger.machines import JUDGED_HERE, MachineTable
from fleetview.ledger.schema import WORKER_COLUMNS, StoredWorker

_SELECT = f"SELECT id, details, {', '.join(WORKER_COLUMNS)} FROM workers"
_ASSIGNMENTS = ", ".join(f"{column} = ?" for column in (*WORKER_COLUMNS, "details"))
_OURS = f"socket = ? AND (machine IS NULL OR {JUDGED_HERE})"
_NOT_CLOSED = "state IN ('running', 'lost')"


def _has(field: str) -> str:
    """A condition in SQL. A field that has its default is not stored."""
    return f"(json_valid(details) AND json_extract(details, '$.{field}') IS NOT NULL)"


class WorkerTable:
    """Every agent that has been watched, until it is pruned with its turns."""

    def __init__(self, database: Database, machines: MachineTable) -> None:
        self._database = database
        self._machines = machines

    def add(self, socket: str, worker: Worker, now: float) -> Worker:
        """Returns it with its id."""
        machine = self._machines.own_id()
        number = self._database.insert("workers", machine=machine, socket=socket, started_at=now, **_columns(worker))
        return replace(worker, id=worker_id(number))

    def save(self, worker: Worker) -> None:
        statement = f"UPDATE workers SET {_ASSIGNMENTS}, revision = revision + 1 WHERE id = ?"
        self._database.run(statement, *_columns(worker).values(), worker_number(worker.id))

    def rename_credential(self, old: str, new: str) -> None:
        """For those that have ended. The watcher keeps the others' up to date."""
        statement = (
            "UPDATE workers SET credential = ?, revision = revision + 1 WHERE credential = ? AND state != 'running'"
        )
        self._database.run(statement, new, old)

    def remove(self, worker: str) -> None:
        """For one whose agent was never started."""
        self._database.run("DELETE FROM orders WHERE worker = ?", worker_number(worker))
        self._database.run("DELETE FROM workers WHERE id = ?", worker_number(worker))

    def get(self, worker: str | None) -> Worker | None:
        found = self._select("id = ?", worker_number(worker))
        return found[0] if found else None

    def require(self, worker: str | None) -> Worker:
        found = self.get(worker)
        if found is None:
            raise FleetviewError(f"the ledger has no worker {worker}")
        return found

    def socket_of(self, worker: str) -> str | None:
        socket: str | None = self._database.value("SELECT socket FROM workers WHERE id = ?", worker_number(worker))
        return socket

    def first_seen(self, worker: str) -> float | None:
        at: float | None = self._database.value("SELECT started_at FROM workers WHERE id = ?", worker_number(worker))
        return at

    def of_server(self, socket: str) -> list[Worker]:
        return self._select(_OURS, socket)

    def credentials_in_use(self) -> set[str]:
        """Those of the running workers of all servers."""
        query = "SELECT DISTINCT credential FROM workers WHERE state = 'running' AND credential IS NOT NULL"
        return {name for (name,) in self._database.rows(query)}

    def in_state(self, socket: str, state: WorkerState) -> list[Worker]:
        return self._select(f"state = ? AND {_OURS}", state, socket)

    def revisions(self, socket: str, also: Iterable[str | None]) -> dict[str, int]:
        """Of those that are lost, and of some others."""
        query = f"""SELECT id, revision FROM workers WHERE state = 'lost' AND {_OURS}
            UNION SELECT id, revision FROM workers WHERE id IN (SELECT value FROM json_each(?))"""
        rows = self._database.rows(query, socket, json.dumps([worker_number(worker) for worker in also]))
        return {worker_id(number): revision for number, revision in sorted(rows)}

    def stopped(self, socket: str, quarantined: Iterable[str]) -> list[Worker]:
        """Those that are lost, that have unfinished work, or whose orders wait on one of these credentials."""
        is_waiting = """EXISTS (SELECT 1 FROM orders WHERE worker = workers.id AND +orders.state = 'waiting'
            AND (kind != 'prompt' OR credential IN (SELECT value FROM json_each(?))))"""
        condition = f"{_NOT_CLOSED} AND {_OURS} AND (state = 'lost' OR {_has('unfinished')} OR {is_waiting})"
        return self._select(condition, socket, json.dumps(list(quarantined)))

    def arriving(self, socket: str) -> list[Worker]:
        """Those for which an agent has been started."""
        return self._select(f"{_NOT_CLOSED} AND {_OURS} AND {_has('arrival')}", socket)

    def ended_since(self, socket: str, since: float) -> list[Worker]:
        return self._select(f"{_OURS} AND ended_at >= ?", socket, since)

    def called(self, socket: str, name: str) -> list[Worker]:
        return self._select(f"{_OURS} AND name = ?", socket, name)

    def in_conversation(self, agent: str, session_id: str) -> list[Worker]:
        """Those of every server that are not closed."""
        return self._select(f"{_NOT_CLOSED} AND agent = ? AND session_id = ?", agent, session_id)

    def ever_in_conversation(self, agent: str, session_id: str) -> list[Worker]:
        """Those of every server that are in it, or that ended in it."""
        return self._select("agent = ? AND session_id = ?", agent, session_id)

    def _select(self, condition: str, *values: object) -> list[Worker]:
        """Oldest first."""
        workers = []
        for number, details, *columns in self._database.rows(f"{_SELECT} WHERE {condition} ORDER BY +id", *values):
            with skipping_damage("worker"):
                fields = json.loads(details)
                fields.update(zip(WORKER_COLUMNS, columns, strict=True), id=worker_id(number))
                workers.append(from_fields(fields, StoredWorker, Worker))
        return workers


def _columns(worker: Worker) -> dict[str, object]:
    fields = to_fields(worker, StoredWorker)
    for name in ("id", "needs_operator", *WORKER_COLUMNS):
        fields.pop(name, None)
    columns = {name: getattr(worker, name) for name in WORKER_COLUMNS}
    return {**columns, "details": to_json(fields)}
