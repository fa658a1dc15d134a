"""Carrying out a `SendRequest`: finding a free pane for it, and never sending one key's prompt twice."""

from collections.abc import Callable

from fleetview.agents.registry import known_agent
from fleetview.core.credentials.ranking import is_free
from fleetview.core.model.errors import AllBusyError, FleetviewError, LedgerError, UsageError
from fleetview.core.model.order import OrderKind, OrderState
from fleetview.core.model.turn import PROMPT_NOT_TAKEN, Phase, Turn
from fleetview.core.model.view import Pane
from fleetview.engine.credentials.placement import healthy_panes
from fleetview.engine.fleet import SendRequest, WaitResult
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.delivery import BusyError, Delivery
from fleetview.engine.orders.operator import call_off_recovery
from fleetview.engine.orders.own_orders import finish_restart
from fleetview.engine.orders.prompts import as_prompt, matching_panes
from fleetview.engine.orders.receipt import await_receipt
from fleetview.engine.orders.wait import wait_for_turns
from fleetview.engine.resolve import find_pane, find_worker, name_in
from fleetview.host.clock import Deadline
from fleetview.ledger.send_keys import UsedKey

Candidates = Callable[[], list[Pane]]
"""Gives the panes to try, as the view has them at that moment."""


def send(monitor: Monitor, request: SendRequest) -> WaitResult:
    deadline = monitor.context.clock.deadline(request.timeout)
    monitor.ledgers.writer()  # a ledger that cannot be written is the first thing to say
    prompt = as_prompt(request.text)
    _require_budget_enforcer(monitor, request)

    turn = _deliver(monitor, request, prompt, deadline)
    if turn is None:
        return WaitResult(())
    if request.wait and request.follow:
        from fleetview.engine.orders.follow import wait_for_work

        return wait_for_work(monitor, [turn], deadline, False, request.until_input, follow=True)
    if request.wait:
        return wait_for_turns(monitor, [turn], deadline, until_input=request.until_input)
    if PROMPT_NOT_TAKEN in turn.diagnostics and not request.is_awaited_later:
        raise FleetviewError(f"{turn.name} did not take turn {turn.id}: {turn.error}")
    return WaitResult((turn,))


def _require_budget_enforcer(monitor: Monitor, request: SendRequest) -> None:
    if not request.max_steps or request.wait or request.is_awaited_later:
        return
    leadership = monitor.leadership
    if leadership.is_watching or not leadership.lease().watches_on:
        raise UsageError(
            "nothing would enforce --max-steps: add --wait, or keep a console or `fleetview watch` running"
        )


def _deliver(monitor: Monitor, request: SendRequest, prompt: str, deadline: Deadline) -> Turn | None:
    """None for a command that started no turn."""
    candidates = None
    while True:
        # Another sender may use the same key while this one waits for a pane.
        used = monitor.ledgers.writer().send_keys.get(request.key) if request.key else None
        if used:
            return _first_result(monitor, request, used, deadline)

        queued = monitor.ledgers.writer().orders.with_key(request.key) if request.key else None
        if queued:
            raise FleetviewError(f"this key belongs to order {queued.id}; nothing was sent again")
        candidates = candidates or _candidates(monitor, request)
        panes = candidates()
        for pane in panes:
            delivery = Delivery(monitor, request, prompt, pane)
            try:
                return delivery.carry_out(deadline)
            except BusyError:
                continue
            except FleetviewError as error:
                concerns_every_pane = isinstance(error, UsageError | LedgerError)
                if request.pane or delivery.may_have_typed or concerns_every_pane:
                    raise

        names = ", ".join(pane.name for pane in panes[:5]) or "every matching pane"
        if not request.waits_for_pane or not monitor.advance(deadline):
            raise AllBusyError(f"{names} stayed busy until the timeout, so nothing was sent")
        if monitor.is_given_up:
            raise FleetviewError(f"{names} stayed busy until the link was lost, so nothing was sent")
        monitor.poll()


def _first_result(monitor: Monitor, request: SendRequest, used: UsedKey, deadline: Deadline) -> Turn | None:
    """What came of the first request with this key."""
    if used.turn is None:
        if request.allow_command:
            return None
        raise FleetviewError("this key was used for a command that started no turn; nothing was sent again")
    turn = monitor.ledgers.writer().turns.get(used.turn)
    if turn is None:
        raise FleetviewError("this key was used for a turn that has been pruned or lost; nothing was sent again")
    if turn.phase is Phase.SENT:
        monitor.refresh()  # its receipt cannot come without tmux, so that is said at once
    return await_receipt(monitor, turn, deadline)


def _candidates(monitor: Monitor, request: SendRequest) -> Candidates:
    if request.pane:
        _await_restart(monitor, name_in(request.pane))
        return _named_pane(monitor, find_pane(monitor, name_in(request.pane)))
    agent = known_agent(request.agent) if request.agent else None
    return lambda: _free_panes(monitor, agent, request.filter)


def _await_restart(monitor: Monitor, name: str) -> None:
    """The prompt is then for the new agent, in place of a continuation."""
    running = [order for order in monitor.view.orders if order.state is OrderState.RUNNING]
    restarting = {order.worker for order in running if order.kind is OrderKind.RESTART}
    worker = find_worker(monitor, name) if restarting else None
    if worker and worker.id in restarting:
        call_off_recovery(monitor, worker.id, "has prompted it")
        finish_restart(monitor, worker.id)


def _named_pane(monitor: Monitor, pane: Pane) -> Candidates:
    """The prompt is for this very agent, and not for one that may follow it in the pane."""
    run = monitor.runs[pane.id]
    generation = monitor.ledgers.current.generation

    def as_it_is_now() -> list[Pane]:
        if monitor.ledgers.current.generation != generation:
            raise LedgerError(f"the ledger {monitor.ledgers.path} was replaced, so nothing was sent")
        if monitor.runs.get(pane.id) != run:
            raise FleetviewError(f"the agent in {pane.name} has gone, so nothing was sent")
        return [find_pane(monitor, pane.id)]

    return as_it_is_now


def _free_panes(monitor: Monitor, agent: str | None, words: str) -> list[Pane]:
    fitting = matching_panes(monitor, agent, words)
    return [pane for pane in healthy_panes(monitor, fitting) if is_free(pane)]
