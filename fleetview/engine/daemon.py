"""The daemon: a watcher with no console, which carries out orders and runs the policy until it is stopped."""

from typing import NoReturn

from fleetview.core.model.errors import FleetviewError
from fleetview.engine.monitor import Monitor
from fleetview.engine.read.notify import Notifier
from fleetview.host.locks import held_lock
from fleetview.host.machine import this_machine
from fleetview.ledger.leases import Duty
from fleetview.settings.paths import lock_path

_LONGEST_SLEEP = 1.0


def serve(monitor: Monitor) -> NoReturn:
    """A lock keeps a second daemon out, because a lease would not while the first one is late."""
    context = monitor.context
    context.require_actions()
    machine = this_machine()
    with held_lock(lock_path(f"daemon {machine.name} {machine.namespace} {context.socket}")) as is_alone:
        if not is_alone:
            raise FleetviewError(f"a daemon is running already for the tmux server {context.socket}")
        monitor.leadership.watches_on = True
        monitor.take_on_orders(Duty.DAEMON)
        notifier = Notifier(monitor)
        notifier.run_command(monitor.view)
        switches = ", ".join(context.settings.recovery.switches)
        context.warn(f"watching {context.socket}; recovery: {switches or 'off'}")
        _watch(monitor, notifier)


def _watch(monitor: Monitor, notifier: Notifier) -> NoReturn:
    context = monitor.context
    trouble = None
    while True:
        if monitor.ledgers.trouble != trouble:
            trouble = monitor.ledgers.trouble
            context.warn(f"{trouble}; no order is being carried out" if trouble else "the ledger works again")
        monitor.advance(context.clock.deadline(_LONGEST_SLEEP))
        if context.settings.notifications.command:
            notifier.run_command(monitor.read_view())
