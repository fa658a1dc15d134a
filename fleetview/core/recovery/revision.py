"""From what the policy wants for a worker, and the order that it has already, to what must be written."""

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.order import RECOVERY, Order, OrderKind, OrderState, is_restoring_restart
from fleetview.core.model.recovery import Recovery
from fleetview.core.model.worker import WorkerState
from fleetview.core.recovery.case import Case
from fleetview.core.recovery.policy import Declined, decide


class Revision(Struct, frozen=True):
    """The changes to one worker's plan."""

    cancel: str | None = None  # why the order that waits is called off
    update: Order | None = None  # that order, with another time
    give: Order | None = None


def revise(case: Case, settings: Recovery, now: float) -> Revision:
    """An operator's order is never changed, and nor is one that runs."""
    waiting = case.waiting
    if waiting and (waiting.state is OrderState.RUNNING or waiting.by != RECOVERY):
        return _while_it_has_another(case, waiting)
    if waiting and is_restoring_restart(waiting) and not settings.restore and settings.switches:
        return Revision()  # only the daemon plans a restore, and whoever follows it may carry that out
    wanted = decide(case, settings, now) if settings.switches else Declined("recovery is off")
    if isinstance(wanted, Declined):
        return Revision(cancel=wanted.why) if waiting else Revision()
    if waiting is None:
        return Revision(give=wanted)
    if _plan_of(wanted) != _plan_of(waiting):
        return Revision(cancel=wanted.error or "another order takes its place", give=wanted)
    if wanted.due_at != waiting.due_at:
        return Revision(update=replace(waiting, due_at=wanted.due_at))
    return Revision()


def _while_it_has_another(case: Case, order: Order) -> Revision:
    """A continuation cannot be typed into an agent that has gone, and would stand in the way of its restart."""
    has_no_agent = case.worker.state is WorkerState.LOST and not case.worker.is_restarting
    if has_no_agent and order.kind is OrderKind.CONTINUE and order.state is OrderState.WAITING:
        return Revision(cancel="its agent has gone")
    return Revision()


def _plan_of(order: Order) -> tuple[object, ...]:
    return order.kind, order.state, order.credential, is_restoring_restart(order)
