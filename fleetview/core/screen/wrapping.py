"""Gets text back out of the rows that it was wrapped into."""

import re
from itertools import pairwise

from fleetview.core.screen.canvas import Canvas
from fleetview.core.screen.rules import Layout, Region
from fleetview.core.screen.structure import Block

_LONGEST_NOTICE = 4000
_SINGLE_PARAGRAPH = frozenset({Region.NOTICE, Region.ERROR, Region.OUTPUT, Region.STATUS, Region.END})
_RIGHT_BORDER = re.compile(r"│[█▄▀]?$", re.MULTILINE)
_BREAKS_AFTER = re.compile(r"(?:\w-|\S/)$")
_ENDS_A_WORD = re.compile(r"\(?\w+[:,.]")
_NARROWEST_FULL_ROW = 24


def without_borders(block: Block, layout: Layout) -> str:
    """An answer keeps its bars, which belong to its tables."""
    if not layout.border or block.region is Region.ANSWER:
        return block.text
    without_left = layout.border.sub("\n", "\n" + block.text)
    return _RIGHT_BORDER.sub("", without_left)[1:]


def wording(block: Block, layout: Layout) -> str:
    """What rules are matched against. A notice stops at a blank row, so that nothing below is taken for its words."""
    text = without_borders(block, layout)
    if block.region in _SINGLE_PARAGRAPH:
        text = text.partition("\n\n")[0]
    return text[:_LONGEST_NOTICE]


def join_rows(text: str) -> str:
    """One line, with a space at each break that did not fall inside a word."""
    rows = [row.strip() for row in text.split("\n") if row.strip()]
    if len(rows) < 2:
        return "".join(rows)
    width = max(*map(len, rows), _NARROWEST_FULL_ROW)
    return rows[0] + "".join(_joint(above, below, width) + below for above, below in pairwise(rows))


def _joint(above: str, below: str, width: int) -> str:
    """What stood at a row break: nothing if the break fell inside a word, and otherwise a space."""
    left = above.rpartition(" ")[2]
    right = below.partition(" ")[0]
    too_long_for_a_row = len(above) == width and len(left + right) > width and not _ENDS_A_WORD.fullmatch(left)
    return "" if too_long_for_a_row or _BREAKS_AFTER.search(left[-2:]) else " "


def dedented(block: Block, canvas: Canvas, layout: Layout) -> str:
    """The block's rows, without the indent that lines them up under its first."""
    margin = canvas.column_at(block.offset)
    first, *others = without_borders(block, layout).split("\n")
    rows = [row[margin:] if row[:margin].isspace() else row.lstrip() for row in others]
    return "\n".join([first, *(row.rstrip() for row in rows)]).strip()
