"""An agent's question and its numbered choices, as lines."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Dialog
from fleetview.ui.lines.styles import STRONG, WARNING, bold
from fleetview.ui.lines.text import gap, indent, join, safe_span, width_of, wrap

_SPACING = 4


def question_lines(dialog: Dialog, width: int) -> list[Line]:
    return wrap(dialog.question or "Its question could not be read.", width, STRONG)


def choice_lines(choices: Sequence[str], width: int) -> list[Line]:
    """One below the other."""
    lines: list[Line] = []
    for number, label in enumerate(choices, 1):
        marker = _marker(number)
        first, *others = wrap(label, width - len(marker.text))
        lines += [(marker, *first), *indent(others, gap(len(marker.text)))]
    return lines


def compact_choice_lines(choices: Sequence[str], width: int) -> list[Line]:
    """Side by side, if they fit."""
    row = join(((_marker(number), safe_span(label)) for number, label in enumerate(choices, 1)), gap(_SPACING))
    return [row] if choices and width_of(row) <= width else choice_lines(choices, width)


def _marker(number: int) -> Span:
    return Span(f"{number}. ", bold(WARNING))
