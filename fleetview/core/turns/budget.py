"""A turn's step budget. A step is one model response."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.core.model.enums import BudgetAction, Outcome
from fleetview.core.model.records import Prompt, Record, ToolCall
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.nudge import is_nudge
from fleetview.core.turns.tracker import TurnTracker

# A steering prompt reaches the model with its next tool result, and the report takes a step of its own.
_WARNING_STEPS = 3


def is_spent(turn: Turn) -> bool:
    """The last step may still be the answer, so it spends the budget only by calling a tool."""
    if turn.max_steps is None or not turn.is_open:
        return False
    if turn.steps == turn.max_steps:
        return turn.progress.last_step_called_tool
    return turn.steps > turn.max_steps


def action_due(tracker: TurnTracker, records: Sequence[Record]) -> BudgetAction | None:
    """What must be typed after this step. A nudge is noted on its turn first, so that it is typed once at most."""
    if any(event.turn.outcome is Outcome.TURN_BUDGET for event in tracker.events):
        return BudgetAction.INTERRUPT

    latest = tracker.latest
    if latest and any(_defies_interrupt(latest, record) for record in records):
        return BudgetAction.INTERRUPT

    current = tracker.current
    if current and _needs_nudge(current):
        tracker.put(replace(current, progress=replace(current.progress, nudged=True)))
        return BudgetAction.NUDGE
    return None


def _needs_nudge(turn: Turn) -> bool:
    """Only while the model is calling tools: a nudge that arrives after its answer would start it off again."""
    if turn.max_steps is None or turn.progress.nudged or turn.phase is not Phase.RUNNING:
        return False
    steps_left = turn.max_steps - turn.steps
    return turn.progress.last_step_called_tool and 0 < steps_left <= _WARNING_STEPS


def _defies_interrupt(turn: Turn, record: Record) -> bool:
    """Whether the agent goes on after its interrupt: it missed the key, or took up a nudge that was still queued."""
    if turn.outcome is not Outcome.TURN_BUDGET:
        return False
    if (record.at or 0) <= (turn.settled_at or 0):
        return False
    if isinstance(record, Prompt):
        return is_nudge(record.text)
    return isinstance(record, ToolCall)
