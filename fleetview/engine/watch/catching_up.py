"""A long turn is read in many passes. Whatever goes through all of its subagents can wait for the last of them."""

from fleetview.core.model.records import Meters, Note, Step, SubagentUpdate, Text, ToolCall, ToolResult, Written
from fleetview.engine.watch.tracked import TrackedAgent

_WITHIN_A_TURN = (Step, Text, ToolCall, Written, ToolResult, SubagentUpdate, Meters, Note)


def is_catching_up_within_turn(tracked: TrackedAgent) -> bool:
    """Whether the transcript has more, and what has been read of it can neither end a turn nor begin one."""
    turn = tracked.state.current
    if not tracked.transcript.is_behind or turn is None or not turn.is_open or tracked.state.pointers.gap:
        return False
    return all(isinstance(record, _WITHIN_A_TURN) for part in tracked.transcript.pending for record in part.records)
