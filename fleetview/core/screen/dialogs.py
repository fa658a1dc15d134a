"""Knows a dialog that no frame describes by what all dialogs share: choices, a cursor on one of them, and key hints.

One of these alone proves little, since an answer can hold a list and a spinner has a key hint. So the choices must be
numbered or have hints beside them, and hints without choices must name two keys.
"""

import re
from enum import IntEnum

from fleetview.core.screen.canvas import first_of_last_rows

_MOST_ROWS = 40
_ROWS_WITH_HINTS = 4
_ROWS_BELOW_CHOICES = 12
_LINES = "─━═╌▔▄▀"
_MARGIN = " │┃║"
_BORDERS = _MARGIN + _LINES + "╭╮╰╯┌┐└┘"

_CONVERSATION = re.compile(r"[●⏺•◦✦✻✽✶✳✢■∷▸✕ℹ] (?!\d+\. )")
_PROMPT = re.compile(r" ?[❯›>] ")
_TOP_EDGE = re.compile(rf"(?: *[╭┌]| ?)[{_LINES}]{{8}}")
_CURSOR = re.compile(rf"[{_MARGIN}]*[❯›>●◉→▶▸➤] +(?=\S)")
# A number or a key before the label, as in "2. No" or "[q] Quit", or a key after it, as in "Skip (esc or n)".
_HAS_KEY = re.compile(r"(?:\d{1,2}[.)]|\[\w\]) |.*\((?:[a-z]|tab|shift\+tab|enter|esc(?: or \w)*)\)$")
_KEY_HINT = re.compile(
    r"(?<![\w+])(?P<key>enter|return|⏎|↵|esc(?:ape)?|space|arrow keys|arrows|[↑↓←→⇆]|q)"
    r"(?: or [\w+]+|/[\w+]+)?(?::| to)? "
    r"(?:select|choose|confirm|accept|approve|submit|continue|proceed|save|change|toggle|apply|view|open|resume"
    r"|navigate|move|browse|scroll|switch|cancel|close|dismiss|(?:go )?back|exit|quit|skip|reject)\b",
    re.IGNORECASE,
)
_AWAITS_A_KEY = re.compile(
    r"press (?:any key|enter|return|esc|\w) to (?:continue|exit|close|cancel|go back)\W*", re.IGNORECASE
)
_ANY_HINT = re.compile(r"(?<![\w+])(?P<key>enter|esc|space|tab|[a-z]) to [a-z]", re.IGNORECASE)
_LETTER_HINT = re.compile(r"(?:  | · )(?P<key>[a-z]) [a-z]{2,}(?=  | · |$)")
_YES_OR_NO = re.compile(r"\? *[\[(] ?y(?:es)?/no? ?[\])][: ]*$", re.IGNORECASE)
_WORK_HINT = re.compile(r"to (?:interrupt|stop)\b|esc to cancel, \d", re.IGNORECASE)

_WORD = re.compile(r"[^\W\d]{2}")
_NEW_SENTENCE = re.compile(r"\n(?![a-z])")
_QUESTION = re.compile(r".{2,}?\S\?(?= |$)")


class _Choices(IntEnum):
    NONE = 0
    ALIGNED = 1  # a cursor, and another row whose text starts in the same column
    KEYED = 2  # and both have a number or a key


def find_dialog(text: str, *, hints_from: int | None = None) -> int | None:
    """The offset of the line break before the dialog at the bottom of a canvas, if there is one.

    `hints_from` is where something starts that may be an input box. A draft can hold a numbered list, so only key
    hints at or below that offset then prove a dialog.
    """
    all_rows = text.split("\n")[1:]
    rows = _below_conversation(all_rows[first_of_last_rows(all_rows, _MOST_ROWS) :])
    hinted = _hinted_rows(rows)
    keys = {key for number in hinted for key in _keys_named(rows[number])}
    if hints_from is not None and not (hinted and _offset_of(text, rows, hinted[-1]) >= hints_from):
        return None
    if any(_WORK_HINT.search(row) for row in rows[-_ROWS_WITH_HINTS:]):
        return None

    choices, cursor = _find_choices(rows)
    is_at_bottom = sum(1 for row in rows[cursor:] if row.strip(_BORDERS)) <= _ROWS_BELOW_CHOICES
    if (choices and keys) or (choices is _Choices.KEYED and is_at_bottom):
        return _offset_of(text, rows, _top(rows, cursor))
    if len(keys) > 1 or (hinted and _AWAITS_A_KEY.fullmatch(rows[hinted[-1]].strip(_BORDERS))):
        return _offset_of(text, rows, _top(rows, hinted[0]))
    if rows and _YES_OR_NO.search(rows[-1]):
        return _offset_of(text, rows, len(rows) - 1)
    return None


def question_of(dialog: str) -> str:
    """The first sentence that asks something, or else the heading. A row in lower case continues the last."""
    rows = "\n".join(row.strip(_BORDERS).removeprefix("> ") for row in dialog.split("\n"))
    sentences = [part.strip() for part in _NEW_SENTENCE.split(rows) if _WORD.search(part)]
    for sentence in sentences:
        question = _QUESTION.match(" ".join(sentence.split()))
        if question:
            return question[0]
    if not sentences:
        return ""
    # Tabs and hints may share the heading's row.
    heading = next(cell for cell in sentences[0].split("  ") if _WORD.search(cell))
    return " ".join(heading.split())


def _offset_of(text: str, rows: list[str], number: int) -> int:
    """`rows` are the last of the text."""
    return len(text) - sum(len(row) + 1 for row in rows[number:])


def _below_conversation(rows: list[str]) -> list[str]:
    """The rows below the last paragraph that begins with a bullet of the conversation."""
    start = 0
    is_in_paragraph = False
    for number, row in enumerate(rows):
        if _CONVERSATION.match(row):
            is_in_paragraph = True
        elif not row or _TOP_EDGE.match(row):
            is_in_paragraph = False
        if is_in_paragraph:
            start = number + 1
    return rows[start:]


def _hinted_rows(rows: list[str]) -> list[int]:
    with_text = [number for number, row in enumerate(rows) if row.strip(_BORDERS)]
    last = with_text[-_ROWS_WITH_HINTS:]
    return [number for number in last if _KEY_HINT.search(rows[number]) or _AWAITS_A_KEY.search(rows[number])]


def _keys_named(row: str) -> set[str]:
    """Beside one hint that only a dialog gives, a key counts whatever it is said to do."""
    hints = list(_KEY_HINT.finditer(row))
    if hints:
        hints += [*_ANY_HINT.finditer(row), *_LETTER_HINT.finditer(row)]
    return {hint["key"].lower() for hint in hints}


def _find_choices(rows: list[str]) -> tuple[_Choices, int]:
    """The strongest sign of a list with a cursor, and the cursor's row. Of two alike, the lower is the newer."""
    best = (_Choices.NONE, 0)
    for number, row in enumerate(rows):
        cursor = _CURSOR.match(row)
        if cursor:
            best = max(best, (_choices_around(rows, number, cursor.end()), number))
    return best


def _choices_around(rows: list[str], cursor: int, column: int) -> _Choices:
    others = [row[column:].rstrip(_BORDERS) for row in _paragraph(rows, cursor) if _starts_at(row, column)]
    if not others:
        return _Choices.NONE
    is_keyed = _HAS_KEY.match(rows[cursor][column:].rstrip(_BORDERS)) and any(map(_HAS_KEY.match, others))
    return _Choices.KEYED if is_keyed else _Choices.ALIGNED


def _paragraph(rows: list[str], number: int) -> list[str]:
    first = number
    while first > 0 and rows[first - 1].strip(_MARGIN):
        first -= 1
    last = number
    while last + 1 < len(rows) and rows[last + 1].strip(_MARGIN):
        last += 1
    return rows[first : last + 1]


def _starts_at(row: str, column: int) -> bool:
    return not row[:column].strip(_MARGIN + "○◯") and row[column : column + 1] not in ("", " ")


def _top(rows: list[str], lowest: int) -> int:
    """A dialog reaches up to its top edge, or else to two blank rows or to a prompt."""
    has_text = False
    for number in range(lowest - 1, -1, -1):
        row = rows[number]
        if has_text and _TOP_EDGE.match(row):
            return number
        is_gap = not row and not rows[number + 1]
        if _PROMPT.match(row) or (has_text and is_gap and not any(map(_TOP_EDGE.match, rows[:number]))):
            return number + 1
        has_text = has_text or _is_prose(row)
    return 0


def _is_prose(row: str) -> bool:
    return bool(_WORD.search(row)) and not _KEY_HINT.search(row)
