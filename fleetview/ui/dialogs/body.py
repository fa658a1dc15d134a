"""The part of a dialog that is read and scrolled."""

from collections.abc import Sequence

from textual.strip import Strip
from textual.widget import Widget

from fleetview.core.model.screen import Line
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.text import fit
from fleetview.ui.lines.widget_colours import widget_segments


class Body(Widget):
    """Shows lines that are already laid out. They are spans and never markup, so any text is safe in them."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Sequence[Line] = ()
        self._top = 0
        self.page = 1

    @property
    def note(self) -> str:
        """How much more there is to read, or nothing if it all fits."""
        if len(self.lines) <= self.page:
            return ""
        below = len(self.lines) - self.page - self._top
        return f"↓ {below} more" if below else "end"

    def show(self, lines: Sequence[Line], most_rows: int) -> None:
        self.lines = lines
        self.page = max(1, min(len(lines), most_rows))
        self.styles.height = self.page
        self.scroll_rows(0)

    def scroll_rows(self, by: int) -> None:
        self._top = clamp(self._top + by, 0, len(self.lines) - self.page)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        number = self._top + y
        line = self.lines[number] if number < len(self.lines) else ()
        return Strip(widget_segments(fit(line, self.size.width)))
