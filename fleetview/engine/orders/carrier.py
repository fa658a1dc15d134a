"""Carrying out the orders in the ledger, a little after each pass.

A console, a `watch` or the daemon carries out all of its server's orders while it holds the lease. A command carries
out those that it has given, whoever watches. Two never work on one order: each names its carrier, and no write to an
order overwrites one that it has not seen. An order whose carrier has died is taken over at the stage that it had
reached.
"""

import logging
import os
import secrets
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fleetview.core.credentials.names import Credentials
from fleetview.core.model.errors import FleetviewError, LedgerError, NoNewsError
from fleetview.core.model.order import RECOVERY, Carrier, Order, OrderKind, OrderState, is_restoring_restart
from fleetview.core.model.view import FleetView, Pane
from fleetview.core.orders.queue import next_orders, orders_by_worker
from fleetview.core.text.format import one_line
from fleetview.engine.credentials.placement import known_credentials
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.job import Job
from fleetview.engine.orders.obstacles import NotYetError, require_due, require_free
from fleetview.host.clock import Deadline
from fleetview.host.liveness import is_alive
from fleetview.host.processes import Process
from fleetview.ledger.orders import StaleOrderError

if TYPE_CHECKING:
    from fleetview.engine.recovery.first_tries import FirstTries

FAILURES_IN_A_ROW = 3
"""After so many, a restore stops: what is wrong with them is most likely wrong with the rest."""

_TICK = 0.2
_BUDGET = 0.4  # seconds of one tick in which orders are started, so that the verdicts stay fresh
_LOOK_AGAIN = 1.0  # after an obstacle that only the screen or the ledger could show
_CARRIER_LATE = 120.0  # no stage takes so long


class OrderCarrier:
    """`Monitor` calls `work` after each of its steps."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._clock = monitor.context.clock
        own_process = Process.find(os.getpid())
        self.identity = Carrier(secrets.token_hex(8), own_process.id if own_process else None)
        self.own_workers: set[str] = set()  # whose orders it carries out even while another process watches
        self._jobs: dict[str, Job] = {}
        self._paused: dict[str, Deadline] = {}
        self._next_tick = self._clock.deadline(0)
        self._is_busy = False
        self._is_leaving = False
        self._failed_restores = 0
        self._restoring: set[str] = set()  # the ids of the restores that run
        self._credentials = Credentials({}, {})
        self._first_tries: FirstTries | None = None

    @property
    def due_in(self) -> float:
        return max(self._next_tick.seconds_left, 0) if self._is_busy or self.own_workers else float("inf")

    def work(self) -> None:
        monitor = self._monitor
        if not self._next_tick.has_passed:
            return
        self._is_busy = False
        is_on_duty = monitor.leadership.carries_out_orders or self.own_workers or self._jobs
        try:
            if is_on_duty and not monitor.ledgers.fallback and monitor.ledgers.current.orders.are_any_live():
                self._work_on(monitor.read_view())
            else:
                self._jobs.clear()
            if self._first_tries and not monitor.ledgers.fallback:
                self._first_tries.follow(monitor.ledgers.current, monitor.view.orders)
        except (LedgerError, NoNewsError) as error:
            logging.getLogger(__name__).warning("orders are not being carried out: %s", error)
            self._jobs.clear()  # what they remember may be ahead of the ledger
        self._next_tick = self._clock.deadline(_TICK if self._is_busy or self.own_workers or monitor.view.orders else 0)

    def require_turn_among_hosts(self, order: Order) -> None:
        """Only with a database, and for an account that has an id."""
        context = self._monitor.context
        address = context.settings.shared.database
        credential = self._credentials.get(order.credential)
        if address is None or credential is None or credential.account is None:
            return
        from fleetview.engine.recovery.first_tries import FirstTries  # most watchers have no database

        self._first_tries = self._first_tries or FirstTries(context, address, self.identity.token)
        self._first_tries.require_turn(order, credential.account)

    def finish_restarts(self) -> None:
        """For a command that is about to return. An agent that it has ended must not be left without a successor."""
        self._is_leaving = True
        deadline = self._clock.deadline(_CARRIER_LATE)
        try:
            while self._has_running_restart() and self._monitor.advance(deadline):
                pass
        finally:
            self._is_leaving = False

    def _has_running_restart(self) -> bool:
        return any(_is_restart(job.order) and job.order.state is OrderState.RUNNING for job in self._jobs.values())

    def let_go(self) -> None:
        """For a process that lives on and will not call `work` for a while. Another may then take its orders over."""
        if not self._jobs and not self.own_workers:
            return
        self._jobs.clear()
        self.own_workers.clear()
        context = self._monitor.context
        with suppress(LedgerError):
            ledger = self._monitor.ledgers.writer()
            with ledger.transaction():
                writer = OrderWriter(ledger, context.socket, self._clock.now())
                for order in ledger.orders.with_ids(ledger.orders.live_revisions(context.socket)):
                    if order.carrier != self.identity:
                        continue
                    if order.state is OrderState.WAITING:
                        writer.end(order, OrderState.CANCELLED, "the command that gave it has ended")
                    else:
                        ledger.orders.save(replace(order, carrier=None))

    def _work_on(self, view: FleetView) -> None:
        if view.stale:
            return
        by_worker = orders_by_worker(view.orders)
        live = {order.id for order in view.orders if order.state is OrderState.RUNNING}
        self._jobs = {key: job for key, job in self._jobs.items() if key in live}
        self._paused = {key: until for key, until in self._paused.items() if not until.has_passed}
        # A dead pane may stay behind a worker that has come back elsewhere.
        panes = {pane.worker: pane for pane in sorted(view.panes, key=lambda pane: self._monitor.runs[pane.id])}
        self._credentials = known_credentials(self._monitor)
        self._restoring = {order.id for order in view.orders if order.id in live and is_restoring_restart(order)}
        budget = self._clock.deadline(_BUDGET)
        for worker in sorted(by_worker, key=lambda worker: _precedence(by_worker[worker], panes.get(worker))):
            for order in next_orders(by_worker[worker]):
                if order.id in self._paused or not self._is_to_carry(order):
                    continue
                if order.state is OrderState.WAITING and budget.has_passed:
                    self._is_busy = True
                elif self._advance(order, panes.get(worker)):
                    self._is_busy = True
                    break

    def _is_to_carry(self, order: Order) -> bool:
        carrier = order.carrier
        if carrier == self.identity:
            return True
        is_on_duty = self._monitor.leadership.carries_out_orders or order.worker in self.own_workers
        if self._is_leaving or not is_on_duty:
            return False
        if carrier is None or carrier.process is None:
            return True
        is_late = self._clock.now() - (order.stage_at or order.given_at) > _CARRIER_LATE
        return is_late or not is_alive(carrier.process)

    def _advance(self, order: Order, pane: Pane | None) -> bool:
        """Whether it has its worker's attention, so that no other order is to be tried there."""
        job = None
        try:
            if order.state is OrderState.WAITING:
                self._require_ready(order, pane)
            job = self._job_for(order)
            if order.state is OrderState.WAITING:
                if is_restoring_restart(order):
                    self._restoring.add(order.id)
                job.start(pane)
            else:
                job.go_on(pane)
        except NotYetError as obstacle:
            return self._put_off(job.order if job else order, job, obstacle)
        except StaleOrderError:
            self._jobs.pop(order.id, None)
            return True
        except (LedgerError, NoNewsError):
            raise
        except Exception as error:
            self._fail(order, job, error)
        self._note_end(self._jobs.get(order.id))
        return True

    def _require_ready(self, order: Order, pane: Pane | None) -> None:
        """What the view alone shows, which is all that most orders cost in a tick."""
        now = self._clock.now()
        require_due(order, pane, self._credentials, now)
        if not _is_restart(order):
            require_free(pane, self._credentials, now)
        elif order.is_restore and self._restoring:
            raise NotYetError

    def _job_for(self, order: Order) -> Job:
        job = self._jobs.get(order.id)
        if job and job.order.revision >= order.revision:
            return job
        if order.state is OrderState.RUNNING and order.carrier != self.identity:
            order = self._monitor.ledgers.writer().orders.save(replace(order, carrier=self.identity))
        self._jobs[order.id] = _kind_of_job(order)(self._monitor, order, self.identity)
        return self._jobs[order.id]

    def _put_off(self, order: Order, job: Job | None, obstacle: NotYetError) -> bool:
        if job:
            self._paused[order.id] = self._clock.deadline(_LOOK_AGAIN)
        waits_for = one_line(obstacle.waits_for, 300)
        if (waits_for, obstacle.needs_operator) != (order.waits_for, order.needs_operator):
            ledger = self._monitor.ledgers.writer()
            with suppress(StaleOrderError), ledger.transaction():
                writer = OrderWriter(ledger, self._monitor.context.socket, self._clock.now())
                order = writer.note_obstacle(order, waits_for, obstacle.needs_operator)
            if job:
                job.order = order
        return order.state is OrderState.RUNNING

    def _fail(self, order: Order, job: Job | None, error: Exception) -> None:
        """One bad order never stops the rest."""
        words = str(error)
        if not isinstance(error, FleetviewError):
            logging.getLogger(__name__).exception("order %s", order.id)
            words = f"fleetview failed on it ({type(error).__name__}); the log has more"
        self._paused[order.id] = self._clock.deadline(_LOOK_AGAIN if job else _CARRIER_LATE)
        if job:
            with suppress(FleetviewError):  # it is still live, and is looked at again
                job.fail(one_line(self._monitor.context.intake.text(words), 600))

    def _note_end(self, job: Job | None) -> None:
        if job is None or job.order.is_live:
            return
        order = self._jobs.pop(job.order.id).order
        self._restoring.discard(order.id)
        if not (is_restoring_restart(order) and order.by == RECOVERY):
            return
        self._failed_restores = self._failed_restores + 1 if order.state is OrderState.FAILED else 0
        if self._failed_restores >= FAILURES_IN_A_ROW:
            self._failed_restores = 0
            with job.writing() as writer:
                for other in job.ledger.orders.live_recoveries(job.context.socket):
                    if is_restoring_restart(other) and other.by == RECOVERY:
                        writer.dismiss(other.worker, f"{FAILURES_IN_A_ROW} restores in a row have failed")


def _precedence(orders: list[Order], pane: Pane | None) -> tuple[bool, bool, float]:
    """A tick may have no time for all. Then long queues must not hold up a recovery, or the workers after them."""
    has_running = any(order.state is OrderState.RUNNING for order in orders)
    has_only_prompts = all(order.is_prompt for order in orders)
    return not has_running, has_only_prompts, pane.since if pane and has_only_prompts else 0.0


def _is_restart(order: Order) -> bool:
    return order.kind is OrderKind.RESTART


def _kind_of_job(order: Order) -> type[Job]:
    """Each is imported when it is first needed. Most watchers never restart anything, and libtmux is large."""
    if _is_restart(order):
        from fleetview.engine.workers.restart_order import RestartOrder

        return RestartOrder

    from fleetview.engine.orders.typed_order import TypedOrder

    return TypedOrder
