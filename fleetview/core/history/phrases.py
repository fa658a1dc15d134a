"""The words of a digest and of lists of turns, for the commands and the console."""

from fleetview.core.model.enums import Outcome
from fleetview.core.model.history import Digest, Failure
from fleetview.core.model.order import Order, OrderKind, OrderState
from fleetview.core.model.turn import Turn
from fleetview.core.text.format import one_line


def failed_words(digest: Digest) -> str:
    """What follows the number of failed turns."""
    if not digest.mended_count:
        return "failed"
    if digest.mended_count == digest.failed_count:
        return "failed, and finished later"
    return f"failed, {digest.mended_count:,} of them finished later"


def aftermath(failure: Failure) -> str:
    """Empty if nothing has taken its work up."""
    if failure.continuation is None:
        return ""
    if failure.is_mended:
        return f"finished as {failure.continuation}"
    if failure.continuation_outcome is Outcome.OPEN:
        return f"goes on as {failure.continuation}"
    return f"failed again as {failure.continuation}"


def recovery_words(order: Order) -> str:
    """What it did, or means to do."""
    if order.kind is OrderKind.CONTINUE:
        deed = ("continued the work", "continue the work")
    elif order.moved_from:
        where = f"from {order.moved_from} to {order.credential}"
        deed = (f"moved it {where}", f"move it {where}")
    elif order.is_restore:
        deed = ("restored it", "restore it")
    else:
        deed = ("restarted it", "restart it")

    done, to_do = deed
    if order.state is OrderState.DONE:
        return f"{done}: {order.reason}"
    if order.is_live:
        return f"will {to_do}: {order.waits_for or order.reason}"
    return f"could not {to_do}: {order.error}"


def recovery_time(order: Order) -> float:
    """When it began, or is to begin."""
    return order.started_at or order.due_at or order.given_at


def prompt_words(turn: Turn) -> str:
    """For a column of a table."""
    return f"(continues {turn.continues})" if turn.continues else one_line(turn.prompt, 32)
