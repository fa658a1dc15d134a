"""What has happened, newest last, with this console's own failed orders among it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Event, EventType
from fleetview.ui.draw.badges import OF_OUTCOME, Badge, badge_of
from fleetview.ui.draw.boxes import placard
from fleetview.ui.draw.inks import ACCENT, BAD, GOOD, MUTED, TITLE
from fleetview.ui.draw.lines import fit, gap, on, say, width_of
from fleetview.ui.draw.markdown import gist, reason_of
from fleetview.ui.draw.phrases import clock
from fleetview.ui.draw.table import keep_in_view
from fleetview.ui.panels.panel import Contents, Panel
from fleetview.ui.session import Place, Session

ECHO_SECONDS = 3.0


class Entry(NamedTuple):
    at: float
    subject: str
    badge: Badge
    detail: str
    pane: str | None = None


class EventsPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._source: object = None
        self._entries: list[Entry] = []
        self._chosen: Entry | None = None  # None while following
        self._top = 0

    @property
    def _cursor(self) -> int:
        return self._entries.index(self._chosen) if self._chosen in self._entries else len(self._entries) - 1

    @property
    def chosen_pane(self) -> str | None:
        return self._entries[self._cursor].pane if self._entries else None

    def move(self, by: int) -> None:
        cursor = max(0, self._cursor + by)
        self._chosen = self._entries[cursor] if cursor < len(self._entries) - 1 else None

    def click(self, x: int, y: int) -> None:
        self.move(self._top + y - self._cursor)

    def draw(self, width: int, height: int) -> Contents:
        self._catch_up()
        if not self._entries:
            return Contents(placard("Nothing has happened yet.", width, height))
        self.page, cursor, focused = height, self._cursor, self.session.focus is Place.EVENTS
        self._top = keep_in_view(self._top, cursor, height, len(self._entries))
        shown = self._entries[self._top : self._top + height]
        widest = min(20, max(12, *(width_of((say(entry.subject),)) for entry in shown)))
        lines = [self._line(each, widest, width, focused and n == cursor) for n, each in enumerate(shown, self._top)]
        return Contents(lines, note=(Span(f"{cursor + 1}/{len(self._entries)}", MUTED),) if self._chosen else ())

    def _catch_up(self) -> None:
        events, failures = source = (self.session.view.events, tuple(self.session.failures))
        if source != self._source:
            refusals = [Entry(each.at, "console", Badge("✗", "refused", BAD), each.text) for each in failures]
            self._source = source
            self._entries = sorted([*_without_echoes(events), *refusals], key=lambda entry: entry.at)
        if self.session.focus is not Place.EVENTS:
            self._chosen = None

    def _line(self, entry: Entry, widest: int, width: int, chosen: bool) -> Line:
        when = (Span("▸" if chosen else " ", TITLE), Span(clock(entry.at, self.session.now, seconds=True), MUTED))
        what = (*fit((say(entry.subject),), widest), gap(2), *fit((entry.badge.plain(),), 15))
        line = (*when, gap(2), *what, say(entry.detail, MUTED))
        return on("selection", fit(line, width)) if chosen else line


def _without_echoes(events: Sequence[Event]) -> Iterator[Entry]:
    """A change of state is left out where it only repeats that a turn began or ended."""
    told: dict[str | None, tuple[Badge, float]] = {}
    for event in events:
        entry = _entry(event)
        badge, at = told.pop(entry.pane, (None, 0.0))
        if event.turn:
            told[entry.pane] = (OF_OUTCOME[event.turn.outcome], event.at)
        if event.turn or badge != entry.badge or event.at - at > ECHO_SECONDS:
            yield entry


def _entry(event: Event) -> Entry:
    if turn := event.turn:
        if event.type is EventType.TURN_STARTED:
            return Entry(event.at, turn.name, Badge("▸", "turn began", ACCENT), turn.prompt, turn.pane)
        badge = OF_OUTCOME[turn.outcome]
        result = f"forced by {turn.forced_by.by}" if turn.forced_by else (turn.error or gist(turn.answer or ""))[:300]
        return Entry(event.at, turn.name, badge, result, turn.pane)
    if pane := event.pane:
        return Entry(event.at, pane.name, badge_of(pane), reason_of(pane), pane.id)
    badge = Badge("■", "quarantined", BAD) if event.type is EventType.QUARANTINED else Badge("✓", "released", GOOD)
    detail = ": ".join(filter(None, (event.by and f"by {event.by}", event.reason)))
    return Entry(event.at, event.credential.name if event.credential else "", badge, detail)
