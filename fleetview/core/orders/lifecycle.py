"""The life of an order, as one table.

An order is stored as `RUNNING` before a key is typed or a process is ended for it, and nothing leads back to
`WAITING`. So whoever finds a running order knows that it may have had an effect, and has to find out. That is what
"at most once" rests on.
"""

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.order import Order, OrderState, Stage
from fleetview.core.model.turn import PROMPT_NOT_TAKEN, Phase, Turn

_NEXT_STATES = {
    OrderState.WAITING: (OrderState.RUNNING, OrderState.FAILED, OrderState.CANCELLED),
    OrderState.RUNNING: (OrderState.RUNNING, OrderState.DONE, OrderState.FAILED),
    OrderState.DONE: (),
    OrderState.FAILED: (),
    OrderState.CANCELLED: (),
}
_HOW_FAR = {
    OrderState.WAITING: "has not run yet",
    OrderState.RUNNING: "is already running",
    OrderState.DONE: "has already run",
    OrderState.FAILED: "has already failed",
    OrderState.CANCELLED: "is already cancelled",
}


def at_stage(order: Order, stage: Stage, now: float) -> Order:
    running = _in_state(order, OrderState.RUNNING)
    return replace(running, stage=stage, stage_at=now, started_at=order.started_at or now)


def ended(order: Order, state: OrderState, now: float, error: str | None = None) -> Order:
    return replace(_in_state(order, state), error=error, ended_at=now, stage=Stage.NONE, carrier=None)


def was_taken(turn: Turn) -> bool:
    """Whether the agent has the prompt of a sent turn. The order that typed it is then done."""
    return turn.key is not None or (turn.phase is not Phase.SENT and PROMPT_NOT_TAKEN not in turn.diagnostics)


def require_waiting(order: Order) -> None:
    if order.state is not OrderState.WAITING:
        raise _refusal(order)


def _in_state(order: Order, state: OrderState) -> Order:
    if state not in _NEXT_STATES[order.state]:
        raise _refusal(order)
    return replace(order, state=state, waits_for="", needs_operator=False)


def _refusal(order: Order) -> FleetviewError:
    return FleetviewError(f"order {order.id} of {order.name} {_HOW_FAR[order.state]}")
