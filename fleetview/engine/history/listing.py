"""Listing turns a page at a time, so that a long history is never in memory at once."""

import json
from collections.abc import Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.history import TurnFilter, TurnPage
from fleetview.core.model.ids import turn_id
from fleetview.core.model.turn import Turn
from fleetview.engine.monitor import Monitor
from fleetview.engine.resolve import place_and_worker
from fleetview.engine.usage.catching_up import catch_up
from fleetview.engine.usage.turns import with_usage
from fleetview.ledger.history import Position, Subject

_TURNS_IN_A_PAGE = 500
_TURNS_AT_ONCE = 25
_CHARACTERS_IN_A_PAGE = 1_000_000  # it ends once it has more
_BEGINNING: Position = (-1e300, 0)


class _Cursor(Struct, frozen=True):
    subject: Subject
    start: Position = _BEGINNING
    left: int | None = None  # under a limit, so that turns which begin meanwhile do not lengthen the list


def first_page(monitor: Monitor, name: str | None, wanted: TurnFilter) -> TurnPage:
    place, worker = (None, None) if name is None else place_and_worker(monitor, name)
    catch_up(monitor)
    cursor = _Cursor(Subject(monitor.context.socket, place, worker))
    if wanted.limit is not None:
        found = [ledger.history.last(cursor.subject, wanted, wanted.limit) for ledger in monitor.ledgers.both]
        newest = _in_order(found)[-wanted.limit :]
        if not newest:
            return TurnPage()
        cursor = replace(cursor, start=newest[0], left=len(newest))
    return _page(monitor, wanted, cursor)


def next_page(monitor: Monitor, wanted: TurnFilter, cursor: str) -> TurnPage:
    given = msgspec.convert(json.loads(cursor), _Cursor)
    subject = replace(given.subject, socket=monitor.context.socket)
    return _page(monitor, wanted, replace(given, subject=subject))


def _page(monitor: Monitor, wanted: TurnFilter, cursor: _Cursor) -> TurnPage:
    ledgers = monitor.ledgers
    found = [
        ledger.history.first(cursor.subject, wanted, cursor.start, _TURNS_IN_A_PAGE + 1) for ledger in ledgers.both
    ]
    positions = _in_order(found)[: cursor.left]
    turns: list[Turn] = []
    taken = 0
    characters = 0
    while taken < min(len(positions), _TURNS_IN_A_PAGE) and characters < _CHARACTERS_IN_A_PAGE:
        some = positions[taken : taken + _TURNS_AT_ONCE]
        loaded = turns_with_numbers(monitor, [number for _, number in some])
        # The stored ledger may have a turn as open, which has ended in memory.
        turns += filter(wanted.allows, loaded)
        characters += sum(map(_length, loaded))
        taken += len(some)
    if taken == len(positions):
        return TurnPage(tuple(turns))
    left = None if cursor.left is None else cursor.left - taken
    following = replace(cursor, start=positions[taken], left=left)
    return TurnPage(tuple(turns), json.dumps(msgspec.to_builtins(following)))


def turns_with_numbers(monitor: Monitor, numbers: list[int]) -> list[Turn]:
    """In the same order, and without those that are damaged. What is in memory goes before what is stored."""
    by_id = {turn.id: turn for ledger in monitor.ledgers.both for turn in ledger.turns.with_numbers(numbers)}
    return with_usage(monitor, [by_id[turn_id(number)] for number in numbers if turn_id(number) in by_id])


def _in_order(of_each_ledger: Iterable[list[Position]]) -> list[Position]:
    starts = {number: started_at for positions in of_each_ledger for started_at, number in positions}
    return sorted((started_at, number) for number, started_at in starts.items())


def _length(turn: Turn) -> int:
    return sum(len(text or "") for text in (turn.prompt, turn.answer, turn.late_answer, turn.partial))
