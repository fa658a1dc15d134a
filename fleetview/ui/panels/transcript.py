"""The selected pane's conversation. Only the messages in view are laid out, so its length does not matter."""

from typing import NamedTuple

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Conversation, Message
from fleetview.ui.format.messages import message_lines
from fleetview.ui.lines.boxes import placeholder
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import MUTED, QUIET, WARNING
from fleetview.ui.lines.text import dimmed, gap, highlight, indent, safe_span, text_of, wrap
from fleetview.ui.panels.panel import ALL_THE_WAY, Contents, Panel, arrival_note, stale_note, why_no_news
from fleetview.ui.roster import has_pane, is_stale
from fleetview.ui.state import UiState

LOAD_EARLIER_WITHIN = 5  # Messages from the start of what is loaded.
HOUR = 3600


class Position(NamedTuple):
    """A line of the conversation."""

    message: int
    line: int


START = Position(0, 0)


class TranscriptPanel(Panel):
    """It follows the end until it is scrolled or searched.

    Every position that it keeps lies in a loaded message, so it keeps none while there are no messages.
    """

    def __init__(self, state: UiState) -> None:
        super().__init__(state)
        self.search = ""
        self.unfolded = False
        self._pane_id: str | None = None
        self._conversation: Conversation | None = None
        self._top: Position | None = None  # None while following the end.
        self._match: Position | None = None
        self._is_loading_to_match = False
        self._is_loading_to_start = False
        self._width = 80

    @property
    def _messages(self) -> tuple[Message, ...]:
        return self._conversation.messages if self._conversation else ()

    @property
    def _has_earlier(self) -> bool:
        return bool(self._conversation and self._conversation.has_earlier)

    @property
    def earlier_than(self) -> int | None:
        """How many messages are loaded, if a page of earlier ones is wanted."""
        if not self._has_earlier or not self._messages:
            return None
        is_near_start = self._top.message < LOAD_EARLIER_WITHIN if self._top else self._last_page() == START
        return len(self._messages) if is_near_start or self._is_loading_to_match else None

    def move(self, by: int) -> None:
        self._is_loading_to_match = False
        self._is_loading_to_start = by <= -ALL_THE_WAY
        if not self._messages or by >= ALL_THE_WAY:
            self._top = None
            return
        last_page = self._last_page()
        top = START if self._is_loading_to_start else self._shifted(self._top or last_page, by)
        is_following = top >= last_page and (by > 0 or not self._has_earlier)
        self._top = None if is_following else top

    def search_for(self, words: str) -> None:
        """Begin a search, from the end of the conversation."""
        self.search = words
        self._match = None
        self.find(-1)

    def find(self, step: int) -> None:
        """Go to the next line that holds the words. A step of -1 is towards the start."""
        self._is_loading_to_match = False
        if not self.search:
            return
        match = self._next_match(step)
        if match:
            self._match = match
            self._top = min(self._shifted(match, -self.page // 3), self._last_page())
        elif step < 0 and self._has_earlier:
            self._is_loading_to_match = True
        elif self._match:
            self.state.refuse(f"No further match for “{self.search}”")
        else:
            self.state.refuse(f"No match for “{self.search}”")

    def _next_match(self, step: int) -> Position | None:
        end = Position(len(self._messages), 0)
        origin = self._match or end
        numbers = range(len(self._messages))
        if step < 0:
            for number in reversed(numbers[: origin.message + 1]):
                earlier = [match for match in self._matches_in(number) if match < origin]
                if earlier:
                    return earlier[-1]
        else:
            for number in numbers[origin.message :]:
                later = [match for match in self._matches_in(number) if match > origin]
                if later:
                    return later[0]
        return None

    def _matches_in(self, number: int) -> list[Position]:
        words = self.search.casefold()
        message = self._messages[number]
        detail = " ".join([message.detail, *(edit.hunks for edit in message.edits)]) if self.unfolded else ""
        if words not in f"{message.label} {message.text} {detail}".casefold():
            return []
        rows = [row for row, line in enumerate(self._lines(number)) if words in text_of(line).casefold()]
        # Words that wrap, or that a folded line cuts off, are on no one line. The search stops at their message.
        return [Position(number, row) for row in rows or [0]]

    def _lines(self, number: int) -> tuple[Line, ...]:
        agent = self.state.pane.agent if self.state.pane else ""
        hour = self.state.now // HOUR * HOUR
        return message_lines(self._messages[number], agent, self._width, self.unfolded, hour)

    def _shifted(self, position: Position, by: int) -> Position:
        number = position.message
        row = position.line + by
        while row < 0 and number > 0:
            number -= 1
            row += len(self._lines(number))
        while number < len(self._messages) - 1 and row >= len(self._lines(number)):
            row -= len(self._lines(number))
            number += 1
        return Position(number, max(0, row))

    def _last_page(self) -> Position:
        if not self._messages:
            return START
        last = len(self._messages) - 1
        return self._shifted(Position(last, len(self._lines(last))), -self.page)

    def _take_update(self) -> None:
        if self.state.selected != self._pane_id:
            self._start_over()
        update = self.state.update
        if update.subscription.conversation != self._pane_id or update.conversation is self._conversation:
            return
        previous_messages = self._messages
        self._conversation = update.conversation
        self._top = self._relocated(self._top, previous_messages)
        self._match = self._relocated(self._match, previous_messages)
        if self._is_loading_to_start and self._messages:
            self._top = START
        if self._is_loading_to_match:
            self.find(-1)

    def _start_over(self) -> None:
        self._pane_id = self.state.selected
        self._conversation = None
        self._top = None
        self._match = None
        self._is_loading_to_match = False
        self._is_loading_to_start = False

    def _relocated(self, position: Position | None, previous_messages: tuple[Message, ...]) -> Position | None:
        """The same place, after messages have come in at either end. The nearest unchanged message is the guide."""
        if position is None or not self._messages:
            return None
        new_numbers = {id(message): number for number, message in enumerate(self._messages)}
        nearest_first = sorted(range(len(previous_messages)), key=lambda number: abs(number - position.message))
        for old_number in nearest_first:
            new_number = new_numbers.get(id(previous_messages[old_number]))
            if new_number is not None:
                moved = position.message + new_number - old_number
                return Position(clamp(moved, 0, len(self._messages) - 1), position.line)
        message = previous_messages[position.message]
        if message in self._messages:
            return Position(self._messages.index(message), position.line)
        return None

    def draw(self, width: int, height: int) -> Contents:
        self._width = width - 2
        banner = self._banner()[: height // 2]
        self.page = height - len(banner)
        self._take_update()
        pane = self.state.pane
        if pane is None:
            return Contents(placeholder("No agent is selected.", width, height))
        if not has_pane(pane):
            return Contents(placeholder("Its conversation shows again once it is back.", width, height))
        if self._conversation is None:
            why = placeholder(why_no_news(pane), width, height) if is_stale(pane) else []
            return Contents(why, note=arrival_note(pane))
        if not self._messages:
            return Contents(placeholder(self._conversation.note or "Nothing has been said yet.", width, height))
        caption = safe_span(f"/{self.search}", WARNING) if self.search else safe_span(self._conversation.note, QUIET)
        body = indent([*banner, *self._lines_in_view()], gap())
        if is_stale(pane):
            body = list(map(dimmed, body))
        return Contents(body, (caption,) if caption.text else (), stale_note(pane, self.state.now) or self._note())

    def _banner(self) -> list[Line]:
        if self.state.pane and self.state.pane.answers_differ:
            return wrap("≠ The pane's screen does not show this answer.", self._width, WARNING)
        return []

    def _lines_in_view(self) -> list[Line]:
        top = self._top or self._last_page()
        skipped = top.line
        if top == START and not self._lines(0)[0]:
            # The blank line that parts two messages is not needed above the first.
            skipped = 1
        lines: list[Line] = []
        for number in range(top.message, len(self._messages)):
            if len(lines) >= skipped + self.page:
                break
            lines += self._lines(number)
        return [highlight(line, self.search) for line in lines[skipped : skipped + self.page]]

    def _note(self) -> Line:
        if self.earlier_than is not None:
            return (Span("loading earlier messages…", MUTED),)
        if self._top is None:
            return (Span("following", MUTED),)
        more = "+" if self._has_earlier else ""
        key = self.state.keymap.label("bottom")
        return (Span(f"paused at {self._top.message + 1}/{len(self._messages)}{more}, {key} follows", WARNING),)
