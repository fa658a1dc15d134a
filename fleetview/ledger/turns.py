"""Turns. `TurnTable.write` is the only statement that stores one, and a key belongs to one turn for ever."""

import json
from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.ids import turn_id, turn_number, worker_id, worker_number
from fleetview.core.model.turn import KEYLESS_KEPT, Turn
from fleetview.ledger.codec import from_json, skipping_damage, to_json
from fleetview.ledger.database import Database, RefusedWriteError
from fleetview.ledger.machines import JUDGED_HERE, MachineTable
from fleetview.ledger.schema import TURN_COLUMNS, TURN_TEXTS
from fleetview.ledger.search_index import SearchIndex
from fleetview.ledger.texts import TextWriter, read_texts, turn_from_fields

_SELECT = f"SELECT id, revision, details, worker, continues, {', '.join(TURN_COLUMNS)} FROM turns"
_ASSIGNMENTS = ", ".join(f"{column} = ?" for column in (*TURN_COLUMNS, "live", "details"))
_UPDATE = f"UPDATE turns SET {_ASSIGNMENTS}, revision = revision + 1 WHERE id = ? AND revision = ?"
# SQLite rewrites the index of each column that is assigned, changed or not. Most writes change none of those.
_PROGRESS_COLUMNS = ("tokens", "details")
_STEADY_COLUMNS = tuple(column for column in (*TURN_COLUMNS, "live") if column not in _PROGRESS_COLUMNS)
_UPDATE_PROGRESS = f"""UPDATE turns SET tokens = ?, details = ?, revision = revision + 1
    WHERE id = ? AND revision = ? AND {" AND ".join(f"{column} IS ?" for column in _STEADY_COLUMNS)}"""
_INDEXED_TEXTS = f"SELECT {', '.join(TURN_TEXTS)} FROM turns WHERE id = ? AND is_indexed"


class StaleTurnError(RefusedWriteError):
    """Someone else has written the turn since it was read."""


class Origin(Struct, frozen=True):
    """Where a turn ran."""

    socket: str
    server: str
    run: int


class TurnTable:
    """The turns of all servers. Their ids rise, and are never given out twice."""

    def __init__(self, database: Database, machines: MachineTable, index: SearchIndex) -> None:
        self._database = database
        self._index = index
        self._machines = machines

    def next_number(self) -> int:
        """It stays free until the transaction ends."""
        return int(self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'turns'") or 0) + 1

    def write(self, turn: Turn, origin: Origin) -> Turn:
        """Store a new turn, or a change to the revision that was read. Returns it with its new revision."""
        number = _number(turn.id)
        fields = TextWriter(self._database, number).turn_fields(turn)
        for name in ("id", "worker", "continues"):
            fields.pop(name, None)
        columns = {}
        for name in TURN_COLUMNS:
            stored = fields.pop(name, None)
            columns[name] = stored if name in TURN_TEXTS else getattr(turn, name)
        columns["live"] = turn.is_live
        columns["details"] = to_json(fields)

        if turn.revision == 0:
            self._insert(number, origin, {**columns, "continues": turn_number(turn.continues)})
        else:
            self._update(number, turn, columns)
        return replace(turn, revision=turn.revision + 1)

    def _update(self, number: int, turn: Turn, columns: dict[str, object]) -> None:
        progress = map(columns.get, _PROGRESS_COLUMNS)
        steady = map(columns.get, _STEADY_COLUMNS)
        if turn.is_open and self._database.run(_UPDATE_PROGRESS, *progress, number, turn.revision, *steady):
            return  # it matches a row only if no steady column has changed
        if not turn.is_open:
            indexed = self._database.rows(_INDEXED_TEXTS, number)
            if indexed and indexed[0] != tuple(columns[name] for name in TURN_TEXTS):
                self._index.remove([number])
        if not self._database.run(_UPDATE, *columns.values(), number, turn.revision):
            raise StaleTurnError(f"turn {turn.id} was changed by another process")

    def _insert(self, number: int, origin: Origin, columns: dict[str, object]) -> None:
        self._database.insert(
            "turns",
            id=number,
            revision=1,
            machine=self._machines.own_id(),
            worker=self._database.value("SELECT worker FROM runs WHERE id = ?", origin.run),
            run=origin.run,
            socket=origin.socket,
            server=origin.server,
            **columns,
        )

    def _select(self, condition: str, *values: object) -> list[Turn]:
        rows = self._database.rows(f"{_SELECT} WHERE {condition}", *values)
        if not rows:
            return []
        texts = read_texts(self._database, (row[0] for row in rows))
        turns = []
        for number, revision, details, worker, continues, *columns in rows:
            with skipping_damage("turn"):
                fields = from_json(details)
                fields["id"] = turn_id(number)
                fields["worker"] = worker_id(worker) if worker else None
                fields["continues"] = turn_id(continues) if continues else None
                for name, value in zip(TURN_COLUMNS, columns, strict=True):
                    if value is not None:
                        fields[name] = value
                turns.append(replace(turn_from_fields(fields, texts[number]), revision=revision))
        return turns

    def get(self, turn: str | None) -> Turn | None:
        found = self._select("id = ?", _number(turn))
        return found[0] if found else None

    def with_numbers(self, numbers: Iterable[int]) -> list[Turn]:
        return self._select("id IN (SELECT value FROM json_each(?))", json.dumps(list(numbers)))

    def with_ids(self, turns: Iterable[str | None]) -> list[Turn]:
        return self.with_numbers(map(_number, turns))

    def with_keys(self, keys: Collection[str]) -> dict[str, Turn]:
        found = {}
        for key in keys:
            for turn in self._select("key = ?", key):
                found[key] = turn
        return found

    def free_damaged_key(self, key: str, for_turn: str) -> None:
        """Take a key from a row that cannot be read, so that its turn can be recorded anew. The row itself stays."""
        holder = self._database.value("SELECT id FROM turns WHERE key = ? AND id != ?", key, _number(for_turn))
        if holder and not self.with_numbers([holder]):
            self._database.run("UPDATE turns SET key = NULL, live = 0 WHERE id = ?", holder)

    def origin_of(self, turn: str) -> Origin | None:
        rows = self._database.rows("SELECT socket, server, run FROM turns WHERE id = ?", _number(turn))
        return Origin(*rows[0]) if rows else None

    def is_out_of_sight(self, turn: str) -> bool:
        """Whether its run belongs to a machine whose processes cannot be seen from here."""
        query = f"""SELECT 1 FROM runs WHERE id = (SELECT run FROM turns WHERE id = ?)
            AND machine IS NOT NULL AND NOT {JUDGED_HERE}"""
        return bool(self._database.value(query, _number(turn)))

    def changeable(self, run: int, current: str | None = None, latest: str | None = None) -> list[Turn]:
        """A run's turns that can still change, and those that a transcript may yet adopt. Oldest first."""
        ids = """SELECT id FROM turns WHERE run = ?1 AND live
            UNION SELECT id FROM (SELECT id FROM turns WHERE run = ?1 AND key IS NULL ORDER BY id DESC LIMIT ?4)
            UNION SELECT id FROM turns WHERE id IN (?2, ?3) AND run = ?1"""
        return self._select(f"id IN ({ids}) ORDER BY id", run, _number(current), _number(latest), KEYLESS_KEPT)

    def live_revisions(self, socket: str) -> dict[int, dict[str, int]]:
        """For each run, the revision of each of its live turns."""
        query = "SELECT run, id, revision FROM turns INDEXED BY turns_live WHERE live AND socket = ?"
        revisions: dict[int, dict[str, int]] = {}
        for run, number, revision in self._database.rows(query, socket):
            revisions.setdefault(run, {})[turn_id(number)] = revision
        return revisions

    def of_server(self, socket: str) -> list[Turn]:
        return self._select("socket = ? ORDER BY started_at, id", socket)

    def of_pane(self, socket: str, server: str, pane: str) -> list[Turn]:
        # The plus keeps SQLite from walking the whole server's turns in order of time.
        return self._select("socket = ? AND pane = ? AND server = ? ORDER BY +started_at, id", socket, pane, server)

    def of_worker(self, worker: str) -> list[Turn]:
        return self._select("worker = ? ORDER BY +started_at, id", worker_number(worker))

    def last_of_worker(self, worker: str, count: int) -> list[Turn]:
        newest = "SELECT id FROM turns WHERE worker = ? ORDER BY id DESC LIMIT ?"
        return self._select(f"id IN ({newest}) ORDER BY id", worker_number(worker), count)

    def last_in_conversation(self, turn: Turn) -> Turn:
        """It may be that turn itself."""
        newest = """SELECT id FROM turns WHERE id > ? AND agent = ? AND json_valid(details)
            AND json_extract(details, '$.session_id') = ? ORDER BY id DESC LIMIT 1"""
        found = self._select(f"id = ({newest})", _number(turn.id), turn.agent, turn.session_id)
        return found[0] if found else turn

    def continuation_of(self, turn: Turn) -> Turn | None:
        """The later turn that took up its work."""
        found = self._select("id > ?1 AND continues = ?1 ORDER BY id LIMIT 1", _number(turn.id))
        return found[0] if found else None

    def last_pane_called(self, socket: str, name: str) -> tuple[str, str] | None:
        """The server and id of the newest pane that had this name or id."""
        query = """SELECT server, pane FROM turns WHERE id = coalesce(
            (SELECT max(id) FROM turns WHERE socket = ?1 AND name = ?2),
            (SELECT max(id) FROM turns WHERE socket = ?1 AND pane = ?2))"""
        rows = self._database.rows(query, socket, name)
        return rows[0] if rows else None


def _number(turn: str | None) -> int:
    return turn_number(turn) or 0
