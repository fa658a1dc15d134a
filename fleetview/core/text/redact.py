"""Keeping keys out of whatever is stored or shown."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any, TypeVar

T = TypeVar("T")

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST = 12
_END = 8  # however a screen wraps a key, one end of this length stays in one piece
_WORD = re.compile(r"[\w+/=.-]{4,}", re.ASCII)
_KEY_LIKE = re.compile(
    r"\b(?:sk|pk|rk|key|xox[a-z]|gh[a-z]|github_pat|glpat|hf|gsk|xai)[-_][\w-]{12,}"
    r"|\b(?:AIza|AKIA|ASIA|ya29\.|eyJ)[\w.-]{12,}"
    r"|(?<=[Bb]earer )[\w.~+/=-]{12,}"
    r"|(?:(?<=KEY=)|(?<=TOKEN=)|(?<=SECRET=)|(?<=PASSWORD=))[^\s\"'\\]{8,}",
    re.ASCII,
)


class Redactor:
    """The keys in agents' environments. They are held in memory only, to be masked wherever an agent prints one."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def learn(self, environment: Mapping[str, str]) -> None:
        named = (value.strip() for name, value in environment.items() if _SECRET_NAME.search(name))
        self._known.update(value for value in named if len(value) >= _SHORTEST and not value.startswith("/"))

    def mask(self, text: str) -> str:
        """The result is as long as the text, so that a screen keeps its shape."""
        present = [secret for secret in self._known if secret[:_END] in text or secret[-_END:] in text]
        for secret in present:
            text = text.replace(secret, "*" * len(secret))
        return _WORD.sub(lambda word: _masked_piece(word[0], present), text) if present else text

    def mask_within(self, value: T) -> T:
        """Mask every text in a record."""
        masked: Any = value
        if isinstance(value, str) and not isinstance(value, Enum):
            masked = self.mask(value)
        elif self._known and is_dataclass(value) and not isinstance(value, type):
            parts = ((field.name, getattr(value, field.name)) for field in fields(value) if field.name != "id")
            changes = {name: clean for name, part in parts if (clean := self.mask_within(part)) != part}
            masked = replace(value, **changes) if changes else value
        result: T = masked
        return result


def _masked_piece(word: str, secrets: Iterable[str]) -> str:
    """Mask what a wrap has left of a key: its beginning, a middle row, or its end."""
    for secret in secrets:
        if len(word) >= _SHORTEST and word in secret:
            return "*" * len(word)
        start = word.find(secret[:_END])
        if start >= 0 and secret.startswith(word[start:]) and len(word) - start >= _SHORTEST:
            return word[:start].ljust(len(word), "*")
        end = word.find(secret[-_END:]) + _END
        if end >= _END and secret.endswith(word[:end]):
            return word[end:].rjust(len(word), "*")
    return word


def mask_key_like(text: str) -> str:
    """For text that is about to be shared, where it is better to mask too much."""
    return _KEY_LIKE.sub(lambda found: "*" * len(found[0]), text)
