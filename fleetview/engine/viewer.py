"""From the ledger to a view. Only what has changed is read again, and what has not stays the same object."""

import time
from collections import deque
from dataclasses import replace

from fleetview.core.credentials.health import Standing, covers
from fleetview.core.model.enums import State
from fleetview.core.model.view import Credential, Event, FleetView, Pane
from fleetview.engine.bank import describe, known_standings
from fleetview.engine.kit import Kit
from fleetview.engine.shift import FRESH, Shift
from fleetview.ledger.leases import Lease
from fleetview.ledger.ledger import Ledger

_EVENTS = 200


class Viewer:
    def __init__(self, kit: Kit, hidden_pane: str | None = None, with_events: bool = True) -> None:
        self._kit, self._socket, self._hidden, self._with_events = kit, kit.server.socket, hidden_pane, with_events
        self._ledger: Ledger | None = None
        self._writes = (0, 0)
        self._rows: dict[int, tuple[int, Pane]] = {}
        self._events: deque[Event] = deque(maxlen=_EVENTS)
        self._lease = Lease()
        self.seats: dict[str, int] = {}  # each pane's row in the ledger
        self.view = FleetView(0.0, kit.server.name)

    def has_news(self, shift: Shift) -> bool:
        database = shift.ledger.database
        return shift.ledger is not self._ledger or (database.foreign_writes, database.own_writes) != self._writes

    def refresh(self, shift: Shift) -> FleetView:
        ledger = shift.ledger
        if self.has_news(shift):
            if ledger is not self._ledger:
                self._rows = {}
            with ledger.transaction(writes=False):
                self._ledger, self._writes = ledger, (ledger.database.foreign_writes, ledger.database.own_writes)
                self._read(ledger)
        lease = self._lease
        is_late = lease.passed is None or time.monotonic() - lease.passed > 1.5 * FRESH
        late = "the process that watches this server is late" if is_late and shift.watcher is None else None
        self.view = replace(
            self.view,
            at=lease.passed_at or time.time(),
            watcher=lease.process.pid if lease.process and shift.watcher is None else None,
            no_server=lease.no_server,
            stale=lease.trouble or late,
            ledger_trouble=shift.trouble,
        )
        return self.view

    def _read(self, ledger: Ledger) -> None:
        now, before = time.time(), self.view
        self._lease = ledger.leases.get(self._socket)
        standings = known_standings(ledger, self._kit.settings)
        rows = {}
        for seat, revision in sorted(ledger.seats.revisions(self._socket).items()):
            known = self._rows.get(seat)
            pane = known[1] if known and known[0] == revision else ledger.seats.pane(seat)
            if pane and pane.id != self._hidden:
                rows[seat] = (revision, _with_incident(pane, standings.get(pane.credential or ""), now))
        self._rows, self.seats = rows, {pane.id: seat for seat, (_, pane) in rows.items()}
        panes = tuple(pane for _, pane in rows.values())
        credentials = _unless_same(before.credentials, [describe(one, panes, now) for one in standings.values()])
        self.view = replace(before, panes=panes, credentials=credentials, events=self._latest_events(ledger))

    def _latest_events(self, ledger: Ledger) -> tuple[Event, ...]:
        seen = self._events[-1].seq if self._events else 0
        news = ledger.events.after(self._socket, seen, _EVENTS, newest=True) if self._with_events else []
        self._events.extend(news)
        return tuple(self._events) if news else self.view.events


def _with_incident(pane: Pane, standing: Standing | None, now: float) -> Pane:
    benched = standing.in_force(now) if standing and pane.state is State.EXHAUSTED else ()
    is_stopped = any(pane.model is None or covers(one.model, pane.model) for one in benched)
    incident = pane.credential if is_stopped else None
    return pane if pane.incident == incident else replace(pane, incident=incident)


def _unless_same(before: tuple[Credential, ...], now: list[Credential]) -> tuple[Credential, ...]:
    known = {credential.name: credential for credential in before}
    return tuple(known[one.name] if known.get(one.name) == one else one for one in now)
