"""From the ledger to a view. Only what has changed is read again, and what has not stays the same object."""

from collections import deque
from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.credentials.health import describe
from fleetview.core.credentials.names import Credentials
from fleetview.core.model.changes import Overlap
from fleetview.core.model.view import Credential, Event, FleetView, Pane
from fleetview.core.status.stored_pane import with_credential
from fleetview.engine.context import Context
from fleetview.engine.credentials.reading import read_credentials
from fleetview.engine.ledgers import Ledgers
from fleetview.engine.read.event_reader import EventReader
from fleetview.engine.read.orders import OrderReader
from fleetview.ledger.leases import FRESH, Duty, Lease
from fleetview.ledger.ledger import Ledger

_EVENTS_SHOWN = 200
_LATE = 1.5 * FRESH
_HEALTH_UNKNOWN = "the ledger cannot be read, so it may be quarantined"


class ViewBuilder:
    """A console's view leaves out the console's own pane, and has the latest events."""

    def __init__(self, context: Context, ledgers: Ledgers, is_console: bool) -> None:
        self._context = context
        self._ledgers = ledgers
        self._own_pane = context.server.own_pane if is_console else None
        self._event_reader = EventReader(context, ledgers, after=0) if is_console else None
        self._events: deque[Event] = deque(maxlen=_EVENTS_SHOWN)
        self._ledger: Ledger | None = None
        self._write_count = (0, 0)
        self._revisions: dict[int, object] = {}
        self._stored_panes: dict[int, Pane] = {}
        self._lease = Lease()
        self._orders: OrderReader | None = None
        self.runs: dict[str, int] = {}  # by the pane's id
        self.view = FleetView(0.0, context.server.name, socket=context.socket)

    def has_news(self) -> bool:
        ledger = self._ledgers.current
        return ledger is not self._ledger or ledger.database.write_count != self._write_count

    def update(self, is_watching: bool) -> None:
        if self.has_news():
            self._read(self._ledgers.current)
            self._read_events()

        lease = self._lease
        clock = self._context.clock
        is_late = lease.passed is None or clock.monotonic() - lease.passed > _LATE
        late = "the process that watches this server is late" if is_late and not is_watching else None
        self.view = replace(
            self.view,
            at=lease.passed_at or clock.now(),
            watcher=lease.process.pid if lease.process and not is_watching else None,
            no_server=lease.no_server,
            stale=lease.trouble or late,
            ledger_trouble=self._ledgers.trouble,
        )

    def _read(self, ledger: Ledger) -> None:
        if ledger is not self._ledger or self._orders is None:
            self._revisions = {}
            self._orders = OrderReader(ledger, self._context.socket)
        orders = self._orders
        with ledger.transaction(writes=False):
            write_count = ledger.database.write_count
            self._lease = ledger.leases.get(self._context.socket)
            credentials = read_credentials(ledger, self._context.settings)
            self._read_panes(ledger)
            orders.read(list(self._stored_panes.values()))
        self._ledger = ledger
        self._write_count = write_count

        now = self._context.clock.now()
        has_carrier = self._lease.duty >= Duty.ORDERS and not self._lease.is_free()
        before = {pane.id: pane for pane in self.view.panes}
        overlaps = _overlaps(self._stored_panes.values())
        panes = []
        self.runs = {}
        for run, stored in self._stored_panes.items():
            if stored.id == self._own_pane:
                continue
            pane = orders.with_orders(with_credential(stored, credentials, now), has_carrier, now)
            if pane.id in overlaps:
                pane = replace(pane, overlaps=overlaps[pane.id])
            is_unchanged_copy = pane is not stored and pane == before.get(pane.id)
            panes.append(before[pane.id] if is_unchanged_copy else pane)
            self.runs[pane.id] = run
        self.view = replace(
            self.view,
            panes=tuple(panes),
            credentials=self._describe(credentials, panes, now),
            orders=orders.orders,
            lost=orders.lost(has_carrier, now),
            has_carrier=has_carrier,
            has_daemon=has_carrier and self._lease.duty >= Duty.DAEMON,
        )

    def _read_panes(self, ledger: Ledger) -> None:
        revisions: dict[int, object] = dict(ledger.runs.revisions(self._context.socket))
        changed = [run for run, revision in revisions.items() if revision != self._revisions.get(run)]
        for run in changed:
            self._stored_panes.pop(run, None)
        known = self._stored_panes | ledger.runs.panes(changed) if changed else self._stored_panes
        self._stored_panes = {run: known[run] for run in revisions if run in known}
        self._revisions = revisions

    def _describe(self, credentials: Credentials, panes: list[Pane], now: float) -> tuple[Credential, ...]:
        before = {credential.name: credential for credential in self.view.credentials}
        knows_history = self._ledgers.knows_history
        described = []
        for state in credentials.by_name.values():
            credential = describe(state, panes, now)
            if not knows_history:
                credential = replace(credential, suspect=credential.suspect or _HEALTH_UNKNOWN)
            described.append(before[state.name] if credential == before.get(state.name) else credential)
        return tuple(described)

    def _read_events(self) -> None:
        news = self._event_reader.read(_EVENTS_SHOWN, newest=True) if self._event_reader else []
        if news:
            self._events.extend(news)
            self.view = replace(self.view, events=tuple(self._events))


def _overlaps(panes: Iterable[Pane]) -> dict[str, tuple[Overlap, ...]]:
    writing = [pane for pane in panes if pane.writing]
    if len(writing) < 2:
        return {}
    from fleetview.core.changes.overlaps import overlaps_among
    from fleetview.host.git.checkout import checkout_of

    return overlaps_among(writing, lambda path: checkout_of(path.rpartition("/")[0]) is not None)
