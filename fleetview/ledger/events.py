"""Numbered events. Those about a credential belong to no one server, and every server's readers get them."""

import json

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.ids import turn_number
from fleetview.core.model.order import Order
from fleetview.core.model.view import Credential, Event, EventType, Pane
from fleetview.core.model.worker import Worker
from fleetview.ledger.codec import from_fields, skipping_damage, to_fields, to_json
from fleetview.ledger.database import Database
from fleetview.ledger.machines import JUDGED_HERE, MachineTable
from fleetview.ledger.schema import StoredEvent
from fleetview.ledger.texts import Texts, TextWriter, read_texts, turn_from_fields
from fleetview.ledger.turn_versions import Versions

EVERY_SERVER = ""

_AFTER = """SELECT seq, at, type, events.turn, turn_version, turn_versions.packed, events.details
    FROM events LEFT JOIN turn_versions ON turn_versions.id = turn_version
    WHERE seq IN (
        SELECT seq FROM (SELECT seq FROM events WHERE socket = ?1 AND seq > ?2 AND {ours} ORDER BY seq {order} LIMIT ?3)
        UNION ALL
        SELECT seq FROM (SELECT seq FROM events WHERE socket = '' AND seq > ?2 ORDER BY seq {order} LIMIT ?3)
    )
    ORDER BY seq {order} LIMIT ?3"""
# A container may have a tmux server of its own at the same path, whose events are not this server's. But all that was
# there before this machine came is history, as when a container is started again or a home folder is moved.
_ARRIVED_AFTER = "SELECT coalesce(max(arrived_after), 1e18) FROM machines WHERE can_judge(name, boot, namespace)"
_OURS = f"(machine IS NULL OR {JUDGED_HERE} OR seq <= ({_ARRIVED_AFTER}))"
_FIRST_AFTER = _AFTER.format(ours=_OURS, order="ASC")
_NEWEST_AFTER = _AFTER.format(ours=_OURS, order="DESC")


class EventTable:
    """An event keeps its pane or turn as that was at the time. One with a turn shares its texts, and is packed."""

    def __init__(self, database: Database, machines: MachineTable) -> None:
        self._database = database
        self._machines = machines

    def add(self, socket: str, event: Event) -> None:
        """The event's own `seq` is ignored."""
        fields = to_fields(event, StoredEvent)
        turn = event.pane.turn if event.pane else event.turn
        number = None
        version = None
        if event.pane:
            fields["pane"].pop("evidence", None)
            fields["pane"].pop("recent", None)
        details: str | bytes
        if turn:
            number = turn_number(turn.id) or 0
            texts = TextWriter(self._database, number)
            versions = Versions(self._database, [number])
            version = versions.add(number, to_json(texts.turn_fields(turn.as_shown())))
            if event.pane and event.pane.reason:
                fields["pane"]["reason"] = texts.number_of(event.pane.reason)
            details = versions.pack(number, to_json(fields))
        else:
            details = to_json(fields)
        self._database.insert(
            "events",
            machine=self._machines.own_id(),
            socket=socket,
            at=event.at,
            type=event.type,
            turn=number,
            turn_version=version,
            details=details,
        )

    @property
    def last_seq(self) -> int:
        return int(self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0)

    def last_seq_before(self, at: float) -> int:
        return int(self._database.value("SELECT seq FROM events WHERE at < ? ORDER BY seq DESC LIMIT 1", at) or 0)

    def last_pruned(self, socket: str) -> int:
        """The newest event that this server's readers can no longer get, or 0."""
        query = "SELECT max(value) FROM properties WHERE key IN (?, ?)"
        return int(self._database.value(query, pruned_key(socket), pruned_key(EVERY_SERVER)) or 0)

    def after(self, socket: str, seq: int, limit: int = 1000, newest: bool = False) -> tuple[list[Event], int]:
        """The first events after `seq`, or the newest ones, oldest first. Also gives the number to go on after."""
        rows = sorted(self._database.packed_rows(_NEWEST_AFTER if newest else _FIRST_AFTER, socket, seq, limit))
        if not rows:
            return [], seq
        turns = {row[3] for row in rows}
        texts = read_texts(self._database, turns)
        versions = Versions(self._database, turns)
        events = []
        for number, at, kind, turn, version, packed_turn, stored in rows:
            with skipping_damage("event"):
                turn_details = versions.version(turn, version, packed_turn) if version else None
                details = versions.unpack(turn, stored) if version else stored
                events.append(_event(Event(number, at, EventType(kind)), details, turn_details, texts[turn]))
        return events, rows[-1][0]


def pruned_key(socket: str) -> str:
    return f"pruned:{socket}"


class _Details(Struct, frozen=True):
    """The fields of an event that have no column."""

    pane: Pane | None = None
    credential: Credential | None = None
    by: str | None = None
    reason: str | None = None
    historic: bool = False
    order: Order | None = None
    worker: Worker | None = None


def _event(bare: Event, details: str, turn_details: str | None, texts: Texts) -> Event:
    fields = json.loads(details)
    turn = turn_from_fields(json.loads(turn_details), texts) if turn_details else None
    if turn and fields.get("pane", {}).get("reason"):
        fields["pane"]["reason"] = texts[fields["pane"]["reason"]]

    stored = from_fields(fields, StoredEvent, _Details)
    event = replace(bare, credential=stored.credential, by=stored.by, reason=stored.reason, historic=stored.historic)
    event = replace(event, order=stored.order, worker=stored.worker)
    if stored.pane:
        return replace(event, pane=replace(stored.pane, turn=turn))
    return replace(event, turn=turn)
