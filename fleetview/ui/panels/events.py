"""What has happened, newest last, with this console's own failures and warnings among it."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Event
from fleetview.ui.format.badges import Badge
from fleetview.ui.format.events import LogEntry, log_entries
from fleetview.ui.format.phrases import clock
from fleetview.ui.format.sources import source_label
from fleetview.ui.lines.boxes import placeholder
from fleetview.ui.lines.scrolling import clamp, keep_in_view
from fleetview.ui.lines.styles import BAD, GOOD, MUTED, TITLE, WARNING
from fleetview.ui.lines.text import fit, gap, on_background, safe_span, width_of
from fleetview.ui.panels.panel import Contents, Panel
from fleetview.ui.state import Notice, PanelId, UiState

_BADGE_WIDTH = 15
_NOTE = Badge("▲", "note", WARNING)
_NOTICE_BADGES = {BAD: Badge("✗", "refused", BAD), GOOD: Badge("✓", "note", GOOD)}


class EventsPanel(Panel):
    """It follows the newest event, except while it has the focus and the cursor has been moved."""

    def __init__(self, state: UiState) -> None:
        super().__init__(state)
        self._events: Sequence[Event] = ()
        self._notices: Sequence[Notice] = ()
        self._entries: list[LogEntry] = []  # They are built from the two above.
        self._selected: LogEntry | None = None  # None while following.
        self._top = 0

    @property
    def _cursor(self) -> int:
        if self._selected in self._entries:
            return self._entries.index(self._selected)
        return len(self._entries) - 1

    @property
    def entry(self) -> LogEntry | None:
        """The one under the cursor."""
        return self._entries[self._cursor] if self._entries else None

    @property
    def selected_pane(self) -> str | None:
        """Where the agent of that entry is listed now."""
        entry = self.entry
        if entry is None:
            return None
        pane = self.state.workers.get(entry.worker) if entry.worker else self.state.panes.get(entry.pane or "")
        return pane.id if pane else None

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
            subject = (*fit((safe_span(entry.subject),), clamp(widest_subject, 12, 20)), *self._host(entry, width))
            lines.append(self._line(entry, subject, width, is_focused and number == cursor))
        note = (Span(f"{cursor + 1}/{len(self._entries)}", MUTED),) if self._selected else ()
        return Contents(lines, note=note)

    def _update_entries(self) -> None:
        events = self.state.view.events
        notices = tuple(self.state.kept_notices)
        if (events, notices) == (self._events, self._notices):
            return
        self._events = events
        self._notices = notices
        self._entries = sorted([*log_entries(events), *map(_notice_entry, notices)], key=lambda entry: entry.at)

    def _host(self, entry: LogEntry, width: int) -> Line:
        sources = self.state.sources
        if not sources.are_named:
            return ()
        widest = max(width_of((safe_span(source_label(source.id)),)) for source in sources.all)
        label = source_label(entry.source) if entry.source else ""
        return (gap(2), *fit((safe_span(label, MUTED),), min(widest, 20, width // 7)))

    def _line(self, entry: LogEntry, subject: Line, width: int, is_selected: bool) -> Line:
        line = (
            Span("▸" if is_selected else " ", TITLE),
            Span(clock(entry.at, self.state.now, seconds=True), MUTED),
            gap(2),
            *subject,
            gap(2),
            *fit((entry.badge.span(),), _BADGE_WIDTH),
            safe_span(entry.detail, MUTED),
        )
        return on_background("selection", fit(line, width)) if is_selected else line


def _notice_entry(notice: Notice) -> LogEntry:
    return LogEntry(notice.at, "console", _NOTICE_BADGES.get(notice.style, _NOTE), notice.text)
