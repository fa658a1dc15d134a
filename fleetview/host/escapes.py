"""The escape sequences in a captured row: which of them matter, and what they do to the pen."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fleetview.core.model.screen import CellStyle, Colour

SHIFT_OUT, SHIFT_IN = "\x0e", "\x0f"
LINE_DRAWING = str.maketrans("`abcdefghijklmnopqrstuvwxyz{|}~+,-.0", "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·→←↑↓▮")

_ANY_SEQUENCE = r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]?|[\]PX^_][^\x07\x1b]*+(?:\x07|\x1b\\)?|[ -/]*+[0-~]?)"
# Control characters, the marks that reorder text, and halves of surrogate pairs. Tabs and shifts are dealt with later.
_UNPRINTABLE = r"[\x00-\x08\n-\r\x10-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_ESCAPES = re.compile(f"{_ANY_SEQUENCE}|{_UNPRINTABLE}")
_RENDITION_OR_ESCAPE = re.compile(rf"\x1b\[([0-9;:]{{0,200}})m|{_ESCAPES.pattern}")
_PEN_CHANGES = re.compile(r"\x1b\[[0-9;]*m|[\x0e\x0f]")
_SHIFTED = re.compile(r"\x0e([^\x0f]*)\x0f?|\x0f")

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
    **{first + n: {"foreground": base + n} for first, base in ((30, 0), (90, 8)) for n in range(8)},
    **{first + n: {"background": base + n} for first, base in ((40, 0), (100, 8)) for n in range(8)},
}


class Pen(NamedTuple):
    """What tmux carries from the end of one captured row to the start of the next."""

    ink: CellStyle = CellStyle()
    hidden: bool = False
    shifted: bool = False  # letters stand for line drawing


def plain(row: str) -> str:
    """A row's text without its escapes. Line drawing is recognised only where it starts within the row."""
    text = _ESCAPES.sub("", row)
    if SHIFT_OUT in text or SHIFT_IN in text:
        text = _SHIFTED.sub(lambda found: (found[1] or "").replace(SHIFT_OUT, "").translate(LINE_DRAWING), text)
    return text.expandtabs()


def simplify(row: str) -> str:
    """The row with only what pyte parses rightly: text, tabs, shifts, and renditions written with semicolons."""
    return _RENDITION_OR_ESCAPE.sub(_simplify_sequence, row)


def pen_changes(row: str) -> str:
    return "".join(_PEN_CHANGES.findall(simplify(row)))


def apply_rendition(pen: Pen, codes: tuple[int, ...]) -> Pen:
    ink, hidden = pen.ink, pen.hidden
    remaining = iter(codes or (0,))
    for code in remaining:
        if code in (38, 48, 58):
            colour = _extended_colour(remaining)  # 58 colours the underline, which an ink does not keep
            ink = {38: ink._replace(foreground=colour), 48: ink._replace(background=colour)}.get(code, ink)
        elif code in (0, 8, 28):
            ink, hidden = ink if code else CellStyle(), code == 8
        elif code in _SWITCHES:
            ink = ink._replace(**_SWITCHES[code])
    return Pen(ink, hidden, pen.shifted)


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
    return f"\x1b[{';'.join(map(_without_colons, found[1].split(';')))}m" if ":" in found[1] else found[0]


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
    return "55"  # "not overlined" changes no ink; tmux 3.3 writes an overline as 5:3
