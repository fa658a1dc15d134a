"""Notifications: held back until a burst is over, then claimed in the ledger, so that only one process sends each."""

from contextlib import suppress

from fleetview.core.credentials.headroom import is_running_out
from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.model.following import Audience
from fleetview.core.model.order import OrderState
from fleetview.core.model.view import Event, EventType
from fleetview.core.status.alerts import alert_kind, worth_notifying
from fleetview.engine.monitor import Monitor
from fleetview.engine.read.event_reader import EventReader
from fleetview.engine.usage.turns import events_with_usage
from fleetview.ledger.events import EVERY_SERVER

_LOOK_BACK = 20  # events about credentials


class Notifier:
    """Finds the events of one server that one audience is to be told of."""

    def __init__(self, monitor: Monitor, audience: Audience) -> None:
        self._monitor = monitor
        self._audience = audience
        self._reader = EventReader(monitor.context, monitor.ledgers, after=None)
        self._held = self._standing_warnings() if "headroom" in audience.kinds else []
        self._burst_over = monitor.context.clock.deadline(0)

    def due(self) -> list[Event]:
        self._collect()
        if not self._held or not self._burst_over.has_passed:
            return []
        held = self._held
        self._held = []
        view = self._monitor.read_view()
        return events_with_usage(self._monitor, worth_notifying(self._claim(held), view, self._attended_turns(held)))

    def _standing_warnings(self) -> list[Event]:
        """An account is warned of only once, so a warning that came while nobody listened waits while it holds."""
        now = self._monitor.context.clock.now()
        standing = []
        with suppress(LedgerError):
            self._reader.start()
            events, _ = self._monitor.ledgers.current.events.after(EVERY_SERVER, 0, _LOOK_BACK, newest=True)
            for event in events:
                meters = event.credential.meters if event.credential and event.type is EventType.NEARLY_SPENT else ()
                if any(is_running_out(meter, now) for meter in meters):
                    standing.append(event)
        return standing

    def _attended_turns(self, events: list[Event]) -> set[str]:
        """The turns of these events' workers that have, or have had, an order to take their work up."""
        workers = {subject.worker for event in events for subject in (event.turn, event.pane) if subject}
        attended = set()
        with suppress(LedgerError):
            for worker in filter(None, workers):
                for order in self._monitor.ledgers.current.orders.last_recoveries(worker):
                    if order.continues and order.state is not OrderState.CANCELLED:
                        attended.add(order.continues)
        return attended

    def _collect(self) -> None:
        with suppress(LedgerError):
            for event in self._reader.read():
                if alert_kind(event) not in self._audience.kinds:
                    continue
                if not self._held:
                    self._burst_over = self._monitor.context.clock.deadline(self._audience.debounce)
                self._held.append(event)

    def _claim(self, events: list[Event]) -> list[Event]:
        """Those that no other process has sent. Without a ledger to agree in, twice is better than never."""
        unsent = []
        try:
            ledger = self._monitor.ledgers.writer()
            with ledger.transaction():
                for event in events:
                    socket = EVERY_SERVER if event.credential else self._monitor.context.socket
                    key = f"told:{self._audience.name}:{socket}"
                    if event.seq > (ledger.get_property(key) or 0):
                        ledger.set_property(key, event.seq)
                        unsent.append(event)
        except (LedgerError, UsageError):
            return events
        return unsent
