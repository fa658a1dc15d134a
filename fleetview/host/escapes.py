"""The escape sequences in a captured row: which of them matter, and how they change the current style (SGR)."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fleetview.core.model.screen import CellStyle, Colour

SHIFT_OUT = "\x0e"
SHIFT_IN = "\x0f"
LINE_DRAWING = str.maketrans("`abcdefghijklmnopqrstuvwxyz{|}~+,-.0", "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·→←↑↓▮")

_ANY_SEQUENCE = r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]?|[\]PX^_][^\x07\x1b]*+(?:\x07|\x1b\\)?|[ -/]*+[0-~]?)"
# Control characters, the marks that reorder text, and halves of surrogate pairs. Tabs and shifts are dealt with later.
_UNPRINTABLE = r"[\x00-\x08\n-\r\x10-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_ESCAPES = re.compile(f"{_ANY_SEQUENCE}|{_UNPRINTABLE}")
_RENDITION_OR_ESCAPE = re.compile(rf"\x1b\[([0-9;:]{{0,200}})m|{_ESCAPES.pattern}")
_SGR_CHANGES = re.compile(r"\x1b\[[0-9;]*m|[\x0e\x0f]")
_SHIFTED = re.compile(r"\x0e([^\x0f]*)\x0f?|\x0f")

_RESET = 0
_HIDE = 8
_REVEAL = 28
_FOREGROUND = 38
_BACKGROUND = 48
_UNDERLINE_COLOUR = 58
_SWITCHES: dict[int, dict[str, Any]] = {
    1: {"bold": True},
    2: {"dim": True},
    3: {"italic": True},
    4: {"underline": True},
    7: {"reverse": True},
    9: {"strike": True},
    21: {"underline": True},
    22: {"bold": False, "dim": False},
    23: {"italic": False},
    24: {"underline": False},
    27: {"reverse": False},
    29: {"strike": False},
    39: {"foreground": None},
    49: {"background": None},
    **{30 + index: {"foreground": index} for index in range(8)},
    **{40 + index: {"background": index} for index in range(8)},
    **{90 + index: {"foreground": 8 + index} for index in range(8)},
    **{100 + index: {"background": 8 + index} for index in range(8)},
}


class SgrState(NamedTuple):
    """What tmux carries from the end of one captured row to the start of the next."""

    style: CellStyle = CellStyle()
    hidden: bool = False
    shifted: bool = False  # letters stand for line drawing


def plain(row: str) -> str:
    """A row's text without its escapes. Line drawing is recognised only where it starts within the row."""
    text = _ESCAPES.sub("", row)
    if SHIFT_OUT in text or SHIFT_IN in text:
        text = _SHIFTED.sub(_as_line_drawing, text)
    return text.expandtabs()


def _as_line_drawing(found: re.Match[str]) -> str:
    letters = found[1] or ""
    return letters.replace(SHIFT_OUT, "").translate(LINE_DRAWING)


def simplify(row: str) -> str:
    """The row with only what pyte parses rightly: text, tabs, shifts, and renditions written with semicolons."""
    return _RENDITION_OR_ESCAPE.sub(_simplify_sequence, row)


def sgr_changes(row: str) -> str:
    """Only the sequences of the row that change the SGR state."""
    return "".join(_SGR_CHANGES.findall(simplify(row)))


def apply_rendition(sgr: SgrState, codes: tuple[int, ...]) -> SgrState:
    style = sgr.style
    hidden = sgr.hidden
    remaining = iter(codes or (_RESET,))
    for code in remaining:
        if code in _SWITCHES:
            style = style._replace(**_SWITCHES[code])
        elif code == _RESET:
            style = CellStyle()
            hidden = False
        elif code in (_HIDE, _REVEAL):
            hidden = code == _HIDE
        elif code == _FOREGROUND:
            style = style._replace(foreground=_extended_colour(remaining))
        elif code == _BACKGROUND:
            style = style._replace(background=_extended_colour(remaining))
        elif code == _UNDERLINE_COLOUR:
            _extended_colour(remaining)  # A style does not keep it, but its parameters must be passed over.
    return SgrState(style, hidden, sgr.shifted)


def _extended_colour(codes: Iterator[int]) -> Colour:
    match next(codes, None):
        case 5:
            return min(next(codes, 0), 255)
        case 2:
            return "#" + bytes(min(next(codes, 0), 255) for _ in range(3)).hex()
    return None


def _simplify_sequence(found: re.Match[str]) -> str:
    if found[1] is None:
        return ""
    if ":" not in found[1]:
        return found[0]
    parameters = ";".join(map(_without_colons, found[1].split(";")))
    return f"\x1b[{parameters}m"


def _without_colons(parameter: str) -> str:
    match parameter.split(":"):
        case ["4", style]:
            return "24" if style == "0" else "4"
        case ["38" | "48" | "58" as code, "2", *_, red, green, blue]:
            return f"{code};2;{red};{green};{blue}"
        case ["38" | "48" | "58" as code, "5", index]:
            return f"{code};5;{index}"
        case [code]:
            return code
    return "55"  # "not overlined" changes no style; tmux 3.3 writes an overline as 5:3
