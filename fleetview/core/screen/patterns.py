"""The two kinds of regular expression in a rulebook. Both compile on first use, since most are never needed."""

import re
from functools import cached_property

_FOLDED_LINE = re.compile(r"\n[ \t]*")
_SPACING_OR_KEPT = re.compile(r"(?:\s|\\s)[+*?]?|\\b|(\\.|\[(?:\\.|[^]\\])+\])")


def squeeze(text: str) -> str:
    """Text as `Words` see it. A narrow pane wraps anywhere, inside words too, so spacing says nothing."""
    return "".join(text.split()).replace("’", "'")


class Shape:
    """Matches rows as they are drawn, from the start of one. `\\n` steps to the next row, and `\\Z` is the end."""

    def __init__(self, source: str) -> None:
        self.source = _FOLDED_LINE.sub("", source)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        # Screens are read with a line break before every row: a literal one is found far faster than `^`.
        return re.compile(f"\n(?:{self.source})", re.MULTILINE)


class Words:
    """Matches squeezed text, whatever its letter case."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def regex(self) -> re.Pattern[str]:
        unspaced = _SPACING_OR_KEPT.sub(lambda found: found[1] or "", self.source)
        return re.compile(unspaced.replace("’", "'"), re.IGNORECASE)


def unsqueeze(words: str, text: str) -> str:
    """Words that were matched in squeezed `text`, with their spaces back."""
    found = re.search(r"\s*".join(map(re.escape, words)).replace("'", "['’]"), text)
    return found[0] if found else words
