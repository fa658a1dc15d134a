"""The events of one server, in order and without a gap, for as long as someone reads them."""

import time
from collections import deque
from collections.abc import Callable, Iterator

from fleetview.core.credentials.health import WATCHER
from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.model.view import Event, EventType, Pane
from fleetview.engine.alerts import Alerts
from fleetview.engine.desk import Desk


def follow_events(desk: Desk, after: int | None = None, warn: Callable[[str], object] = str) -> Iterator[Event]:
    """Begins after the event numbered `after` or, without one, with the state of every pane."""
    if after is None:
        opening, after = _opening(desk)
        yield from opening
    elif after > (last := desk.shift.ledger.events.last_seq):
        raise UsageError(f"the ledger has no event {after} yet: its last is {last}")
    alerts, trouble, told = Alerts(desk), desk.shift.trouble, _ToldEarly()
    while True:
        if desk.shift.trouble != trouble:
            trouble = desk.shift.trouble
            warn(f"{trouble}; nothing is being recorded" if trouble else "the ledger works again")
        events = _after(desk, after)
        yield from (event for event in events if not told.repeats(event, in_memory=desk.shift.is_in_memory))
        after = events[-1].seq if events else after
        if desk.kit.settings.notifications.command:
            alerts.run_command(desk.look())
        if not events:
            desk.rest_until(time.monotonic() + 1)


class _ToldEarly:
    """The events that were told from a ledger in memory. The stored one comes to them again when it catches up."""

    def __init__(self) -> None:
        self._told: deque[tuple[object, ...]] = deque(maxlen=10_000)

    def repeats(self, event: Event, in_memory: bool) -> bool:
        if event.turn:
            mark: tuple[object, ...] = (event.type, event.turn.key or (event.turn.pane, event.turn.prompt))
        elif event.credential and event.by == WATCHER:
            mark = (event.type, event.credential.name, event.reason)
        else:
            return False
        if in_memory:
            self._told.append(mark)
        elif mark in self._told:
            self._told.remove(mark)
            return True
        return False


def _opening(desk: Desk) -> tuple[list[Event], int]:
    """One event for each pane, with numbers of their own where the ledger can give them, and the last number."""
    if not desk.read_only:
        try:
            with (pen := desk.pen()).transaction():
                last, states = pen.events.last_seq, pen.seats.shown(desk.socket)
                pen.events.skip_to(last + len(states))
            return _numbered(states, last), last + len(states)
        except LedgerError:
            pass
    with (ledger := desk.shift.ledger).transaction(writes=False):
        last, states = ledger.events.last_seq, ledger.seats.shown(desk.socket)
    return _numbered(states, last - len(states)), last


def _numbered(panes: list[Pane], after: int) -> list[Event]:
    now = time.time()
    return [Event(seq, now, EventType.STATE, pane=pane, historic=True) for seq, pane in enumerate(panes, after + 1)]


def _after(desk: Desk, seq: int) -> list[Event]:
    try:
        return desk.shift.ledger.events.after(desk.socket, seq)
    except LedgerError as error:
        desk.shift.give_up_on_stored(error)
        return []
