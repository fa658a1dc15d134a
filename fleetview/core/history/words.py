"""The words of a search, and how well a turn fits them. A word is found anywhere in a text, as typed, in any case."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from fleetview.core.model.errors import UsageError
from fleetview.core.model.turn import Turn

SNIPPET_LENGTH = 160

_BEFORE_WORD = 40  # characters of a snippet
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LONGEST_SEARCH = 1000


def fold(text: str) -> str:
    """The form in which texts are indexed and compared. The ledger's index depends on it, so it must not change."""
    return _flat(text).casefold()


def _flat(text: str) -> str:
    flat = " ".join(text.split())
    if flat.isascii() and "\0" not in flat:
        return flat
    return unicodedata.normalize("NFC", _UNSTORABLE.sub("\ufffd", flat))


class TurnTexts(NamedTuple):
    """What is searched in one turn, folded."""

    prompt: str
    results: str  # its answers, its partial and its error

    @property
    def whole(self) -> str:
        return f"{self.prompt}\n{self.results}"


class Words:
    """What was typed, split at white space."""

    def __init__(self, typed: str) -> None:
        self.phrase = fold(typed)
        self.each = tuple(dict.fromkeys(self.phrase.split()))
        if not self.each:
            raise UsageError("expected some words to search for")
        if len(self.phrase) > _LONGEST_SEARCH:
            raise UsageError(f"expected at most {_LONGEST_SEARCH:,} characters to search for")
        # The word comes first in each pattern, because the search for a literal beginning is much quicker.
        escaped = {word: re.escape(word) for word in self.each}
        self._alone = {word: re.compile(rf"{text}(?!\w)(?<!\w{text})") for word, text in escaped.items()}

    def score(self, texts: TurnTexts) -> float:
        """0 unless it has every word. It depends on no other turn, so the scores of different hosts compare."""
        whole = texts.whole
        if not all(word in whole for word in self.each):
            return 0.0
        total = 0.0
        for word in self.each:
            total += 4 if self._alone[word].search(whole) else 1
            total += 1 if word in texts.prompt else 0
            total += min(1.5, math.log2(whole.count(word)) / 2)
        has_phrase = " " in self.phrase and self.phrase in whole
        return total / len(self.each) + (3 if has_phrase else 0)

    def snippet(self, turn: Turn) -> str:
        """One line around the words, from the text that has most of them. Of equals, the prompt comes last."""
        texts = [text for text in (turn.answer, turn.late_answer, turn.error, turn.partial, turn.prompt) if text]
        flat = _flat(max(texts, key=self._fit, default=""))
        places = _places([self.phrase], flat) or _places(self.each, flat)
        start = max(0, places[0][0] - _BEFORE_WORD) if places else 0
        space = flat.find(" ", start, start + _BEFORE_WORD // 2)
        if start and space >= 0:
            start = space + 1
        end = start + SNIPPET_LENGTH
        return ("…" if start else "") + flat[start:end] + ("…" if end < len(flat) else "")

    def _fit(self, text: str) -> tuple[bool, int]:
        folded = fold(text)
        return self.phrase in folded, sum(word in folded for word in self.each)

    def places(self, line: str) -> list[tuple[int, int]]:
        """The start and end of each word in a line, in order. They may overlap."""
        return _places(self.each, line)


def _places(words: Iterable[str], line: str) -> list[tuple[int, int]]:
    folded = line.casefold()
    found = []
    for word in words:
        found += [match.span() for match in re.finditer(re.escape(word), folded)]
    if len(folded) != len(line):
        # A character such as ß has become two.
        origins = [position for position, character in enumerate(line) for _ in character.casefold()]
        found = [(origins[start], origins[end - 1] + 1) for start, end in found]
    return sorted(found)
