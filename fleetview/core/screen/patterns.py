"""The two kinds of regular expression in a rulebook. Both compile on first use, since most are never needed.

`re` cannot be interrupted, and a user's pattern may backtrack for years. So such a pattern has a time limit, which
tries each match somewhere safe before it is made here. Packaged patterns have none, and pay nothing for it.
"""

import re
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Literal, Protocol

_FOLDED_LINE = re.compile(r"\n[ \t]*")
_SPACING_OR_KEPT = re.compile(r"(?:\s|\\s)[+*?]?|\\b|(\\.|\[(?:\\.|[^]\\])+\])")
# An escape and a set of characters are matched only to be passed over.
_POSSESSIVE_GROUP_END = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|(?P<end>\)(?:[*+?]|\{[\d,]+\})\+)")
_HAS_FAULTY_POSSESSIVE_GROUPS = sys.version_info < (3, 11, 5)

Operation = Literal["search", "match", "fullmatch", "findall", "match_each_row"]


class PatternTooSlowError(Exception):
    """A pattern has run out of time. Whoever started the reading starts again without it."""


class TimeLimit(Protocol):
    """The time that one pattern may take."""

    origin: str  # the file, the entry and the key that the pattern came from
    is_exceeded: bool  # once true, it stays true

    def allows(self, regex: re.Pattern[str], operation: Operation, text: str) -> bool:
        """Whether the operation ends in time."""


def squeeze(text: str) -> str:
    """Text as `Words` see it. A narrow pane wraps anywhere, inside words too, so spacing says nothing."""
    return "".join(text.split()).replace("’", "'")


def unsqueeze(words: str, text: str) -> str:
    """Words that were matched in squeezed `text`, with their spaces back."""
    spaced = r"\s*".join(map(re.escape, words)).replace("'", "['’]")
    found = re.search(spaced, text)
    return found[0] if found else words


def unfold(source: str) -> str:
    """A shape without the line breaks and indents that only make it readable."""
    return _FOLDED_LINE.sub("", source)


def guard_possessive_groups(source: str) -> str:
    """The same expression, in a form that Python before 3.11.5, such as Debian 12's, also matches rightly.

    There a group with a possessive repeat keeps some of the text that its last, failed round has passed. A last
    alternative that never matches makes it go back to where that round began.
    """
    return _POSSESSIVE_GROUP_END.sub(lambda found: f"|(?!){found[0]}" if found["end"] else found[0], source)


def _regex_of(source: str, flags: re.RegexFlag) -> re.Pattern[str]:
    if _HAS_FAULTY_POSSESSIVE_GROUPS:
        source = guard_possessive_groups(source)
    return re.compile(source, flags)


class Pattern:
    """A regular expression from a rule file. Match through its methods, since `regex` itself has no time limit."""

    def __init__(self, source: str, time_limit: TimeLimit | None = None) -> None:
        self.source = source
        self.time_limit = time_limit

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return self._compile()

    def _compile(self) -> re.Pattern[str]:
        raise NotImplementedError

    @property
    def is_too_slow(self) -> bool:
        return self.time_limit is not None and self.time_limit.is_exceeded

    def require_in_time(self, operation: Operation, text: str) -> None:
        if self.time_limit and not self.time_limit.allows(self.regex, operation, text):
            raise PatternTooSlowError(self.time_limit.origin)

    def search(self, text: str) -> re.Match[str] | None:
        self.require_in_time("search", text)
        return self.regex.search(text)

    def match(self, text: str) -> re.Match[str] | None:
        self.require_in_time("match", text)
        return self.regex.match(text)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        self.require_in_time("fullmatch", text)
        return self.regex.fullmatch(text)

    def find_all(self, text: str) -> list[re.Match[str]]:
        self.require_in_time("findall", text)
        return list(self.regex.finditer(text))

    def sub(self, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
        self.require_in_time("findall", text)
        return self.regex.sub(replacement, text)


class Shape(Pattern):
    """Matches rows as they are drawn, from the start of one. `\\n` steps to the next row, and `\\Z` is the end."""

    def __init__(self, source: str, time_limit: TimeLimit | None = None) -> None:
        super().__init__(unfold(source), time_limit)

    def _compile(self) -> re.Pattern[str]:
        # Screens are read with a line break before every row: a literal one is found far faster than `^`.
        return _regex_of(f"\n(?:{self.source})", re.MULTILINE)


class Words(Pattern):
    """Matches squeezed text, whatever its letter case."""

    def _compile(self) -> re.Pattern[str]:
        unspaced = _SPACING_OR_KEPT.sub(lambda found: found[1] or "", self.source)
        return _regex_of(unspaced.replace("’", "'"), re.IGNORECASE)
