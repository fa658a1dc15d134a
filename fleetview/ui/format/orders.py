"""What an order will do, and when."""

from fleetview.core.model.ids import SourceId
from fleetview.core.model.order import Order, OrderKind, OrderState
from fleetview.core.model.screen import Span
from fleetview.core.model.view import Pane
from fleetview.ui.format.phrases import clock, coarse_duration
from fleetview.ui.lines.styles import ACCENT, WARNING, WORKING
from fleetview.ui.lines.text import safe_span

PLAN_SIGN = "↻"
QUEUE_SIGN = "»"


def plan_text(order: Order, now: float) -> str:
    """Of a continuation or a restart that is live, such as "moves to team-b at 14:21 (1m)"."""
    future, present = _verbs(order)
    if order.state is OrderState.RUNNING:
        text = present
    elif order.due_at is not None and order.due_at > now:
        text = f"{future} {moment(order.due_at, now)}"
    elif order.waits_for:
        text = f"{future} later: {order.waits_for}"
    else:
        text = f"{future} now"
    return f"{text}, attempt {order.attempt}" if order.attempt > 1 else text


def _verbs(order: Order) -> tuple[str, str]:
    """For while it waits, and for while it runs."""
    if order.kind is not OrderKind.RESTART:
        return "continues", "continuing"
    if is_move(order):
        destination = SourceId(order.host).bare(order.credential or "")
        return f"moves to {destination}", f"moving to {destination}"
    if order.is_restore:
        return "comes back", "coming back"
    return "restarts", "restarting"


def is_move(order: Order) -> bool:
    return bool(order.credential and order.moved_from) and order.credential != order.moved_from


def moment(at: float, now: float) -> str:
    """Such as "at 18:01 (3h41m)". A time that is past has no countdown."""
    countdown = f" ({coarse_duration(at - now)})" if at > now else ""
    return f"at {clock(at, now)}{countdown}"


def plan_span(pane: Pane, now: float) -> Span:
    """How its work will go on. It is empty when nothing is planned."""
    style = WARNING if pane.needs_operator else WORKING
    if pane.planned:
        return safe_span(f"{PLAN_SIGN} {plan_text(pane.planned, now)}", style)
    if pane.resumes_at:
        return Span(f"{PLAN_SIGN} continues {moment(pane.resumes_at, now)} by itself", style)
    return Span("", style)


def queue_span(prompts: int, is_held: bool) -> Span:
    """It is empty when no prompt waits."""
    if not prompts:
        return Span("", ACCENT)
    if is_held:
        return Span(f"{QUEUE_SIGN} {prompts} held", WARNING)
    return Span(f"{QUEUE_SIGN} {prompts} waiting", ACCENT)
