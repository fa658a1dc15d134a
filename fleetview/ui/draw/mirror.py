"""A window onto a pane's picture. The pane is never resized to suit it."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, StyledScreen
from fleetview.core.model.view import Pane
from fleetview.ui.draw.inks import CURSOR
from fleetview.ui.draw.lines import crop, gap, repaint, text_of, width_of


def cited_row(pane: Pane) -> int | None:
    """The screen's row that decided the verdict, or else the one that agrees with it."""
    marked = [evidence for evidence in pane.evidence if evidence.row is not None]
    return next((each.row for each in marked if each.decided), next((each.row for each in marked if each.agrees), None))


def telling_rows(picture: StyledScreen, height: int, keep: int | None) -> Sequence[int]:
    """The rows to show when there is not room for all: the last ones, reaching up to `keep` if need be.

    Runs of blank rows go first, because a full-screen agent has its words at the top and its input at the bottom.
    """
    if len(picture.lines) <= height:
        return range(len(picture.lines))
    blank = [row != keep and not text_of(line).strip() for row, line in enumerate(picture.lines)]
    rows = list(range(max((row + 1 for row, empty in enumerate(blank) if not empty), default=0)))
    spare = [row for row in rows if blank[row] and (row == 0 or blank[row - 1])]
    dropped = set(spare[: max(0, len(rows) - height)])
    rows = [row for row in rows if row not in dropped]
    first = max(0, len(rows) - height)
    if keep in rows[:first]:
        first = max(0, rows.index(keep) - min(1, height - 1))
    return rows[first : first + height]


def with_cursor(line: Line, column: int) -> Line:
    padded = (*line, gap(max(0, column + 1 - width_of(line))))
    return repaint(padded, column, 1, CURSOR) if text_of(crop(padded, column, 1)) else line
