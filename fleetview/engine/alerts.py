"""Notifications: held back until a burst is over, then claimed in the ledger, so that only one process sends each."""

import json
import logging
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.model.view import Alert, Event, FleetView
from fleetview.core.status.alerts import alerts_for, kind_of, worth_telling
from fleetview.engine.desk import Desk
from fleetview.engine.exporting import export_event
from fleetview.settings.schema import Notifications


class _Channel:
    """A terminal and the user's command are told separately, because a `watch` has no terminal to ring."""

    def __init__(self, desk: Desk, name: str) -> None:
        self._desk, self._name, self._settings = desk, name, desk.kit.settings.notifications
        self._seen: int | None = None
        self._held: list[Event] = []
        self._held_since = 0.0

    def due(self, view: FleetView) -> list[Event]:
        self._collect()
        if not self._held or time.monotonic() - self._held_since < self._settings.debounce:
            return []
        held, self._held = self._held, []
        return worth_telling(self._claim(held), view)

    def _collect(self) -> None:
        events = self._desk.shift.ledger.events
        with suppress(LedgerError):
            if self._seen is None:
                self._seen = events.last_seq
            for event in events.after(self._desk.socket, self._seen):
                self._seen = event.seq
                if kind_of(event) in self._settings.on:
                    self._held_since = self._held_since if self._held else time.monotonic()
                    self._held.append(event)

    def _claim(self, events: list[Event]) -> list[Event]:
        """Without a ledger to agree in, twice is better than never."""
        keys = {event.seq: f"told:{self._name}:{'' if event.credential else self._desk.socket}" for event in events}
        try:
            with (ledger := self._desk.pen()).transaction():
                ours = [event for event in events if event.seq > (ledger.recall(keys[event.seq]) or 0)]
                for event in ours:
                    ledger.note(keys[event.seq], event.seq)
        except (LedgerError, UsageError):
            return events
        return ours


class Alerts:
    def __init__(self, desk: Desk) -> None:
        self._settings, self._read_only = desk.kit.settings.notifications, desk.read_only
        self._terminal, self._command = _Channel(desk, "terminal"), _Channel(desk, "command")

    def for_terminal(self, view: FleetView) -> list[Alert]:
        return alerts_for(self._terminal.due(view))

    def run_command(self, view: FleetView) -> None:
        if self._settings.command and not self._read_only and (events := self._command.due(view)):
            threading.Thread(target=_tell_command, args=(self._settings, events), daemon=True).start()


def _tell_command(settings: Notifications, events: Sequence[Event]) -> None:
    for event in events:
        line, quiet = json.dumps(export_event(event)).encode() + b"\n", subprocess.DEVNULL
        try:
            subprocess.run(
                settings.command, input=line, stdout=quiet, stderr=quiet, timeout=settings.timeout, check=True
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            # The error's own text would repeat the arguments, and those may hold a token.
            logging.getLogger(__name__).warning("%s failed: %s", settings.command[0], type(error).__name__)
