"""What has happened, newest last, with this console's own failed orders among it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Event, EventType
from fleetview.ui.format.badges import Badge, outcome_badge, pane_badge
from fleetview.ui.format.phrases import clock, join_present
from fleetview.ui.format.reasons import reason_text, turn_result
from fleetview.ui.lines.boxes import placeholder
from fleetview.ui.lines.scrolling import clamp, keep_in_view
from fleetview.ui.lines.styles import ACCENT, BAD, GOOD, MUTED, TITLE
from fleetview.ui.lines.text import fit, gap, on_background, safe_span, width_of
from fleetview.ui.panels.panel import Contents, Panel
from fleetview.ui.state import Notice, PanelId, UiState

REPEAT_SECONDS = 3.0
_BADGE_WIDTH = 15
_LONGEST_RESULT = 300
_TURN_BEGAN = Badge("▸", "turn began", ACCENT)
_QUARANTINED = Badge("■", "quarantined", BAD)
_RELEASED = Badge("✓", "released", GOOD)
_REFUSED = Badge("✗", "refused", BAD)


class _Entry(NamedTuple):
    at: float
    subject: str
    badge: Badge
    detail: str
    pane: str | None = None


class EventsPanel(Panel):
    """It follows the newest event, except while it has the focus and the cursor has been moved."""

    def __init__(self, state: UiState) -> None:
        super().__init__(state)
        self._events: Sequence[Event] = ()
        self._failures: Sequence[Notice] = ()
        self._entries: list[_Entry] = []  # They are built from the two above.
        self._selected: _Entry | None = None  # None while following.
        self._top = 0

    @property
    def _cursor(self) -> int:
        if self._selected in self._entries:
            return self._entries.index(self._selected)
        return len(self._entries) - 1

    @property
    def selected_pane(self) -> str | None:
        return self._entries[self._cursor].pane if self._entries else None

    def move(self, by: int) -> None:
        cursor = max(0, self._cursor + by)
        self._selected = self._entries[cursor] if cursor < len(self._entries) - 1 else None

    def click(self, x: int, y: int) -> None:
        self.move(self._top + y - self._cursor)

    def draw(self, width: int, height: int) -> Contents:
        self._update_entries()
        is_focused = self.state.focus is PanelId.EVENTS
        if not is_focused:
            self._selected = None
        if not self._entries:
            return Contents(placeholder("Nothing has happened yet.", width, height))
        self.page = height
        cursor = self._cursor
        self._top = keep_in_view(self._top, cursor, height, len(self._entries))
        shown = self._entries[self._top : self._top + height]
        widest_subject = max((width_of((safe_span(entry.subject),)) for entry in shown), default=0)
        lines = []
        for number, entry in enumerate(shown, self._top):
            lines.append(self._line(entry, clamp(widest_subject, 12, 20), width, is_focused and number == cursor))
        note = (Span(f"{cursor + 1}/{len(self._entries)}", MUTED),) if self._selected else ()
        return Contents(lines, note=note)

    def _update_entries(self) -> None:
        events = self.state.view.events
        failures = tuple(self.state.failures)
        if (events, failures) == (self._events, self._failures):
            return
        self._events = events
        self._failures = failures
        refusals = [_Entry(failure.at, "console", _REFUSED, failure.text) for failure in failures]
        self._entries = sorted([*_without_repeats(events), *refusals], key=lambda entry: entry.at)

    def _line(self, entry: _Entry, subject_width: int, width: int, is_selected: bool) -> Line:
        line = (
            Span("▸" if is_selected else " ", TITLE),
            Span(clock(entry.at, self.state.now, seconds=True), MUTED),
            gap(2),
            *fit((safe_span(entry.subject),), subject_width),
            gap(2),
            *fit((entry.badge.span(),), _BADGE_WIDTH),
            safe_span(entry.detail, MUTED),
        )
        return on_background("selection", fit(line, width)) if is_selected else line


def _without_repeats(events: Sequence[Event]) -> Iterator[_Entry]:
    """A change of state is left out where it only repeats that a turn has just begun or ended."""
    latest_turn_events: dict[str | None, Event] = {}
    for event in events:
        entry = _entry(event)
        previous = latest_turn_events.pop(entry.pane, None)
        if event.turn:
            latest_turn_events[entry.pane] = event
            yield entry
        elif not _repeats(entry, previous):
            yield entry


def _repeats(entry: _Entry, previous: Event | None) -> bool:
    if previous is None or previous.turn is None:
        return False
    return entry.badge == outcome_badge(previous.turn.outcome) and entry.at - previous.at <= REPEAT_SECONDS


def _entry(event: Event) -> _Entry:
    turn = event.turn
    if turn and event.type is EventType.TURN_STARTED:
        return _Entry(event.at, turn.name, _TURN_BEGAN, turn.prompt, turn.pane)
    if turn:
        return _Entry(event.at, turn.name, outcome_badge(turn.outcome), turn_result(turn)[:_LONGEST_RESULT], turn.pane)
    if event.pane:
        return _Entry(event.at, event.pane.name, pane_badge(event.pane), reason_text(event.pane), event.pane.id)
    subject = event.credential.name if event.credential else ""
    badge = _QUARANTINED if event.type is EventType.QUARANTINED else _RELEASED
    author = f"by {event.by}" if event.by else None
    return _Entry(event.at, subject, badge, join_present(": ", (author, event.reason)))
