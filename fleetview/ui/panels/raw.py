"""The selected pane as tmux has it: cropped, panned, and scrolled back through its history."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span, StyledScreen
from fleetview.core.model.view import Pane
from fleetview.ui.draw.badges import badge_of
from fleetview.ui.draw.boxes import placard
from fleetview.ui.draw.inks import MUTED, STRONG, WARNING, bold
from fleetview.ui.draw.lines import crop, gap, say
from fleetview.ui.draw.mirror import cited_row, telling_rows, with_cursor
from fleetview.ui.panels.panel import FAR, Contents, Panel
from fleetview.ui.session import Session

FIRST_HISTORY = 200
MOST_HISTORY = 12_800
PAN = 16


class RawPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._pane: str | None = None
        self._left = 0
        self._back: int | None = None  # rows between the window's end and the picture's; None while following
        self._resting_back = 0  # the same for the window that following last showed
        self._held: StyledScreen | None = None
        self._depth = self._requests = 0

    @property
    def history_wanted(self) -> tuple[str, int, int] | None:
        return (self._pane, self._depth, self._requests) if self._pane and self._back is not None else None

    def move(self, by: int) -> None:
        if by >= FAR:
            self.follow()
        elif self._back is not None:
            self._back -= by
        elif by < 0 or by < self._resting_back:
            self._back, self._depth, self._requests = self._resting_back - by, FIRST_HISTORY, self._requests + 1
        if self._back is not None and by > 0 and self._back <= 0:
            self.follow()

    def follow(self) -> None:
        self._back = self._held = None

    def pan(self, by: int) -> None:
        self._left = max(0, self._left + by * PAN)

    def draw(self, width: int, height: int) -> Contents:
        session, pane = self.session, self.session.pane
        self.page = height
        if session.selected != self._pane:
            self._pane, self._left = session.selected, 0
            self.follow()
        if pane is None:
            return Contents(placard("No agent is selected.", width, height))
        caption = (say(pane.name, STRONG), Span(f"  {pane.id}  {pane.width}x{pane.height}", MUTED))
        if (picture := self._picture(pane)) is None:
            asked = pane.id in session.news.wish.mirrors
            why = session.news.trouble or session.view.stale or "tmux gave no picture of this pane."
            return Contents(placard(why, width, height) if asked else [], caption)
        self._left = max(0, min(self._left, picture.width - width + 1))
        return Contents(self._lines(pane, picture, width - 1, height), caption, self._note(picture, width - 1))

    def _picture(self, pane: Pane) -> StyledScreen | None:
        news = self.session.news
        if self._back is None:
            return news.pictures.get(pane.id)
        if news.history and news.wish.history == self.history_wanted:
            self._held = news.history
        return self._held or news.pictures.get(pane.id)

    def _lines(self, pane: Pane, picture: StyledScreen, width: int, height: int) -> list[Line]:
        cursor = picture.cursor if self.session.typing else None
        marked = cited_row(pane) if self._back is None else None
        if cursor:
            self._left = max(0, min(max(self._left, cursor[0] - width + 1), cursor[0]))
        rows = self._window(pane, picture, height, marked if marked is not None or not cursor else cursor[1])
        lines = []
        for row, previous in zip(rows, [None, *rows], strict=False):
            line = with_cursor(picture.lines[row], cursor[0]) if cursor and cursor[1] == row else picture.lines[row]
            skipped = previous is not None and row != previous + 1
            sign = _pointer(pane) if row == marked else Span("⋮", MUTED) if skipped else gap()
            lines.append((sign, *crop(line, self._left, width)))
        return lines

    def _window(self, pane: Pane, picture: StyledScreen, height: int, keep: int | None) -> Sequence[int]:
        total = len(picture.lines)
        if self._back is None:
            rows = telling_rows(picture, height, keep)
            self._resting_back = max(0, total - height - rows[0]) if rows else 0
            return rows
        furthest = max(0, total - height)
        if picture is self.session.news.history and self.session.news.wish.history == self.history_wanted:
            has_more = total - pane.height >= self._depth and self._depth < MOST_HISTORY
            if not has_more:
                self._back = min(self._back, furthest)
            elif self._back > furthest - height:
                self._depth *= 4
        first = furthest - min(self._back, furthest)
        return range(first, min(total, first + height))

    def _note(self, picture: StyledScreen, width: int) -> Line:
        columns = f"columns {self._left + 1}-{self._left + width} of {picture.width}  " if picture.width > width else ""
        if self._back is None:
            return (Span(f"{columns}following", MUTED),)
        back = min(self._back, len(picture.lines))
        return (Span(columns, MUTED), Span(f"paused ↑{back}, {self.session.keymap.label('bottom')} follows", WARNING))


def _pointer(pane: Pane) -> Span:
    decided = any(evidence.decided and evidence.row is not None for evidence in pane.evidence)
    return Span("▶", bold(badge_of(pane).ink)) if decided else Span("▷", MUTED)
