"""A turn's step budget. A step is one model response."""

from enum import Enum, auto

from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import Prompt, Record, ToolCall
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.text.match import same_text

NUDGE = "Your step budget is nearly spent. Start nothing new: wind down now, and report what you have."

# A steering prompt reaches the model with its next tool result, and the report takes a step of its own.
_WARNING_STEPS = 3


class Rein(Enum):
    NUDGE = auto()
    INTERRUPT = auto()


def is_nudge(prompt: str) -> bool:
    return len(prompt) < 2 * len(NUDGE) and same_text(prompt, NUDGE)


def needs_nudge(turn: Turn) -> bool:
    """Only while the model is calling tools: a nudge that arrives after its answer would start it off again."""
    if turn.max_steps is None or turn.work.nudged or turn.phase is not Phase.RUNNING:
        return False
    return turn.work.called and turn.max_steps - _WARNING_STEPS <= turn.steps < turn.max_steps


def is_overspent(turn: Turn) -> bool:
    """The last step may still be the answer, so it spends the budget only by calling a tool."""
    if turn.max_steps is None or not turn.is_open:
        return False
    return turn.steps > turn.max_steps or (turn.steps == turn.max_steps and turn.work.called)


def defies_budget(turn: Turn, record: Record) -> bool:
    """Whether the agent goes on after its interrupt: it missed the key, or took up a nudge that was still queued."""
    if turn.outcome is not Outcome.TURN_BUDGET or (record.at or 0) <= (turn.settled_at or 0):
        return False
    return isinstance(record, ToolCall) or (isinstance(record, Prompt) and is_nudge(record.text))
