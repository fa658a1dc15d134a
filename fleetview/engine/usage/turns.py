"""Giving turns their usage, with its cost, as they leave the engine."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.ids import turn_id, turn_number
from fleetview.core.model.turn import Turn
from fleetview.core.model.usage import NO_USAGE, UNCOUNTED, Usage
from fleetview.core.model.view import Event, Pane
from fleetview.engine.ledgers import Ledgers
from fleetview.engine.monitor import Monitor
from fleetview.ledger import usage_sums


def with_usage(monitor: Monitor, turns: Iterable[Turn]) -> list[Turn]:
    """The same turns, which must have their bare ids. It makes one query, however many they are."""
    listed = list(turns)
    usage = _usage_by_turn(monitor, listed)
    return [replace(turn, usage=usage.get(turn.id) or _without_responses(turn)) for turn in listed]


def panes_with_usage(monitor: Monitor, panes: Sequence[Pane]) -> tuple[Pane, ...]:
    turns = iter(with_usage(monitor, (pane.turn for pane in panes if pane.turn)))
    return tuple(replace(pane, turn=next(turns)) if pane.turn else pane for pane in panes)


def events_with_usage(monitor: Monitor, events: Sequence[Event]) -> list[Event]:
    """The usage is as it stands now, and not as it stood at the event."""
    turns = iter(with_usage(monitor, (event.turn for event in events if event.turn)))
    panes = iter(panes_with_usage(monitor, [event.pane for event in events if event.pane]))
    return [
        replace(event, turn=next(turns) if event.turn else None, pane=next(panes) if event.pane else None)
        for event in events
    ]


def _without_responses(turn: Turn) -> Usage:
    """A turn that no transcript has, or in which the model said something, was not free."""
    has_output = turn.tokens or turn.answer or turn.partial
    return UNCOUNTED if has_output or turn.key is None else NO_USAGE


def _usage_by_turn(monitor: Monitor, turns: Sequence[Turn]) -> dict[str, Usage]:
    sums = _sums(monitor.ledgers, {turn.id for turn in turns}) if turns else []
    if not sums:
        return {}
    from fleetview.engine.usage.prices import price_list  # a fleet that has used nothing never needs it

    context = monitor.context
    prices = price_list(context, {(each.provider, each.model) for each in sums}, context.settings.prices)
    by_turn: dict[str, Usage] = {}
    for each in sums:
        usage = prices.priced(each.counts, each.provider, each.model, each.context, each.at)
        known = by_turn.get(turn_id(each.turn))
        by_turn[turn_id(each.turn)] = known.plus(usage) if known else usage
    return by_turn


def _sums(ledgers: Ledgers, turn_ids: set[str]) -> list[usage_sums.TurnSum]:
    """A ledger in memory has only what the stored one lacks. Trouble with either is reported by the view."""
    sums = []
    for ledger in ledgers.both:
        with suppress(LedgerError):
            own = turn_ids if ledger is ledgers.current else {each for each in turn_ids if _is_stored(ledgers, each)}
            sums += usage_sums.of_turns(ledger.database, [number for each in own if (number := turn_number(each))])
    return sums


def _is_stored(ledgers: Ledgers, turn: str) -> bool:
    """The id of a turn in memory may since have been given to another turn in the stored ledger."""
    in_memory = ledgers.current.turns.origin_of(turn)
    return in_memory is None or (ledgers.stored is not None and ledgers.stored.turns.origin_of(turn) == in_memory)
