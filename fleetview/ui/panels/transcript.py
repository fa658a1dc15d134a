"""The selected pane's conversation. Only the messages in view are laid out, so its length does not matter."""

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Conversation, Message
from fleetview.ui.dialogs.field import Field
from fleetview.ui.draw.boxes import placard
from fleetview.ui.draw.inks import MUTED, QUIET, WARNING
from fleetview.ui.draw.lines import gap, highlight, indent, say, text_of, wrap
from fleetview.ui.draw.messages import message_lines
from fleetview.ui.panels.panel import FAR, Contents, Panel
from fleetview.ui.session import Session

Spot = tuple[int, int]  # a message's number, and a line of it


class TranscriptPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.search = Field()
        self.unfolded = False
        self._pane: str | None = None
        self._conversation: Conversation | None = None
        self._top: Spot | None = None  # None while following the end
        self._match: Spot | None = None
        self._seeking = self._rewinding = False  # through pages that have yet to load, for a match or for the start
        self._width = 80

    @property
    def _messages(self) -> tuple[Message, ...]:
        return self._conversation.messages if self._conversation else ()

    @property
    def _has_earlier(self) -> bool:
        return bool(self._conversation and self._conversation.has_earlier)

    @property
    def earlier_than(self) -> int | None:
        if not (self._has_earlier and self._messages):
            return None
        near_start = self._top[0] < 5 if self._top else self._last_page() == (0, 0)
        return len(self._messages) if near_start or self._seeking else None

    def move(self, by: int) -> None:
        self._seeking, self._rewinding = False, by <= -FAR
        if not self._messages or by >= FAR:
            self._top = None
            return
        end = self._last_page()
        top = (0, 0) if by <= -FAR else self._shifted(self._top or end, by)
        self._top = None if top >= end and (by > 0 or not self._has_earlier) else top

    def find(self, step: int, afresh: bool = False) -> None:
        """Go to the next line that holds the words: -1 is towards the start."""
        self._seeking = False
        if afresh:
            self._match = None
        if not self.search.text:
            return
        if found := self._next_match(self._match or (len(self._messages), 0), step):
            self._match, self._top = found, min(self._shifted(found, -self.page // 3), self._last_page())
        elif step < 0 and self._has_earlier:
            self._seeking = True
        else:
            self.session.refuse(f"No {'further ' if self._match else ''}match for “{self.search.text}”")

    def _next_match(self, start: Spot, step: int) -> Spot | None:
        words = self.search.text.casefold()
        for number in range(min(start[0], len(self._messages) - 1), -1 if step < 0 else len(self._messages), step):
            message = self._messages[number]
            if words in f"{message.label} {message.text} {message.detail if self.unfolded else ''}".casefold():
                # Words that wrap, or that a folded line cuts off, are on no one line: stop at their message.
                rows = [row for row, line in enumerate(self._lines(number)) if words in text_of(line).casefold()] or [0]
                for row in rows[::step]:
                    if (number, row) < start if step < 0 else (number, row) > start:
                        return number, row
        return None

    def _lines(self, number: int) -> tuple[Line, ...]:
        agent = self.session.pane.agent if self.session.pane else ""
        return message_lines(self._messages[number], agent, self._width, self.unfolded, self.session.now // 3600 * 3600)

    def _shifted(self, spot: Spot, by: int) -> Spot:
        number, row = spot[0], spot[1] + by
        while row < 0 and number > 0:
            number -= 1
            row += len(self._lines(number))
        while number < len(self._messages) - 1 and row >= len(self._lines(number)):
            row -= len(self._lines(number))
            number += 1
        return number, max(0, row)

    def _last_page(self) -> Spot:
        last = len(self._messages) - 1
        return self._shifted((last, len(self._lines(last))), -self.page)

    def _catch_up(self) -> None:
        session, news = self.session, self.session.news
        if session.selected != self._pane:
            self._pane, self._conversation, self._top, self._match = session.selected, None, None, None
            self._seeking = self._rewinding = False
        if news.wish.conversation == self._pane and news.conversation is not self._conversation:
            before, self._conversation = self._messages, news.conversation
            self._top, self._match = self._carried(self._top, before), self._carried(self._match, before)
            if self._rewinding and self._messages:
                self._top = (0, 0)
            if self._seeking:
                self.find(-1)

    def _carried(self, spot: Spot | None, before: tuple[Message, ...]) -> Spot | None:
        """The same place, after messages have come in at either end."""
        if spot is None or not self._messages:
            return None
        numbers = {id(message): number for number, message in enumerate(self._messages)}
        for old in sorted(range(len(before)), key=lambda number: abs(number - spot[0])):
            if (new := numbers.get(id(before[old]))) is not None:
                return max(0, min(spot[0] + new - old, len(self._messages) - 1)), spot[1]
        return (self._messages.index(before[spot[0]]), spot[1]) if before[spot[0]] in self._messages else None

    def draw(self, width: int, height: int) -> Contents:
        banner = self._banner(width - 2)[: height // 2]
        self._width, self.page = width - 2, height - len(banner)
        self._catch_up()
        if self.session.pane is None:
            return Contents(placard("No agent is selected.", width, height))
        if self._conversation is None:
            return Contents([])
        if not self._messages:
            return Contents(placard(self._conversation.note or "Nothing has been said yet.", width, height))
        caption = say(f"/{self.search.text}", WARNING) if self.search.text else say(self._conversation.note, QUIET)
        return Contents(indent([*banner, *self._window()], gap()), (caption,) if caption.text else (), self._note())

    def _banner(self, width: int) -> list[Line]:
        differs = self.session.pane and self.session.pane.answers_differ
        return wrap("≠ The pane's screen does not show this answer.", width, WARNING) if differs else []

    def _window(self) -> list[Line]:
        first, skipped = self._top or self._last_page()
        if (first, skipped) == (0, 0) and not self._lines(0)[0]:
            skipped = 1
        lines: list[Line] = []
        for number in range(first, len(self._messages)):
            if len(lines) >= skipped + self.page:
                break
            lines += self._lines(number)
        return [highlight(line, self.search.text) for line in lines[skipped : skipped + self.page]]

    def _note(self) -> Line:
        if self.earlier_than is not None:
            return (Span("loading earlier messages…", MUTED),)
        if self._top is None:
            return (Span("following", MUTED),)
        place = f"{self._top[0] + 1}/{len(self._messages)}{'+' if self._has_earlier else ''}"
        return (Span(f"paused at {place}, {self.session.keymap.label('bottom')} follows", WARNING),)
