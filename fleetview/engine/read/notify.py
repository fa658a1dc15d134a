"""Notifications: held back until a burst is over, then claimed in the ledger, so that only one process sends each."""

import json
import logging
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress

from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.model.order import OrderState
from fleetview.core.model.view import Alert, Event, FleetView
from fleetview.core.status.alerts import alert_kind, alerts_for, worth_notifying
from fleetview.engine.monitor import Monitor
from fleetview.engine.read.event_reader import EventReader
from fleetview.ledger.events import EVERY_SERVER
from fleetview.public.serialize import export_event
from fleetview.settings.schema import Notifications


class Notifier:
    """A terminal and the user's command are told separately, because a `watch` has no terminal to ring."""

    def __init__(self, monitor: Monitor) -> None:
        self._context = monitor.context
        self._terminal = _Channel(monitor, "terminal")
        self._command = _Channel(monitor, "command")

    def for_terminal(self, view: FleetView) -> list[Alert]:
        return alerts_for(self._terminal.due(view))

    def run_command(self, view: FleetView) -> None:
        settings = self._context.settings.notifications
        if not settings.command or self._context.read_only:
            return
        events = self._command.due(view)
        if events:
            threading.Thread(target=_run_for_each, args=(settings, events), daemon=True).start()


class _Channel:
    def __init__(self, monitor: Monitor, name: str) -> None:
        self._monitor = monitor
        self._name = name
        self._settings = monitor.context.settings.notifications
        self._reader = EventReader(monitor.context, monitor.ledgers, after=None)
        self._held: list[Event] = []
        self._burst_over = monitor.context.clock.deadline(0)

    def due(self, view: FleetView) -> list[Event]:
        self._collect()
        if not self._held or not self._burst_over.has_passed:
            return []
        held = self._held
        self._held = []
        return worth_notifying(self._claim(held), view, self._attended_turns(held))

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
                if alert_kind(event) not in self._settings.on:
                    continue
                if not self._held:
                    self._burst_over = self._monitor.context.clock.deadline(self._settings.debounce)
                self._held.append(event)

    def _claim(self, events: list[Event]) -> list[Event]:
        """Those that no other process has sent. Without a ledger to agree in, twice is better than never."""
        unsent = []
        try:
            ledger = self._monitor.ledgers.writer()
            with ledger.transaction():
                for event in events:
                    socket = EVERY_SERVER if event.credential else self._monitor.context.socket
                    key = f"told:{self._name}:{socket}"
                    if event.seq > (ledger.get_property(key) or 0):
                        ledger.set_property(key, event.seq)
                        unsent.append(event)
        except (LedgerError, UsageError):
            return events
        return unsent


def _run_for_each(settings: Notifications, events: Sequence[Event]) -> None:
    for event in events:
        line = json.dumps(export_event(event)) + "\n"
        try:
            subprocess.run(
                settings.command,
                input=line.encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=settings.timeout,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            # The error's own text would repeat the arguments, and those may hold a token.
            logging.getLogger(__name__).warning("%s failed: %s", settings.command[0], type(error).__name__)
