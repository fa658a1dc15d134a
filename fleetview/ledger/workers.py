"""Workers. A row is written while its agent lives, and is never removed by its death."""

from fleetview.core.model.worker import Worker, WorkerState
from fleetview.ledger.database import Database
from fleetview.ledger.machines import MachineTable

_COLUMNS = ("name", "agent", "state", "pane", "target", "cwd", "credential", "model", "session_id", "transcript")


class WorkerTable:
    """Every agent that has been watched, until it is pruned with its turns."""

    def __init__(self, database: Database, machines: MachineTable) -> None:
        self._database = database
        self._machines = machines

    def add(self, socket: str, worker: Worker, now: float) -> int:
        columns = {name: getattr(worker, name) for name in _COLUMNS}
        return self._database.insert(
            "workers", machine=self._machines.own_id(), socket=socket, started_at=now, **columns
        )

    def update(self, worker_id: int, worker: Worker, now: float) -> None:
        assignments = ", ".join(f"{name} = ?" for name in _COLUMNS)
        statement = f"UPDATE workers SET {assignments}, ended_at = coalesce(ended_at, ?), revision = revision + 1"
        ended_at = None if worker.state is WorkerState.RUNNING else now
        values = [getattr(worker, name) for name in _COLUMNS]
        self._database.run(f"{statement} WHERE id = ?", *values, ended_at, worker_id)

    def get(self, worker_id: int) -> Worker | None:
        rows = self._database.rows(f"SELECT {', '.join(_COLUMNS)} FROM workers WHERE id = ?", worker_id)
        if not rows or rows[0][2] not in set(WorkerState):
            return None
        name, agent, state, *rest = rows[0]
        return Worker(name, agent, WorkerState(state), *rest)
