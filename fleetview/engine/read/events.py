"""The events of one server, in order and with rising numbers."""

from contextlib import suppress

from msgspec.structs import replace

from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.model.view import Event, EventType, Pane
from fleetview.core.status.remarks import unrecorded_words
from fleetview.engine.monitor import Monitor
from fleetview.engine.read.event_reader import EventReader
from fleetview.engine.usage.turns import events_with_usage

_PRUNED = "some events were pruned before they were read, and are missing here"


class EventStream:
    """It begins after the event numbered `after` or, without one, with the state of every pane."""

    def __init__(self, monitor: Monitor, after: int | None, extended: bool) -> None:
        self._monitor = monitor
        self._extended = extended
        self._opening: list[Event] = []
        if after is None:
            self._opening, after = _opening(monitor)
        else:
            _require_resumable(monitor, after)
        self.last_seq = after
        self._reader = EventReader(monitor.context, monitor.ledgers, after)
        self._reader.start()
        self._trouble = monitor.ledgers.trouble

    def read(self) -> list[Event]:
        """The next ones. It never waits."""
        monitor = self._monitor
        if monitor.ledgers.trouble != self._trouble:
            trouble = self._trouble = monitor.ledgers.trouble
            monitor.context.warn(unrecorded_words(trouble) if trouble else "the ledger works again")

        events = _with_rising_numbers(monitor, _read(monitor, self._reader), self.last_seq)
        if events:
            self.last_seq = events[-1].seq
        wanted = [*self._opening, *(event for event in events if self._extended or not event.is_extended)]
        self._opening = []
        return events_with_usage(monitor, wanted)


def _require_resumable(monitor: Monitor, after: int) -> None:
    ledgers = monitor.ledgers
    ledgers.require_history()
    # Under trouble, the numbers in this process's memory are not those that an earlier process gave out.
    events = (ledgers.stored if ledgers.trouble and ledgers.stored else ledgers.current).events
    if after > events.last_seq:
        raise UsageError(
            f"the ledger has no event {after}: its last is {events.last_seq}. "
            "That number may be from another ledger, or from a time when nothing was recorded"
        )
    last_pruned = events.last_pruned(monitor.context.socket)
    # 0 is no event that a reader has seen. It asks for all that there is, and gets a warning.
    if 0 < after < last_pruned:
        raise UsageError(
            f"the events after {after} have been pruned up to {last_pruned}, so some would be missed; "
            f"--after {last_pruned} gives all that are left"
        )


def _read(monitor: Monitor, reader: EventReader) -> list[Event]:
    try:
        if monitor.ledgers.trouble is None and reader.has_missed_pruned():
            monitor.context.warn(_PRUNED)
        return reader.read()
    except LedgerError as error:
        monitor.leadership.give_up_on_stored(error)
        return []


def _with_rising_numbers(monitor: Monitor, events: list[Event], last_seq: int) -> list[Event]:
    """Two ledgers can give out the same numbers. The stored one is then moved on, so that its next ones fit."""
    numbered = []
    for event in events:
        last_seq = max(event.seq, last_seq + 1)
        numbered.append(event if event.seq == last_seq else replace(event, seq=last_seq))
    if events and events[-1].seq != last_seq:
        with suppress(LedgerError, UsageError):
            monitor.ledgers.writer().number_from("events", last_seq)
    return numbered


def _opening(monitor: Monitor) -> tuple[list[Event], int]:
    """One event for each pane, with numbers of their own where the ledger can give them, and the last number."""
    socket = monitor.context.socket
    now = monitor.context.clock.now()
    with suppress(LedgerError, UsageError):
        writer = monitor.ledgers.writer()
        with writer.transaction():
            last_seq = writer.events.last_seq
            panes = writer.runs.shown(socket)
            writer.number_from("events", last_seq + len(panes))
        return _state_events(panes, last_seq, now), last_seq + len(panes)

    ledger = monitor.ledgers.current
    with ledger.transaction(writes=False):
        last_seq = ledger.events.last_seq
        panes = ledger.runs.shown(socket)
    return _state_events(panes, last_seq - len(panes), now), last_seq


def _state_events(panes: list[Pane], after: int, now: float) -> list[Event]:
    return [Event(seq, now, EventType.STATE, pane=pane, historic=True) for seq, pane in enumerate(panes, after + 1)]
