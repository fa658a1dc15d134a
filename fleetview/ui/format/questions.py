"""An agent's question and its numbered choices, as lines."""

import math
from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Dialog
from fleetview.ui.lines.styles import STRONG, WARNING, bold
from fleetview.ui.lines.text import fit, gap, indent, join, safe_span, width_of, wrap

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


def fitted_choice_lines(choices: Sequence[str], width: int, most_rows: int) -> list[Line]:
    """Whole if they fit, side by side or one below the other. Otherwise their labels are cut."""
    if not choices or most_rows < 1:
        return []
    labels = [(_marker(number), safe_span(label)) for number, label in enumerate(choices, 1)]
    side_by_side = join(labels, gap(_SPACING))
    if width_of(side_by_side) <= width:
        return [side_by_side]
    stacked = choice_lines(choices, width)
    if len(stacked) <= most_rows:
        return stacked
    columns = math.ceil(len(labels) / most_rows)
    column_width = (width + _SPACING) // columns - _SPACING
    cut = [fit(label, column_width) for label in labels]
    return [join(cut[first : first + columns], gap(_SPACING)) for first in range(0, len(cut), columns)]


def _marker(number: int) -> Span:
    return Span(f"{number}. ", bold(WARNING))
