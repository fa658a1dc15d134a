"""Typing what a step budget calls for. The operator gave this order with `--max-steps`."""

from fleetview.core.model.enums import BudgetAction
from fleetview.core.model.errors import FleetviewError
from fleetview.engine.context import Context
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.watch.tracked import TrackedAgent


def enforce_budget(context: Context, tracked: TrackedAgent) -> None:
    """Call it after the commit. A crash in between then loses the keys, and never types them twice."""
    action = tracked.budget_action
    if action is None:
        return
    tracked.budget_action = None
    pane_input = PaneInput(context, tracked.run, tracked.name)
    try:
        if action is BudgetAction.NUDGE:
            pane_input.nudge()
        else:
            pane_input.interrupt()
    except (FleetviewError, OSError) as error:
        tracked.note_diagnostic("budget", f"its step budget could not be enforced: {error}")
    else:
        tracked.note_diagnostic("budget", None)
