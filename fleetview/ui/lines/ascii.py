"""Symbols and rules as ASCII, for terminals and fonts that lack them."""

import unicodedata

from rich.cells import cell_len

_SUBSTITUTES = {
    "+": "╭╮╰╯┌┐└┘├┤┬┴┼┏┓┗┛✓",
    "-": "─╌—–¬",
    "=": "━",
    "|": "│┃▎",
    "#": "╔╗╚╝═║■█▇▆▅▄",
    "_": "▃▂▁",
    ">": "▸▶▷❯›»→↳⏵",
    "<": "←‹",
    "@": "↻",
    "^": "▲↑",
    "v": "↓▾",
    "!": "◆≠⚠",
    "x": "✗†×",
    "0": "∅",
    "o": "○□",
    ".": "·…",
    ":": "⋮",
    "L": "⎿",
    "'": "‘’",
    '"': "“”",
    " ": "\xa0",
}
_ASCII = {glyph: plain for plain, glyphs in _SUBSTITUTES.items() for glyph in glyphs}
_EMOJI_MODIFIERS = "\ufe0f\u200d"


def to_ascii(text: str) -> str:
    """The result has the same width. Letters of any script are someone's words, and stay."""
    if text.isascii():
        return text
    plain = "".join(_ASCII.get(char) or _fallback(char) for char in text)
    return plain + " " * (cell_len(text) - cell_len(plain))


def _fallback(char: str) -> str:
    if char in _EMOJI_MODIFIERS:
        return ""
    is_symbol_or_punctuation = unicodedata.category(char)[0] in "SP"
    return "*" if is_symbol_or_punctuation and not char.isascii() else char
