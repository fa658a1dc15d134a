"""`run --continue`: a conversation goes on in a process that no order has started."""

import os

from fleetview.core.model.launch import Arrival
from fleetview.core.model.turn import Turn
from fleetview.core.model.worker import WorkerState
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.host.processes import Process


def hand_over(monitor: Monitor, stopped: Turn) -> None:
    """This process is about to become the agent. The watcher will know it for the one that takes that work up."""
    ledger = monitor.ledgers.writer()
    own_process = Process.find(os.getpid())
    with ledger.transaction():
        writer = OrderWriter(ledger, monitor.context.socket, monitor.context.clock.now())
        worker = ledger.workers.get(stopped.worker)
        if worker is None or own_process is None or worker.is_closed_by_order or worker.is_restarting:
            return
        if worker.is_paneless:
            return
        writer.dismiss(worker.id, "its conversation was carried over")
        arrival = Arrival(writer.now, process=own_process.id, continues=stopped.id)
        state = WorkerState.LOST if worker.state is WorkerState.CLOSED else worker.state
        writer.change_worker(worker.id, arrival=arrival, state=state)
