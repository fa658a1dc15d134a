"""Runs: one agent's process in one pane. Each has a verdict for everyone to read, and a checkpoint for its watcher."""

import json
from collections.abc import Iterable

from msgspec import Struct

from fleetview.core.model.checkpoint import Checkpoint, Run
from fleetview.core.model.enums import State
from fleetview.core.model.ids import ProcessId, turn_id, turn_number, worker_id, worker_number
from fleetview.core.model.view import Pane
from fleetview.core.status.stored_pane import with_operator_marks, with_turn
from fleetview.ledger.codec import decode, encode, from_json, skipping_damage
from fleetview.ledger.database import Database
from fleetview.ledger.machines import JUDGED_HERE, MachineTable
from fleetview.ledger.schema import StoredCheckpoint, StoredPane
from fleetview.ledger.turns import TurnTable


class RunRow(Struct, frozen=True):
    """A run as the last watcher left it."""

    id: int
    worker: str
    server: str
    pane: str
    agent: str
    checkpoint: Checkpoint | None  # None if it is damaged, or if no step has succeeded yet
    checkpoint_hash: int | None  # as `save_checkpoint` returns it


class Occupant(Struct, frozen=True):
    """An agent on a credential."""

    credential: str | None
    state: State
    process: ProcessId | None


class RunTable:
    """A run's row is removed once its agent has left and its turns are over. Its worker's row stays."""

    def __init__(self, database: Database, machines: MachineTable, turns: TurnTable) -> None:
        self._database = database
        self._machines = machines
        self._turns = turns

    # For the watcher

    def add(self, socket: str, worker: str, run: Run) -> int:
        machine = self._machines.own_id()
        number = worker_number(worker)
        return self._database.insert(
            "runs", worker=number, machine=machine, socket=socket, server=run.server, pane=run.pane, agent=run.agent
        )

    def remove(self, run: int) -> None:
        self._database.run("DELETE FROM runs WHERE id = ?", run)

    def show(self, run: int, pane: Pane) -> None:
        update = "UPDATE runs SET details = ?, latest_turn = ?, shown = 1, revision = revision + 1 WHERE id = ?"
        latest_turn = turn_number(pane.turn.id) if pane.turn else None
        self._database.run(update, encode(pane, StoredPane), latest_turn, run)

    def hide(self, run: int) -> bool:
        """Whether it was shown until now."""
        return bool(self._database.run("UPDATE runs SET shown = 0 WHERE id = ? AND shown", run))

    def save_checkpoint(self, run: int, checkpoint: Checkpoint, stored_hash: int | None = None) -> int:
        """Returns its hash, which holds within this process. It is written only if that differs from `stored_hash`."""
        encoded = encode(checkpoint, StoredCheckpoint)
        if hash(encoded) != stored_hash:
            self._database.run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)", run, encoded)
        return hash(encoded)

    def of_server(self, socket: str) -> list[RunRow]:
        """Also those whose pane is gone and whose turns are not over."""
        return self._rows(f"socket = ? AND {JUDGED_HERE}", socket)

    def of_unknown_machine(self, socket: str) -> list[RunRow]:
        """Those from format 1 that no machine has claimed yet."""
        return self._rows("socket = ? AND machine IS NULL", socket)

    def claim(self, run: RunRow) -> None:
        machine = self._machines.own_id()
        self._database.run("UPDATE runs SET machine = ? WHERE id = ?", machine, run.id)
        self._database.run("UPDATE workers SET machine = ? WHERE id = ?", machine, worker_number(run.worker))

    def _rows(self, condition: str, *values: object) -> list[RunRow]:
        query = f"""SELECT id, worker, server, pane, agent, checkpoints.details
            FROM runs LEFT JOIN checkpoints ON run = id WHERE {condition} ORDER BY id"""
        found = []
        for run, worker, server, pane, agent, encoded in self._database.rows(query, *values):
            checkpoint = decode(encoded, StoredCheckpoint, Checkpoint) if encoded else None
            checkpoint_hash = hash(encoded) if checkpoint else None
            found.append(RunRow(run, worker_id(worker), server, pane, agent, checkpoint, checkpoint_hash))
        return found

    def verdicts(self, runs: Iterable[int]) -> dict[int, Pane]:
        """Each run's pane as the watcher built it."""
        return {run: pane for run, (pane, _, _) in self._panes(runs).items()}

    # For everyone

    def checkpoint(self, run: int) -> Checkpoint | None:
        encoded = self._database.value("SELECT details FROM checkpoints WHERE run = ?", run)
        return decode(encoded, StoredCheckpoint, Checkpoint) if encoded else None

    def revisions(self, socket: str) -> dict[int, tuple[int, int | None]]:
        """For each shown run, in order, a value that differs whenever its pane does."""
        query = f"""SELECT id, revision, (SELECT revision FROM turns WHERE id = latest_turn)
            FROM runs WHERE socket = ? AND shown = 1 AND {JUDGED_HERE}"""
        rows = sorted(self._database.rows(query, socket))
        return {run: (revision, turn_revision) for run, revision, turn_revision in rows}

    def change_mark(self) -> tuple[object, ...]:
        """A value that differs whenever a shown pane of any server does."""
        return tuple(self._database.rows("SELECT count(*), total(id), total(revision) FROM runs WHERE shown = 1")[0])

    def panes(self, runs: Iterable[int]) -> dict[int, Pane]:
        """Each run's pane, with the operators' marks on it."""
        return {run: with_operator_marks(*marked) for run, marked in self._panes(runs).items()}

    def _panes(self, runs: Iterable[int]) -> dict[int, tuple[Pane, float | None, str | None]]:
        query = """SELECT id, details, latest_turn, acknowledged, read_turn
            FROM runs WHERE id IN (SELECT value FROM json_each(?)) AND details IS NOT NULL ORDER BY id"""
        rows = self._database.rows(query, json.dumps(list(runs)))
        turns = {turn.id: turn for turn in self._turns.with_numbers(row[2] for row in rows)}
        found = {}
        for run, details, latest_turn, acknowledged, read_turn in rows:
            pane = decode(details, StoredPane, Pane)
            if pane:
                pane = with_turn(pane, turns.get(turn_id(latest_turn or 0)))
                found[run] = (pane, acknowledged, read_turn)
        return found

    def shown(self, socket: str) -> list[Pane]:
        return list(self.panes(self.revisions(socket)).values())

    def shown_anywhere(self) -> list[tuple[Checkpoint, Pane]]:
        """The agents of all servers, with their panes' turns left out."""
        query = "SELECT checkpoints.details, runs.details FROM runs JOIN checkpoints ON run = id WHERE shown = 1"
        found = []
        for encoded_checkpoint, encoded_pane in self._database.rows(query):
            checkpoint = decode(encoded_checkpoint, StoredCheckpoint, Checkpoint)
            pane = decode(encoded_pane, StoredPane, Pane)
            if checkpoint and pane:
                found.append((checkpoint, pane))
        return found

    def occupants(self) -> list[Occupant]:
        """The agents of all servers, as far as their load is concerned. It costs a fraction of `shown_anywhere`."""
        query = """SELECT json_object(
                'credential', json_extract(runs.details, '$.credential'),
                'state', json_extract(runs.details, '$.state'),
                'process', json_extract(checkpoints.details, '$.run.process'))
            FROM runs JOIN checkpoints ON run = id
            WHERE shown = 1 AND json_valid(runs.details) AND json_valid(checkpoints.details)"""
        found = []
        for (encoded,) in self._database.rows(query):
            with skipping_damage("run"):
                found.append(from_json(encoded, Occupant))
        return found

    # For operators

    def acknowledge(self, run: int, pane: Pane) -> None:
        self._database.run("UPDATE runs SET acknowledged = ?, revision = revision + 1 WHERE id = ?", pane.since, run)

    def mark_read(self, run: int, turn: str) -> None:
        self._database.run("UPDATE runs SET read_turn = ?, revision = revision + 1 WHERE id = ?", turn, run)
