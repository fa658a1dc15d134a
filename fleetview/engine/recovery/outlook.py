"""For `doctor`: which workers recovery would have to leave to the operator, found out before the night."""

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.worker import WorkerState
from fleetview.core.recovery.policy import why_not_restartable
from fleetview.engine.monitor import Monitor
from fleetview.engine.workers.relaunch import plan_relaunch


def why_not_recoverable(monitor: Monitor) -> tuple[str, ...]:
    """Nothing, unless a switch that restarts is on."""
    context = monitor.context
    recovery = context.settings.recovery
    if not (recovery.restart or recovery.failover or recovery.restore):
        return ()
    ledger = monitor.ledgers.current
    found = []
    for worker in ledger.workers.in_state(context.socket, WorkerState.RUNNING):
        try:
            why = why_not_restartable(worker) or "; ".join(plan_relaunch(context, ledger, worker, None, None).gaps)
        except FleetviewError as error:
            why = str(error)
        if why and not worker.is_exempt and not worker.is_headless and not worker.is_paneless:
            found.append(f"{worker.name}: {why}")
    return tuple(found)
