"""Orders. No write overwrites one that it has not seen, so two processes never both start one."""

import json
from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.model.ids import order_id, order_number, turn_id, turn_number, worker_id, worker_number
from fleetview.core.model.order import Order
from fleetview.ledger.codec import from_fields, skipping_damage, to_fields, to_json
from fleetview.ledger.database import Database, RefusedWriteError
from fleetview.ledger.machines import MachineTable
from fleetview.ledger.schema import StoredOrder

TEXT_SHOWN = 400
"""So many characters of an order's text are in a view or an event."""

RECOVERIES_KEPT = 12
"""So many of a worker's continuations and restarts are never pruned while it is not closed."""

_PLAIN_COLUMNS = ("kind", "state", "given_at", "due_at", "attempt", "key")
_FROM = "FROM orders CROSS JOIN workers ON workers.id = worker"
_SELECT = f"""SELECT orders.id, orders.revision, orders.details, worker, workers.name, given_by, turn, {{text}},
    {", ".join(f"orders.{column}" for column in _PLAIN_COLUMNS)} {_FROM}"""
_LIVE = "orders.state IN ('waiting', 'running')"
_OURS = """socket = ? AND (workers.machine IS NULL
    OR workers.machine IN (SELECT id FROM machines WHERE can_judge(machines.name, boot, namespace)))"""


class StaleOrderError(RefusedWriteError):
    """Someone else has written the order since it was read."""


class OrderTable:
    """The orders of all servers. Their ids rise, and are never given out twice."""

    def __init__(self, database: Database, machines: MachineTable) -> None:
        self._database = database
        self._machines = machines

    def add(self, order: Order) -> Order:
        """Returns it with its id."""
        number = self._database.insert("orders", machine=self._machines.own_id(), text=order.text, **_columns(order))
        return replace(order, id=order_id(number), revision=1)

    def save(self, order: Order) -> Order:
        """Returns it with its new revision. Its text is left as it is, because the one at hand may be cut short."""
        columns = _columns(order)
        assignments = ", ".join(f"{name} = ?" for name in columns)
        statement = f"UPDATE orders SET {assignments}, revision = revision + 1 WHERE id = ? AND revision = ?"
        if not self._database.run(statement, *columns.values(), order_number(order.id), order.revision):
            raise StaleOrderError(f"order {order.id} was changed by another process")
        return replace(order, revision=order.revision + 1)

    def set_text(self, order: str, text: str) -> None:
        statement = "UPDATE orders SET text = ?, revision = revision + 1 WHERE id = ?"
        self._database.run(statement, text, order_number(order))

    def hand_over(self, worker: str, successor: str) -> None:
        """Give a worker's waiting prompts to another."""
        statement = """UPDATE orders SET worker = ?, revision = revision + 1
            WHERE worker = ? AND kind = 'prompt' AND state = 'waiting'"""
        self._database.run(statement, worker_number(successor), worker_number(worker))

    def get(self, order: str | None) -> Order | None:
        found = self._select("orders.id = ?", order_number(order))
        return found[0] if found else None

    def with_key(self, key: str) -> Order | None:
        found = self._select("key = ?", key)
        return found[0] if found else None

    def of_server(self, socket: str) -> list[Order]:
        return self._select(_OURS, socket)

    def of_worker(self, worker: str) -> list[Order]:
        return self._select("worker = ?", worker_number(worker))

    def live_of_worker(self, worker: str) -> list[Order]:
        """With their texts cut short."""
        return self._select(f"worker = ? AND +{_LIVE}", worker_number(worker), is_whole=False)

    def are_any_live(self) -> bool:
        return bool(self._database.value(f"SELECT 1 FROM orders WHERE {_LIVE} LIMIT 1"))

    def queue_lengths(self, socket: str) -> dict[str, int]:
        query = f"SELECT worker, count(*) {_FROM} WHERE {_LIVE} AND {_OURS} GROUP BY worker"
        return {worker_id(number): length for number, length in self._database.rows(query, socket)}

    def live_revisions(self, socket: str) -> dict[str, int]:
        rows = self._database.rows(f"SELECT orders.id, orders.revision {_FROM} WHERE {_LIVE} AND {_OURS}", socket)
        return {order_id(number): revision for number, revision in rows}

    def closed_workers_with_orders(self, socket: str, ended_before: float) -> list[str]:
        query = f"""SELECT DISTINCT worker {_FROM}
            WHERE orders.state = 'waiting' AND workers.state = 'closed' AND ended_at < ? AND {_OURS}"""
        return [worker_id(number) for (number,) in self._database.rows(query, ended_before, socket)]

    def with_ids(self, orders: Iterable[str], is_whole: bool = False) -> list[Order]:
        numbers = json.dumps([order_number(order) for order in orders])
        return self._select("orders.id IN (SELECT value FROM json_each(?))", numbers, is_whole=is_whole)

    def live_recoveries(self, socket: str) -> list[Order]:
        """The continuations and restarts that wait or run."""
        return self._select(f"{_LIVE} AND kind != 'prompt' AND {_OURS}", socket, is_whole=False)

    def last_recoveries(self, worker: str) -> list[Order]:
        """A worker's newest continuations and restarts."""
        newest = "SELECT id FROM orders WHERE worker = ? AND kind != 'prompt' ORDER BY id DESC LIMIT ?"
        return self._select(f"orders.id IN ({newest})", worker_number(worker), RECOVERIES_KEPT)

    def recoveries_since(self, socket: str, since: float, limit: int) -> tuple[list[Order], int]:
        """The newest that the policy has carried out since a time or still plans, and how many there are in all."""
        query = f"""SELECT orders.id FROM orders INDEXED BY orders_of_recovery CROSS JOIN workers ON workers.id = worker
            WHERE attempt > 0 AND orders.state != 'cancelled' AND {_OURS} AND json_valid(orders.details)
            AND ({_LIVE} OR coalesce(json_extract(orders.details, '$.ended_at'), given_at) >= ?)
            ORDER BY orders.id DESC"""
        numbers = [number for (number,) in self._database.rows(query, socket, since)]
        return self.with_ids(map(order_id, numbers[:limit]), is_whole=True), len(numbers)

    def recoveries_on(self, credential: str, since: float) -> list[Order]:
        """The continuations and restarts, of every server, that are live on a credential or have started on it."""
        condition = f"""kind != 'prompt' AND json_valid(orders.details)
            AND json_extract(orders.details, '$.credential') = ?
            AND ({_LIVE} OR json_extract(orders.details, '$.started_at') >= ?)"""
        return self._select(condition, credential, since, is_whole=False)

    def _select(self, condition: str, *values: object, is_whole: bool = True) -> list[Order]:
        """Oldest first."""
        select = _SELECT.format(text="text" if is_whole else f"substr(text, 1, {TEXT_SHOWN})")
        orders = []
        for row in self._database.rows(f"{select} WHERE {condition} ORDER BY +orders.id", *values):
            number, revision, details, worker, name, given_by, turn, text, *plain = row
            with skipping_damage("order"):
                fields = json.loads(details)
                fields.update(zip(_PLAIN_COLUMNS, plain, strict=True))
                fields.update(id=order_id(number), worker=worker_id(worker), name=name, by=given_by, text=text)
                fields["turn"] = turn_id(turn) if turn else None
                orders.append(replace(from_fields(fields, StoredOrder, Order), revision=revision))
        return orders


def _columns(order: Order) -> dict[str, object]:
    """All but the text."""
    fields = to_fields(order, StoredOrder)
    for name in ("id", "worker", "name", "by", "turn", "text", *_PLAIN_COLUMNS):
        fields.pop(name, None)
    columns = {name: getattr(order, name) for name in _PLAIN_COLUMNS}
    columns.update(worker=worker_number(order.worker), given_by=order.by, turn=turn_number(order.turn))
    return {**columns, "details": to_json(fields)}
