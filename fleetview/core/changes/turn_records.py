"""Which of a transcript's records are one turn's, for a reader that comes after the turn has been judged."""

from collections.abc import Iterable, Iterator

from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import AutoResume, Gap, Prompt, Record, Text, ToolCall
from fleetview.core.model.turn import Turn
from fleetview.core.nudge import is_nudge

_CLOCK_SLACK = 1.0


def opens(turn: Turn, record: Record) -> bool:
    if not isinstance(record, Prompt | AutoResume | Text | ToolCall | Gap):
        return False
    return turn.key == f"{turn.agent}:{record.id}:{record.at}"


def records_of(turn: Turn, records: Iterable[Record]) -> Iterator[Record]:
    """Its subagents' reports can wake it again after other turns. Whatever follows lost rows may be another's."""
    subagents = {child.id for child in turn.subagents}
    is_own = False
    for record in records:
        if opens(turn, record):
            is_own = True
        elif isinstance(record, AutoResume) and not record.absorbed:
            is_own = record.subagent in subagents
        elif _is_new_prompt(record) or isinstance(record, Gap) or _follows_limit(turn, record):
            is_own = False
        if is_own:
            yield record


def subagent_records_of(turn: Turn, records: Iterable[Record]) -> Iterator[Record]:
    """A subagent's transcript may begin with a copy of earlier turns, and a later turn may give it more to do."""
    earliest = turn.started_at - _CLOCK_SLACK
    latest = turn.settled_at + _CLOCK_SLACK if turn.settled_at else float("inf")
    is_own = True
    for record in records:
        if isinstance(record, Prompt | AutoResume) and record.at is not None:
            is_own = earliest <= record.at <= latest
        if is_own:
            yield record


def _is_new_prompt(record: Record) -> bool:
    return isinstance(record, Prompt) and not record.steering and not is_nudge(record.text)


def _follows_limit(turn: Turn, record: Record) -> bool:
    """Work that goes on by itself after a limit is another turn."""
    if turn.outcome is not Outcome.BACKEND_EXHAUSTED or not isinstance(record, Text | ToolCall):
        return False
    return (record.at or 0) > (turn.settled_at or 0)
