"""The runs that `run` has noted. They are rows of `runs` that belong to no tmux server, so no watcher takes them up."""

from fleetview.core.model.checkpoint import Checkpoint
from fleetview.core.model.ids import worker_number
from fleetview.ledger.codec import decode
from fleetview.ledger.database import Database
from fleetview.ledger.machines import JUDGED_HERE
from fleetview.ledger.runs import RunRow, RunTable
from fleetview.ledger.schema import StoredCheckpoint

NO_SERVER = ""
"""Their socket, and that of their secrets' fingerprints."""

_NO_WORKER = "w0"


class PanelessTable:
    """A row gets its worker with its first turn, since it may yet prove to be a pane's agent, or to have no turn."""

    def __init__(self, database: Database, runs: RunTable) -> None:
        self._database = database
        self._runs = runs

    def add(self, checkpoint: Checkpoint) -> None:
        run = self._runs.add(NO_SERVER, _NO_WORKER, checkpoint.run)
        self._runs.save_checkpoint(run, checkpoint)

    def has_any(self) -> bool:
        return bool(self._database.value(f"SELECT 1 FROM runs WHERE socket = ? AND {JUDGED_HERE}", NO_SERVER))

    def all(self) -> list[RunRow]:
        return self._runs.of_server(NO_SERVER)

    def give_worker(self, run: int, worker: str) -> None:
        self._database.run("UPDATE runs SET worker = ? WHERE id = ?", worker_number(worker), run)

    def in_panes(self, agent: str) -> list[tuple[str, Checkpoint]]:
        """The runs of one CLI in the panes of every server, each with its server's socket."""
        query = f"""SELECT socket, checkpoints.details FROM runs JOIN checkpoints ON run = id
            WHERE socket != ? AND agent = ? AND {JUDGED_HERE}"""
        found = []
        for socket, encoded in self._database.rows(query, NO_SERVER, agent):
            checkpoint = decode(encoded, StoredCheckpoint, Checkpoint)
            if checkpoint:
                found.append((socket, checkpoint))
        return found
