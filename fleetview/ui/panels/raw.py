"""The selected pane as tmux has it: cropped, panned, and scrolled back through its history."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span, StyledScreen
from fleetview.core.model.subscription import HistoryRequest
from fleetview.core.model.view import Pane
from fleetview.ui.format.badges import pane_badge
from fleetview.ui.format.evidence import cited_row
from fleetview.ui.format.sources import name_line
from fleetview.ui.lines.boxes import placeholder
from fleetview.ui.lines.mirror import rows_to_show, with_cursor
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import MUTED, STRONG, WARNING, bold
from fleetview.ui.lines.text import crop, dimmed, gap, safe_span
from fleetview.ui.panels.panel import (
    ALL_THE_WAY,
    Contents,
    Panel,
    arrival_note,
    stale_note,
    why_no_picture,
    why_no_screen,
)
from fleetview.ui.roster import has_pane, is_stale
from fleetview.ui.sources import is_remote
from fleetview.ui.state import UiState

FIRST_HISTORY_LINES = 200
MOST_HISTORY_LINES = 12_800
HISTORY_GROWTH = 4
PAN_COLUMNS = 16


class RawPanel(Panel):
    """It follows the live screen until it is scrolled. Then it pauses on a copy that includes the pane's history."""

    def __init__(self, state: UiState) -> None:
        super().__init__(state)
        self._pane_id: str | None = None
        self._left = 0
        self._rows_below: int | None = None  # How many rows lie below the window. It is None while following.
        self._rows_below_when_following = 0
        self._paused_screen: StyledScreen | None = None
        self._history_lines = 0
        self._pauses = 0

    @property
    def history_request(self) -> HistoryRequest | None:
        if self._pane_id is None or self._rows_below is None:
            return None
        return HistoryRequest(self._pane_id, self._history_lines, serial=self._pauses)

    def move(self, by: int) -> None:
        if self._rows_below is None:
            if by < self._rows_below_when_following:
                self._pause(self._rows_below_when_following - by)
            return
        self._rows_below -= by
        if by >= ALL_THE_WAY or (by > 0 and self._rows_below <= 0):
            self.follow()

    def _pause(self, rows_below: int) -> None:
        self._rows_below = rows_below
        self._history_lines = FIRST_HISTORY_LINES
        self._pauses += 1

    def follow(self) -> None:
        self._rows_below = None
        self._paused_screen = None

    def pan(self, by: int) -> None:
        self._left = max(0, self._left + by * PAN_COLUMNS)

    def draw(self, width: int, height: int) -> Contents:
        self.page = height
        if self.state.selected != self._pane_id:
            self._pane_id = self.state.selected
            self._left = 0
            self.follow()
        pane = self.state.pane
        if pane is None:
            return Contents(placeholder("No agent is selected.", width, height))
        if not has_pane(pane):
            return Contents(placeholder(why_no_screen(self.state, pane), width, height), name_line(pane, STRONG))
        size = Span(f"  {pane.width}x{pane.height}", MUTED)
        caption = (*name_line(pane, STRONG), gap(2), safe_span(pane.ref.name, MUTED), size)
        screen = self._screen(pane)
        if screen is None:
            return Contents(self._why_no_picture(pane, width, height), caption, arrival_note(pane))
        # The first column is for signs.
        text_width = width - 1
        self._left = clamp(self._left, 0, screen.width - text_width)
        lines = self._lines(pane, screen, text_width, height)
        if is_stale(pane):
            return Contents(list(map(dimmed, lines)), caption, stale_note(pane, self.state.now))
        return Contents(lines, caption, self._note(screen, text_width))

    def _requested_history(self) -> StyledScreen | None:
        """None until the latest request has been answered."""
        update = self.state.update
        return update.history if update.subscription.history == self.history_request else None

    def _screen(self, pane: Pane) -> StyledScreen | None:
        if self._rows_below is not None:
            self._paused_screen = self._requested_history() or self._paused_screen
        return self._paused_screen or self.state.update.screens.get(pane.id)

    def _why_no_picture(self, pane: Pane, width: int, height: int) -> list[Line]:
        update = self.state.update
        if pane.id not in update.subscription.mirrors:
            # It has not been fetched yet, and a message would only flicker.
            return []
        why = why_no_picture(self.state, pane) or update.view.stale or ""
        if not why and not is_remote(pane.source_id):
            why = "tmux gave no picture of this pane."
        return placeholder(why, width, height)

    def _lines(self, pane: Pane, screen: StyledScreen, width: int, height: int) -> list[Line]:
        cited = cited_row(pane) if self._rows_below is None else None
        cursor_column = 0
        cursor_row = None
        if self.state.typing and screen.cursor:
            cursor_column, cursor_row = screen.cursor
            self._left = clamp(self._left, cursor_column - width + 1, cursor_column)
        if self._rows_below is None:
            rows = self._followed_rows(screen, height, keep=cursor_row if cited is None else cited)
        else:
            rows = self._paused_rows(pane, screen, height, self._rows_below)

        lines = []
        previous_row = None
        for row in rows:
            line = screen.lines[row]
            if row == cursor_row:
                line = with_cursor(line, cursor_column)
            if row == cited:
                sign = _pointer(pane)
            elif previous_row is not None and row != previous_row + 1:
                sign = Span("⋮", MUTED)
            else:
                sign = gap()
            lines.append((sign, *crop(line, self._left, width)))
            previous_row = row
        return lines

    def _followed_rows(self, screen: StyledScreen, height: int, keep: int | None) -> Sequence[int]:
        rows = rows_to_show(screen, height, keep)
        self._rows_below_when_following = max(0, len(screen.lines) - height - rows[0]) if rows else 0
        return rows

    def _paused_rows(self, pane: Pane, screen: StyledScreen, height: int, rows_below: int) -> Sequence[int]:
        total = len(screen.lines)
        most_below = max(0, total - height)
        if screen is self._requested_history():
            got_all_it_asked_for = total - pane.height >= self._history_lines
            if not got_all_it_asked_for or self._history_lines >= MOST_HISTORY_LINES:
                self._rows_below = min(rows_below, most_below)
            elif rows_below > most_below - height:
                self._history_lines *= HISTORY_GROWTH
        first = max(0, most_below - rows_below)
        return range(first, min(total, first + height))

    def _note(self, screen: StyledScreen, width: int) -> Line:
        columns = ""
        if screen.width > width:
            columns = f"columns {self._left + 1}-{self._left + width} of {screen.width}  "
        if self._rows_below is None:
            return (Span(f"{columns}following", MUTED),)
        distance = min(self._rows_below, len(screen.lines))
        key = self.state.keymap.label("bottom")
        return (Span(columns, MUTED), Span(f"paused ↑{distance}, {key} follows", WARNING))


def _pointer(pane: Pane) -> Span:
    a_row_decided = any(evidence.decided and evidence.row is not None for evidence in pane.evidence)
    return Span("▶", bold(pane_badge(pane).style)) if a_row_decided else Span("▷", MUTED)
