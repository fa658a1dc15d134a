"""Making one choice in a dialog. Each key is pressed only after a look that shows the same dialog."""

from collections.abc import Callable
from typing import NamedTuple

from fleetview.core.choosing import is_chosen_by_escape
from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import TmuxError
from fleetview.core.model.parsed_screen import Menu, MenuKind, ParsedScreen
from fleetview.core.screen.sameness import has_same_words, is_same_label
from fleetview.engine.orders.input import PaneInput
from fleetview.host.keyboard import ENTER
from fleetview.host.mirror import plain

_ESCAPE = "\x1b"
_BETWEEN_LOOKS = 0.03
_PATIENCE = 5.0  # seconds in which a CLI must show that it has taken a key


class _Arrows(NamedTuple):
    back: str
    forward: str


_ARROWS = {MenuKind.LIST: _Arrows("\x1b[A", "\x1b[B"), MenuKind.BUTTONS: _Arrows("\x1b[D", "\x1b[C")}


class DialogKeys:
    """`question` and `menu` are the dialog as a look has just found it. The caller holds the pane's typing lock.

    No digit or letter is used as a shortcut: in some dialogs it chooses, in others it moves the cursor, and in a
    field for text it is text.
    """

    def __init__(self, pane_input: PaneInput, question: str, menu: Menu) -> None:
        self._input = pane_input
        self._question = question
        self._menu = menu

    def choose(self, index: int, has_been_replaced: Callable[[], bool] = lambda: False) -> None:
        """Returns once the dialog has gone. `has_been_replaced` knows of a next one that looks the same."""
        self._input.require_listener()
        label = self._menu.labels[index]
        if self._menu.kind is MenuKind.TYPED:
            self._type_letter(label[0].lower())
        elif is_chosen_by_escape(label):
            # Under the cursor, such a choice can turn into a field for text.
            self._look_again()
            self._input.keyboard.press(_ESCAPE)
        else:
            self._move_to(index)
            self._input.keyboard.press(ENTER)

        if not self._wait_until(lambda: self._has_gone() or has_been_replaced()):
            raise self._input.refusal(f"has had the key for “{label}”, and still shows the dialog")

    def await_input_box(self) -> None:
        """For a few seconds. Another dialog may come first, which the caller's next look will find."""
        self._wait_until(lambda: self._input.parse_now().activity in (Activity.READY, Activity.DIALOG))

    def _move_to(self, index: int) -> None:
        arrows = _ARROWS[self._menu.kind]
        menu = self._look_again()
        for _ in self._menu.labels:
            if menu.cursor is None:
                raise self._input.refusal("does not show which choice its cursor is on, so nothing was chosen")
            if menu.cursor == index:
                break
            self._input.keyboard.press(arrows.forward if menu.cursor < index else arrows.back)
            menu = self._after_move_from(menu.cursor)
        if menu.cursor != index or not is_same_label(menu.labels[index], self._menu.labels[index]):
            raise self._input.refusal("did not put its cursor on that choice, so nothing was chosen")

    def _after_move_from(self, cursor: int) -> Menu:
        """A capture can catch a half-drawn screen, so one that shows something else is not final."""

        def has_moved() -> bool:
            menu = self._same_menu(self._input.parse_now())
            return menu is not None and menu.cursor not in (None, cursor)

        moved = self._wait_until(has_moved)
        menu = self._look_again()
        if not moved:
            raise self._input.refusal("did not move its cursor, so nothing was chosen")
        return menu

    def _type_letter(self, letter: str) -> None:
        """A program that reads whole lines echoes the letter, and waits for Enter. Any other acts on it at once."""
        self._look_again()
        question = self._last_row()
        self._input.keyboard.press(letter)
        self._wait_until(lambda: self._last_row() != question)
        if self._last_row() == question + letter:
            self._input.keyboard.press(ENTER)

    def _last_row(self) -> str:
        rows = ["".join(plain(row).split()) for row in self._input.capture().rows]
        return next((row for row in reversed(rows) if row), "")

    def _look_again(self) -> Menu:
        menu = self._same_menu(self._input.parse_now())
        if menu is None:
            raise self._input.refusal("no longer shows that dialog, so nothing was chosen")
        return menu

    def _same_menu(self, parsed: ParsedScreen) -> Menu | None:
        menu = parsed.menu
        if menu is None or not self._asks_the_same(parsed) or len(menu.labels) != len(self._menu.labels):
            return None
        return menu

    def _asks_the_same(self, parsed: ParsedScreen) -> bool:
        if parsed.activity is not Activity.DIALOG:
            return False
        return parsed.hides_question or has_same_words(self._question, parsed.asks, is_resized=False)

    def _has_gone(self) -> bool:
        """A choice may end the agent, which can leave its last screen behind."""
        try:
            return not self._input.is_alive() or not self._asks_the_same(self._input.parse_now())
        except TmuxError:
            if self._input.is_alive():
                raise
            return True

    def _wait_until(self, condition: Callable[[], bool]) -> bool:
        deadline = self._input.clock.deadline(_PATIENCE)
        while not condition():
            if deadline.has_passed:
                return False
            self._input.clock.sleep(_BETWEEN_LOOKS)
        return True
