"""The selected agent's question, in a box above the verdict."""

from typing import NamedTuple

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Dialog, Pane
from fleetview.ui.format.questions import fitted_choice_lines, question_lines
from fleetview.ui.lines.boxes import UNFOCUSED, box
from fleetview.ui.lines.styles import PLAIN, QUIET, TITLE, WARNING, WORKING, bold
from fleetview.ui.lines.text import gap, indent, join, safe_span
from fleetview.ui.state import UiState

LEAST_HEIGHT = 3
_BORDER = UNFOCUSED._replace(style=WARNING)


class QuestionBox(NamedTuple):
    """The box as it is drawn."""

    lines: list[Line]
    is_whole: bool  # No part of the question had to be left out. The choices may have been cut.


def question_box(state: UiState, pane: Pane, dialog: Dialog, width: int, most_height: int) -> QuestionBox:
    body = question_lines(dialog, width - 4)
    room = most_height - 2
    is_whole = len(body) <= room
    if is_whole:
        body += fitted_choice_lines(dialog.choices, width - 4, room - len(body))
    else:
        body = [*body[: room - 1], (Span(f"… {len(body) - room + 1} more lines", QUIET),)]
    title = (Span("◆ ", WARNING), safe_span(pane.name, bold(WARNING)), Span(" asks", WARNING))
    lines = box(indent(body, gap()), width, len(body) + 2, _BORDER, title, _keys(state, pane, is_whole))
    return QuestionBox(lines, is_whole)


def _keys(state: UiState, pane: Pane, is_whole: bool) -> Line:
    if state.read_only:
        return ()
    if state.answer_guard.is_answered(pane):
        return (Span("answered", WORKING),)
    words = {"approve": "approve", "deny": "deny", "choose": "choose by number"} if is_whole else {"choose": "read all"}
    hints = [(Span(state.keymap.label(action), TITLE), Span(f" {word}", PLAIN)) for action, word in words.items()]
    return join(hints, gap(2))
