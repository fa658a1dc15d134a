"""Reads a dialog's choices: a numbered list, a list with a cursor, a row of buttons, or a question such as `[y/N]`.

A command that awaits approval can imitate any of them. The CLI draws its own choices below it, so the lowest win.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from fleetview.core.model.parsed_screen import Menu, MenuKind
from fleetview.core.model.screen import CellStyle, Line, Screen
from fleetview.core.screen.canvas import Canvas
from fleetview.core.screen.dialog_rows import DialogRow, dialog_rows, words_of
from fleetview.core.screen.structure import Block

_CURSOR = re.compile(r"[❯›>●◉→▶▸➤] +(?=\S)")
_NUMBERED = re.compile(r"(?P<sign>[❯›>●◉→▶▸➤○◯↑↓] *)?(?P<number>\d{1,2})[.)] +(?=\S)")
_RADIO_BUTTON = re.compile(r"[○◯] +")
_CHECKBOX = re.compile(r"\[[ x✓✔]\] |[☐☑☒] ")
_HINT = re.compile(r"\(?(?:[↑↓←⇆]|(?i:(?:press|use) )?(?i:ctrl\+\w|(?:enter|esc|tab)\b(?:\s*:| to\b))|enter |esc )")
_SIDEWAYS_HINT = re.compile(r"⇆|←/?→")
_UP_AND_DOWN_HINT = re.compile(r"↑/?↓")
_YES_OR_NO = re.compile(r"[\[(] ?y(?:es)?/no? ?[\])][.:?> ]*$", re.IGNORECASE)
_SCROLLS = re.compile(r"[↑↓](?:  .*)?|\(\d+/\d+\)")
_GAP = re.compile(r" {2,}")
_BREAKS_AFTER = re.compile(r"\w[-/]$")
_LONGEST_BUTTON = 30


class DialogReading(NamedTuple):
    """What a dialog asks, and what it offers."""

    text: str = ""
    menu: Menu | None = None


class _FoundMenu(NamedTuple):
    menu: Menu
    first_row: int  # among the dialog's rows


class _Item(NamedTuple):
    row: int  # among the dialog's rows
    column: int  # of its label


def read_dialog(dialog: Block, canvas: Canvas, screen: Screen) -> DialogReading:
    """It has no menu where there are no choices, or where Enter on one would not make that choice."""
    rows = dialog_rows(dialog, canvas)
    found = _yes_or_no(rows) or _buttons(rows, screen) or _list(rows, screen)
    if found:
        return DialogReading(words_of(rows[: found.first_row]), found.menu)
    return DialogReading(words_of(_above_any_cursor(rows)))


def _above_any_cursor(rows: Sequence[DialogRow]) -> Sequence[DialogRow]:
    """The cursor's whole paragraph is left out, so that the rest stays the same when it moves."""
    for number, row in enumerate(rows):
        if _CURSOR.match(row.text) or _number_of(row) == 1:
            return rows[: _paragraph_start(rows, number)]
    return rows


def _paragraph_start(rows: Sequence[DialogRow], number: int) -> int:
    while number > 0 and rows[number - 1].text:
        number -= 1
    return number


def _yes_or_no(rows: Sequence[DialogRow]) -> _FoundMenu | None:
    if rows and _YES_OR_NO.search(rows[-1].text):
        return _FoundMenu(Menu(MenuKind.TYPED, ("Yes", "No")), len(rows))
    return None


# Buttons


def _buttons(rows: Sequence[DialogRow], screen: Screen) -> _FoundMenu | None:
    """They are the last words of the dialog, but for key hints."""
    for number in reversed(range(len(rows))):
        labels = _cells_before_hints(rows[number].text)
        if labels:
            break
    else:
        return None
    if len(labels) < 2 or not all(label[0].isupper() and len(label) <= _LONGEST_BUTTON for label in labels):
        return None

    cursor = _highlighted([(rows[number], label) for label in labels], screen)
    if cursor is None and not any(_SIDEWAYS_HINT.search(row.text) for row in rows[number:]):
        return None
    return _FoundMenu(Menu(MenuKind.BUTTONS, tuple(labels), cursor), number)


def _cells_before_hints(text: str) -> list[str]:
    cells = []
    for cell in _GAP.split(text):
        if not cell or _HINT.match(cell):
            break
        cells.append(cell)
    return cells


# Lists


def _list(rows: Sequence[DialogRow], screen: Screen) -> _FoundMenu | None:
    with_cursor = [number for number, row in enumerate(rows) if _CURSOR.match(row.text)]
    numbered_one = [number for number, row in enumerate(rows) if _number_of(row) == 1]
    cursor_row = max(with_cursor, default=-1)
    first_row = max(numbered_one, default=-1)

    if cursor_row >= 0 and _number_of(rows[cursor_row]):
        items = _numbered_items(rows, cursor_row)
    elif first_row > cursor_row and any(_UP_AND_DOWN_HINT.search(row.text) for row in rows[first_row:]):
        items = _numbered_items(rows, first_row)
    elif cursor_row >= 0:
        items = _aligned_items(rows, cursor_row)
    else:
        return None

    ends = [*(item.row for item in items[1:]), len(rows)]
    labels = tuple(_label(rows[item.row : end], item.column) for item, end in zip(items, ends, strict=False))
    if not labels or any(map(_CHECKBOX.match, labels)):
        return None

    item_rows = [item.row for item in items]
    if cursor_row in item_rows:
        cursor: int | None = item_rows.index(cursor_row)
    else:
        cursor = _highlighted([(rows[row], _first_cell(rows[row], rows[row].column)) for row in item_rows], screen)
    return _FoundMenu(Menu(MenuKind.LIST, labels, cursor), items[0].row)


def _number_of(row: DialogRow) -> int | None:
    found = _NUMBERED.match(row.text)
    return int(found["number"]) if found else None


def _numbered_items(rows: Sequence[DialogRow], known: int) -> list[_Item]:
    """The list that row `known` belongs to. It is empty if its beginning has scrolled out of view."""
    numbered = {}
    for index, row in enumerate(rows):
        found = _NUMBERED.match(row.text)
        if found:
            numbered[index] = (int(found["number"]), row.column + found.start("number"), row.column + found.end())
    known_number, known_column, _ = numbered[known]
    # Numbers of two digits, and rows that wrap, can stand one column further left.
    in_line = [index for index, (_, column, _) in numbered.items() if abs(column - known_column) <= 1]

    chosen = [known]
    for index in reversed([index for index in in_line if index < known]):
        if numbered[index][0] == numbered[chosen[0]][0] - 1:
            chosen.insert(0, index)
    if len(chosen) != known_number:
        return []
    for index in in_line:
        if index > known and numbered[index][0] == len(chosen) + 1:
            chosen.append(index)
    return [_Item(index, numbered[index][2]) for index in chosen]


def _aligned_items(rows: Sequence[DialogRow], cursor_row: int) -> list[_Item]:
    """The rows around the cursor whose labels begin in the same column.

    One row alone may be a search field. A list that scrolls has no numbers that would last.
    """
    column = _label_column(rows[cursor_row])
    items: list[_Item] = []
    for number in range(_paragraph_start(rows, cursor_row), len(rows)):
        row = rows[number]
        if _SCROLLS.fullmatch(row.text):
            return []
        if not row.text or (number > cursor_row and _HINT.match(row.text)):
            break
        start = _label_column(row)
        continues = bool(items) and number != cursor_row and rows[number - 1].wraps_into(row)
        if start == column and not (continues and not row.text[0].isupper()):
            items.append(_Item(number, column))
        elif start < column and not continues:
            if number > cursor_row:
                break
            items.clear()
    return items if len(items) > 1 else []


def _label_column(row: DialogRow) -> int:
    sign = _CURSOR.match(row.text) or _RADIO_BUTTON.match(row.text)
    return row.column + (sign.end() if sign else 0)


def _first_cell(row: DialogRow, column: int) -> str:
    return _GAP.split(row.text[column - row.column :])[0]


def _label(rows: Sequence[DialogRow], column: int) -> str:
    """Its wrapped rows belong to it. A description, beside it or below it, does not."""
    above = rows[0]
    label = _first_cell(above, column)
    if not above.text.endswith(label):
        return label
    for row in rows[1:]:
        is_cut_short = above.text.endswith("…")
        if is_cut_short or not above.wraps_into(row) or row.column > column + 1 or _HINT.match(row.text):
            break
        label += row.text if _BREAKS_AFTER.search(label) else f" {row.text}"
        above = row
    return label


# Cursors that are only a colour


def _highlighted(labels: Sequence[tuple[DialogRow, str]], screen: Screen) -> int | None:
    """The one label that begins on another background than the others, or else in another colour."""
    if screen.coloured is None:
        return None
    first_styles = []
    everywhere: Counter[Hashable] = Counter()
    searched_to: dict[int, int] = {}
    for row, label in labels:
        line = screen.coloured(row.number)
        start = "".join(span.text for span in line).find(label, searched_to.get(row.number, 0))
        if start < 0:
            return None
        searched_to[row.number] = start + len(label)
        styles = _styles(line)
        first_styles.append(styles[start])
        everywhere.update(map(_background, styles))

    backgrounds = [_background(style) for style in first_styles]
    if len(labels) <= 2:
        # Neither of two is the odd one, so the rest of their rows decides what is usual.
        return _odd_one(backgrounds, everywhere)
    if len(set(backgrounds)) > 1:
        return _odd_one(backgrounds, Counter(backgrounds))
    foregrounds: list[Hashable] = [style.foreground for style in first_styles]
    return _odd_one(foregrounds, Counter(foregrounds))


def _odd_one(values: Sequence[Hashable], counts: Counter[Hashable]) -> int | None:
    [(usual, _)] = counts.most_common(1)
    unusual = [index for index, value in enumerate(values) if value != usual]
    return unusual[0] if len(unusual) == 1 else None


def _styles(line: Line) -> list[CellStyle]:
    return [span.ink for span in line for _ in span.text]


def _background(style: CellStyle) -> Hashable:
    return style.background, style.reverse
