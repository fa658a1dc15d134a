"""Waiting for a sign that an agent has taken what was typed."""

from fleetview.core.model.errors import FleetviewError, TimedOutError
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.view import Pane
from fleetview.core.text.match import same_but_for_masks
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.orders.wait import FollowedTurn
from fleetview.engine.resolve import find_pane
from fleetview.host.clock import Deadline

ENTER_AGAIN_AFTER = (1.5, 4.0, 8.0)  # seconds after which a prompt that still sits in the input box gets another
_USUAL_WAIT = 1.0  # nearly every receipt comes within this
_SHORTEST_WAIT = 9.0  # a prompt that has been typed gets each of those, however short the timeout is
_BEYOND_GRACE = 10.0  # by then the watcher has settled a turn that was not taken, if it can see the pane at all


def await_receipt(monitor: Monitor, turn: Turn, timeout: Deadline, pane_input: PaneInput | None = None) -> Turn:
    """For a sent turn. Without `pane_input`, another process typed it, and no key is pressed here."""
    clock = monitor.context.clock
    longest = monitor.context.settings.timers.grace + _BEYOND_GRACE
    allowed = max(timeout.seconds_left, _SHORTEST_WAIT)
    deadline = clock.deadline(min(longest, allowed))
    enters_due = [clock.deadline(seconds) for seconds in ENTER_AGAIN_AFTER]
    usually_by = clock.deadline(_USUAL_WAIT)
    followed = FollowedTurn(monitor, turn)
    while followed.current().phase is Phase.SENT:
        if pane_input and enters_due and enters_due[0].has_passed:
            del enters_due[0]
            pane_input.submit_again()
        if not monitor.advance(deadline, eagerly=not usually_by.has_passed):
            failure = TimedOutError if allowed < longest else FleetviewError
            raise failure(f"{turn.name} shows no sign of turn {turn.id} yet; the prompt was not sent again")
    return followed.current()


def await_effect(monitor: Monitor, pane: Pane, running: Turn | None, prompt: str, deadline: Deadline) -> Turn | None:
    """For a command, or for a prompt that steers `running`. `pane` is as it was before.

    A steering prompt joins the running turn or, if that ends first, opens or joins the next. A command may open none.
    """
    steered = FollowedTurn(monitor, running) if running else None
    turn_before = pane.turn.id if pane.turn else None
    while monitor.advance(deadline):
        monitor.poll()
        if running and steered:
            joined = steered.current()
            # With no transcript, nothing will ever show that it has joined.
            if joined.steers > running.steers or joined.key is None:
                return joined

        latest = find_pane(monitor, pane.id).turn
        if latest is None or latest.id == turn_before:
            continue
        if running is None or latest.steers or same_but_for_masks(latest.prompt, prompt):
            return latest
    if running:
        raise TimedOutError(f"{pane.name} has not taken up the steering prompt yet; it was not sent again")
    return None
