"""Why an order that is next for its worker cannot start yet, as far as the view and the ledger show."""

from fleetview.core.credentials.health import blocking_model
from fleetview.core.credentials.names import Credentials
from fleetview.core.model.enums import State
from fleetview.core.model.order import RECOVERY, Order
from fleetview.core.model.recovery import OWN_CONTINUATION
from fleetview.core.model.view import Pane
from fleetview.core.recovery.stagger import awaits_first_try, why_wait
from fleetview.ledger.ledger import Ledger

_AT_WORK = (State.WORKING, State.STALLED)


class NotYetError(Exception):
    """The order goes on waiting. With no words, it waits only for its time, or for its worker's turn to end."""

    def __init__(self, waits_for: str = "", needs_operator: bool = False) -> None:
        super().__init__(waits_for)
        self.waits_for = waits_for
        self.needs_operator = needs_operator


def require_due(order: Order, pane: Pane | None, credentials: Credentials, now: float) -> None:
    """An operator who releases a credential says that there is no reset to wait for."""
    state = credentials.get(order.credential)
    was_released = state is not None and order.given_at < state.last_release
    if was_released:
        return
    if now < (order.due_at or 0):
        raise NotYetError
    is_continuation = not order.is_prompt and order.moved_from is None and order.attempt > 0
    if is_continuation and pane and pane.resumes_at and now < pane.resumes_at + OWN_CONTINUATION:
        raise NotYetError(f"{pane.agent} says that it will continue by itself")


def require_free(pane: Pane | None, credentials: Credentials, now: float) -> Pane:
    """For an order that is typed."""
    if pane is None or pane.state is State.DEAD:
        raise NotYetError("its agent is not running")
    if pane.open_turn or pane.state in _AT_WORK:
        raise NotYetError
    quarantines = blocking_model(credentials.get(pane.credential), pane.model, now)
    if quarantines:
        has_no_end = any(quarantine.until is None for quarantine in quarantines)
        raise NotYetError(f"{pane.credential} is quarantined", needs_operator=has_no_end)
    return pane


def require_its_turn(order: Order, ledger: Ledger, stagger: float, now: float) -> bool:
    """Its turn on this host. Returns whether it must also wait for its turn among the hosts.

    An operator's own restart of one worker does not queue behind recovery.
    """
    is_recovery = order.by == RECOVERY or order.attempt > 0 or order.is_restore
    if order.is_prompt or order.credential is None or not is_recovery:
        return False
    stopped = ledger.turns.get(order.continues)
    since = min((stopped.settled_at if stopped else None) or order.given_at, now - stagger)
    others = ledger.orders.recoveries_on(order.credential, since)
    turns = {turn.id: turn for turn in ledger.turns.with_ids(other.turn for other in others)}
    waits_for = why_wait(order, others, turns, stagger, now)
    if waits_for:
        raise NotYetError(waits_for)
    return awaits_first_try(order, stopped, list(turns.values()), now)
