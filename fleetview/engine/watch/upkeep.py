"""What becomes of workers that no run speaks for any more. Use it inside a transaction."""

from msgspec.structs import replace

from fleetview.core.model.worker import WorkerState
from fleetview.core.workers.sightings import SHUTDOWN, taken_by_shutdown
from fleetview.engine.order_writer import OrderWriter
from fleetview.host.machine import this_machine
from fleetview.host.tickets import withdraw_ticket
from fleetview.ledger.ledger import Ledger
from fleetview.settings.paths import ticket_path

_LONGEST_SHUTDOWN = 60.0  # a machine that runs on for so long after its tmux server has gone is not shutting down
_LONGEST_ARRIVAL = 180.0


def note_shutdown(ledger: Ledger, socket: str, server: str, last_pass_at: float, now: float) -> None:
    """For the first pass that finds this server, or with an empty identity none."""
    writer = OrderWriter(ledger, socket, now)
    ended = ledger.workers.ended_since(socket, last_pass_at - SHUTDOWN)
    of_gone_server = {worker.id: worker for worker in ended if worker.place.server not in ("", server)}
    for worker in taken_by_shutdown(list(of_gone_server.values()), last_pass_at):
        writer.save_worker(of_gone_server[worker.id], worker)
    _forget_earlier_servers(ledger, socket)


def _forget_earlier_servers(ledger: Ledger, socket: str) -> None:
    """Otherwise `restore` would bring back the agents of every server that nobody restored."""
    lost = [worker for worker in ledger.workers.in_state(socket, WorkerState.LOST) if worker.went_with_server]
    if not lost:
        return
    last_server = max(lost, key=lambda worker: worker.ended_at or 0).place.server
    being_restored = {order.worker for order in ledger.orders.live_recoveries(socket) if order.is_restore}
    for worker in lost:
        if worker.place.server != last_server and worker.id not in being_restored:
            ledger.workers.save(replace(worker, went_with_server=False, last_alive_at=None))


def note_left_dead(ledger: Ledger, socket: str, now: float) -> None:
    """A server that someone has killed stays dead, also through a later reboot."""
    boot = this_machine().boot
    for worker in ledger.workers.in_state(socket, WorkerState.LOST):
        has_outlasted = worker.boot == boot and now - (worker.ended_at or now) > _LONGEST_SHUTDOWN
        if worker.went_with_server and has_outlasted and not worker.was_left_dead:
            ledger.workers.save(replace(worker, was_left_dead=True))


def give_up_arrivals(ledger: Ledger, socket: str, now: float) -> None:
    """Whoever started these agents was killed before they came up, and they never did."""
    writer = OrderWriter(ledger, socket, now)
    for worker in ledger.workers.arriving(socket):
        if worker.arrival and not worker.is_restarting and now - worker.arrival.at > _LONGEST_ARRIVAL:
            withdraw_ticket(ticket_path(worker.id))
            after = replace(worker, arrival=None)
            if worker.run is None:
                after = replace(after, state=WorkerState.CLOSED, ended_at=now)
            writer.save_worker(worker, after)


def cancel_orders_of_closed(ledger: Ledger, socket: str, now: float) -> None:
    """Not at once, because it may yet turn out that a shutdown has ended their agents."""
    writer = OrderWriter(ledger, socket, now)
    for worker_id in ledger.orders.closed_workers_with_orders(socket, ended_before=now - SHUTDOWN):
        if writer.worker(worker_id).is_restarting:
            continue
        why = "its agent has exited, and its worker is closed"
        # Nobody ordered this, so it notifies.
        for order in ledger.orders.live_of_worker(worker_id)[:1]:
            writer.note_obstacle(replace(order, needs_operator=False), why, needs_operator=True)
        writer.cancel_all(worker_id, why)
