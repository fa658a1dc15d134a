"""Counting an agent's tokens, at the latest in the pass that settles their turn."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from msgspec.structs import replace

from fleetview.agents.base import Reach
from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import LedgerError, NoNewsError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import Meters, Record, Step, SubagentUpdate, Text, ToolCall, ToolResult, Written
from fleetview.core.usage.charges import Spender
from fleetview.engine.intake import Intake
from fleetview.engine.usage.charging import charge
from fleetview.engine.watch.catching_up import is_catching_up_within_turn
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.processes import exact_start
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.usage_backlog import Stretch

_IN_A_TURN_EVERY = 10.0  # seconds
_BINDING_LAG = 10.0  # seconds for which an agent may write in a conversation before that is known to be its own


def count_unless_it_can_wait(intake: Intake, tracked: TrackedAgent, now: float) -> None:
    """To count each step of a busy fleet by itself would cost nearly as much as to decode it."""
    position = tracked.transcript.position
    is_recent = position.usage_cursor is not None and 0 <= now - tracked.spending.counted_at < _IN_A_TURN_EVERY
    if is_recent and (_cannot_settle(tracked) or is_catching_up_within_turn(tracked)):
        position.is_usage_due = position.is_usage_due or bool(tracked.transcript.pending)
        return
    if position.is_usage_due or tracked.transcript.pending:
        tracked.spending.counted_at = now
    count_responses(intake, tracked)


def _cannot_settle(tracked: TrackedAgent) -> bool:
    """Whether the agent is plainly in the middle of a turn, and its news is only of that turn's progress."""
    turn = tracked.state.current
    if turn is None or not turn.is_open or turn.max_steps is not None:
        return False
    if not tracked.is_busy or tracked.is_gone or tracked.state.history.error:
        return False
    return all(_is_progress(record) for part in tracked.transcript.pending for record in part.records)


def _is_progress(record: Record) -> bool:
    if isinstance(record, SubagentUpdate):
        return record.subagent.outcome is Outcome.OPEN
    return isinstance(record, Step | Text | ToolCall | ToolResult | Written | Meters)


def count_responses(intake: Intake, tracked: TrackedAgent) -> None:
    """Call it after the transcript has been read. It does nothing unless that has brought news."""
    reading = tracked.transcript
    position = reading.position
    spending = tracked.spending
    ref = position.ref
    is_due = position.is_usage_due or reading.pending or position.usage_cursor is None
    if not is_due or ref is None or position.cursor is None or tracked.has_stuck_records:
        return

    times = _times_of_news(tracked, ref)
    since = _first_turn_start(tracked, ref, times) if position.usage_cursor is None else None
    until = max(times, default=since or tracked.run.first_seen) if reading.is_behind else None
    with _logging_errors(tracked):
        count = intake.count(tracked.agent, ref, position.usage_cursor, Reach(since, position.cursor, until))
        position.usage_cursor = count.cursor
        position.is_usage_due = False
        for response in count.responses:
            dated = response if response.at else replace(response, at=max(times, default=tracked.run.first_seen))
            if dated.asked_at < (spending.until or inf):
                spending.responses.append(dated)
        if since and count.has_history:
            spending.histories.append((ref, since))


def charge_responses(ledger: Ledger, tracked: TrackedAgent, socket: str) -> None:
    """Call it in the transaction that stores the agent's turns and its cursors, after the turns."""
    spending = tracked.spending
    if tracked.worker_id is None or not (spending.responses or spending.histories):
        return
    run = tracked.run
    started_at = exact_start(run.process) if run.process else inf
    spender = Spender(
        socket=socket,
        worker=tracked.worker_id,
        name=tracked.name,
        agent=run.agent,
        folder=run.cwd,
        since=max(started_at, spending.since - _BINDING_LAG),
        until=run.died_at or inf,
        credentials=tracked.credentials.names,
    )
    with _logging_errors(tracked), ledger.database.savepoint():
        charge(ledger, spender, spending.responses)
        for ref, until in spending.histories:
            if spender.since < until and ledger.database.path:
                ledger.usage_backlog.add(Stretch(replace(spender, until=until), ref, spender.since))
    spending.responses = []
    spending.histories = []


def _times_of_news(tracked: TrackedAgent, ref: TranscriptRef) -> list[float]:
    parts = [part for part in tracked.transcript.pending if part.path == ref.path]
    return [record.at for part in parts for record in part.records if record.at]


def _first_turn_start(tracked: TrackedAgent, ref: TranscriptRef, times_of_news: list[float]) -> float:
    """Of the turns that are about to be recorded, and those that an earlier release left open or showed last."""
    turns = [turn for turn in tracked.state.turns if turn.is_live or turn is tracked.state.latest]
    starts = [turn.started_at for turn in turns if turn.transcript == ref.path]
    return min([*starts, *times_of_news], default=tracked.run.first_seen)


@contextmanager
def _logging_errors(tracked: TrackedAgent) -> Iterator[None]:
    """No verdict waits for a count."""
    try:
        yield
    except (LedgerError, NoNewsError):
        raise  # these concern every pane
    except Exception:
        logging.getLogger(__name__).exception("the tokens of %s were not counted", tracked.name)
