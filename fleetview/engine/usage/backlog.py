"""Counting what no watcher has counted: the turns from before an upgrade, and an agent's work before its last turn.

It goes in small steps, each of which is committed. So any process can do a little, and any can be killed.
"""

import logging

from fleetview.agents.base import Count, Reach, TranscriptError
from fleetview.core.model.errors import LedgerError, NoNewsError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.turn import Turn
from fleetview.core.usage.charges import Spender
from fleetview.engine.context import Context
from fleetview.engine.usage.charging import charge
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.usage_backlog import Stretch

_TURNS_IN_A_STEP = 200
_BYTES_IN_A_STEP = 1 << 20
_NOTHING = Count((), {})


def work_off(context: Context, ledger: Ledger, seconds: float) -> None:
    """Take steps until none is left, or for about so long."""
    deadline = context.clock.deadline(seconds)
    while ledger.usage_backlog.has_any() and not deadline.has_passed:
        numbers = ledger.usage_backlog.unlisted_turns(_TURNS_IN_A_STEP)
        if numbers:
            _list_turns(ledger, numbers)
            continue
        try:
            _count_next(context, ledger)
        except NoNewsError:
            return


def _list_turns(ledger: Ledger, numbers: list[int]) -> None:
    stretches = [_stretch_of(ledger, turn) for turn in reversed(ledger.turns.with_numbers(numbers))]
    with ledger.transaction():
        for stretch in filter(None, stretches):
            ledger.usage_backlog.add(stretch)
        ledger.usage_backlog.note_listed(down_to=min(numbers))


def _stretch_of(ledger: Ledger, turn: Turn) -> Stretch | None:
    origin = ledger.turns.origin_of(turn.id)
    if not (turn.transcript and turn.worker and origin):
        return None
    # The start of its process was not kept, and the first sight of its worker is the nearest thing.
    first_seen, ended_at = ledger.usage_backlog.life_of(turn.worker, turn.transcript)
    running_since = first_seen or turn.started_at
    until = max(turn.started_at, turn.settled_at or turn.progress.recorded_at or 0, ended_at or 0)
    spender = Spender(origin.socket, turn.worker, turn.name, turn.agent, turn.cwd, running_since, until)
    return Stretch(spender, TranscriptRef(turn.transcript, turn.session_id), turn.started_at)


def _count_next(context: Context, ledger: Ledger) -> None:
    stretch = ledger.usage_backlog.next()
    count = _count(context, stretch) if stretch else _NOTHING
    with ledger.transaction():
        ledger.usage_backlog.end_listing()
        if stretch is None:
            return
        spender = stretch.spender
        within = [response for response in count.responses if stretch.since <= response.asked_at <= spender.until]
        charge(ledger, spender, within)
        if count.more:
            ledger.usage_backlog.advance(stretch, count.cursor)
        else:
            ledger.usage_backlog.remove(stretch)


def _count(context: Context, stretch: Stretch) -> Count:
    """A conversation that cannot be read is given up, or it would hold up all the others."""
    try:
        agent = context.agents[stretch.spender.agent]
        return context.intake.count(agent, stretch.ref, stretch.cursor, Reach(budget=_BYTES_IN_A_STEP))
    except (LedgerError, NoNewsError):
        raise
    except Exception as error:
        is_expected = isinstance(error, TranscriptError)
        logging.getLogger(__name__).warning("%s was not counted: %s", stretch.ref.path, error, exc_info=not is_expected)
        return _NOTHING
