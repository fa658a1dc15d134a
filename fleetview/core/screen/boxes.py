"""Knows an input box that no frame describes by what input boxes share: a prompt sign, and edges or key hints."""

import re

from fleetview.core.screen.patterns import Shape

_EDGE = r"[ ]{0,2}[╭╰┌└]?[─━═╌▄▀].*[─━═╌▄▀]{4}.*"
_BAR = r"[ ]{0,2}[│┃]?"
# In a menu the same sign is the cursor, and stands indented before a number.
_SIGN = r" {0,2}[>❯›»⟩→](?! \d+\. )(?: |$)"

_BETWEEN_EDGES = Shape(
    rf"""
    (?P<box>
      {_EDGE}\n
      (?:[>❯›»](?: |$)|{_BAR}{_SIGN}|{_BAR}(?= *[│┃]?\n{_EDGE}))(?P<draft>.*(?:\n(?!{_EDGE})(?:[ │┃].*)?$){{0,20}}+)\n
      {_EDGE}
    )
    (?P<footer>(?:\n.*){{0,8}}+)\Z"""
)
_ABOVE_HINTS = Shape(
    rf"""
    (?P<box>(?:{_SIGN}| ?[▌┃](?: |$))(?P<draft>.*))
    (?P<footer>\n{{1,3}} *(?=.*(?:\bsend\b|newline|for shortcuts|for commands)).*(?:\n.+)?)\Z"""
)


def find_input_box(text: str) -> re.Match[str] | None:
    """The groups are those of a frame."""
    return _BETWEEN_EDGES.search(text) or _ABOVE_HINTS.search(text)
