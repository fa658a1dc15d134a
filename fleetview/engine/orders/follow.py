"""Waiting for work rather than for one turn: for an order to open its turn, and on through continuations."""

from collections.abc import Sequence

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import FleetviewError, TimedOutError
from fleetview.core.model.order import Order, OrderState
from fleetview.core.model.recovery import OWN_CONTINUATION
from fleetview.core.model.turn import Turn
from fleetview.core.orders.queue import planned_order
from fleetview.engine.fleet import WaitResult
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.wait import FollowedTurn
from fleetview.host.clock import Deadline

_SCREEN_FOLLOWS = 2.0  # a transcript has a limit a moment before the screen says that the CLI will go on by itself


def wait_for_work(
    monitor: Monitor,
    targets: Sequence[Turn | Order],
    deadline: Deadline,
    for_any: bool,
    until_input: bool,
    follow: bool,
) -> WaitResult:
    """While it waits, this process carries out orders and runs the policy, unless another does."""
    monitor.take_on_orders()
    works = [_Work(monitor, target, follow) for target in targets]
    while True:
        view = monitor.read_view()
        # One snapshot, or a continuation could be missed between its order's end and its turn's start.
        with monitor.ledgers.current.transaction(writes=False):
            pending = [work for work in works if not work.update()]
        workers = {work.worker for work in pending} if until_input else set()
        asking = tuple(pane for pane in view.panes if pane.worker in workers and pane.state is State.NEEDS_INPUT)
        is_over = len(pending) < len(works) if for_any else not pending
        if is_over or asking or monitor.is_given_up or not monitor.advance(deadline):
            break
    if not monitor.context.read_only:
        monitor.carrier().finish_restarts()
    waiting = [work.order for work in pending if work.order]
    if waiting and not is_over and not asking:
        raise TimedOutError(f"order {waiting[0].id} of {waiting[0].name} has not run yet, and goes on waiting")
    turns = tuple(work.turn for work in works if work.turn)
    return WaitResult(turns, asking, tuple(work.turn.id for work in pending if work.turn and not work.turn.is_open))


class _Work:
    """An order that has yet to open its turn, or the last turn of its work so far."""

    def __init__(self, monitor: Monitor, target: Turn | Order, follow: bool) -> None:
        self._monitor = monitor
        self._follow = follow
        self.worker = target.worker
        self.order: Order | None = None
        self.turn: Turn | None = None
        self._followed: FollowedTurn | None = None
        self._resumes_at: float | None = None
        if isinstance(target, Order):
            self.order = target
        else:
            self._go_to(target)

    def update(self) -> bool:
        """Whether it is over."""
        while self.order:
            if not self._has_order_ended(self.order):
                return False
        while self._followed:
            self.turn = self._followed.current()
            if self.turn.is_open:
                return False
            if not self._follow or self.turn.outcome is Outcome.COMPLETED:
                return True
            if self._is_order_to_come(self.turn):
                return False
            later = self._monitor.ledgers.current.turns.continuation_of(self.turn)
            if later is None:
                return not self._will_go_on_by_itself(self.turn)
            self._go_to(later)
        return True

    def _go_to(self, turn: Turn) -> None:
        self.turn = turn
        self.worker = turn.worker
        self._followed = FollowedTurn(self._monitor, turn)
        self._resumes_at = None

    def _has_order_ended(self, known: Order) -> bool:
        """A restart stands for the continuation that follows it."""
        ledger = self._monitor.ledgers.current
        order = ledger.orders.get(known.id)
        if order is None or order.is_live:
            return False
        self.order = None
        turn = ledger.turns.get(order.turn)
        if turn:
            self._go_to(turn)
        elif order.state is OrderState.DONE:
            later = [other for other in ledger.orders.last_recoveries(order.worker) if other.given_at == order.ended_at]
            self.order = next((other for other in later if other.follows_restart), None)
        elif self._follow and (stopped := ledger.turns.get(order.continues)):
            self._go_to(stopped)
        else:
            raise FleetviewError(f"order {order.id} of {order.name} is {order.state}: {order.error}")
        return True

    def _is_order_to_come(self, turn: Turn) -> bool:
        live = self._monitor.ledgers.current.orders.live_of_worker(turn.worker or "")
        planned = planned_order(live)
        return planned is not None and planned.continues == turn.id and planned.text is not None

    def _will_go_on_by_itself(self, turn: Turn) -> bool:
        """The CLI's notice vanishes at the reset, some time before it does."""
        monitor = self._monitor
        worker = monitor.ledgers.current.workers.get(turn.worker)
        pane = next((pane for pane in monitor.view.panes if pane.turn and pane.turn.id == turn.id), None)
        if turn.outcome is not Outcome.BACKEND_EXHAUSTED or pane is None or pane.state is State.DEAD:
            return False
        if worker is None or worker.is_dismissed or worker.is_resumed or turn.late_answer:
            return False
        now = monitor.context.clock.now()
        is_past_reset = self._resumes_at is not None and now >= self._resumes_at - _SCREEN_FOLLOWS
        self._resumes_at = pane.resumes_at or (self._resumes_at if is_past_reset else None)
        if self._resumes_at:
            return now < self._resumes_at + OWN_CONTINUATION
        return 0 <= now - (turn.settled_at or 0) < _SCREEN_FOLLOWS
