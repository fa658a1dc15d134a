"""A window onto a screen that is larger than the room for it. The screen is never resized to suit the window."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, StyledScreen
from fleetview.ui.lines.styles import CURSOR
from fleetview.ui.lines.text import crop, gap, restyle, text_of, width_of


def rows_to_show(screen: StyledScreen, height: int, keep: int | None) -> Sequence[int]:
    """The last rows that fit, or earlier ones if the row `keep` would not be among them."""
    if len(screen.lines) <= height:
        return range(len(screen.lines))
    rows = _without_spare_blanks(screen, height, keep)
    first = max(0, len(rows) - height)
    if keep is not None and keep in rows[:first]:
        rows_above = min(1, height - 1)
        first = max(0, rows.index(keep) - rows_above)
    return rows[first : first + height]


def _without_spare_blanks(screen: StyledScreen, height: int, keep: int | None) -> list[int]:
    """Runs of blank rows go first, because a full-screen program has its words at the top and its input at the end."""
    is_blank = [row != keep and not text_of(line).strip() for row, line in enumerate(screen.lines)]
    end = len(is_blank)
    while end and is_blank[end - 1]:
        end -= 1
    spare = [row for row in range(end) if is_blank[row] and (row == 0 or is_blank[row - 1])]
    dropped = set(spare[: max(0, end - height)])
    return [row for row in range(end) if row not in dropped]


def with_cursor(line: Line, column: int) -> Line:
    padded = (*line, gap(max(0, column + 1 - width_of(line))))
    if not text_of(crop(padded, column, 1)):
        return line
    return restyle(padded, column, 1, CURSOR)
