"""JSON that someone else wrote. A field that is missing, or of another type, reads as empty."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fleetview.host.tail import head_of

_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_NUMBER = 1e15
_LARGEST_DOCUMENT = 32 << 20
_LAST_SECOND = 1e11  # in the year 5138; anything later counts milliseconds


class Fields:
    """One JSON object. Methods take the keys that lead down to a value."""

    __slots__ = ("_values",)

    def __init__(self, values: object = None) -> None:
        self._values: dict[str, Any] = values if isinstance(values, dict) else {}

    @classmethod
    def parse(cls, source: object) -> "Fields":
        """Empty unless `source` is the text of a JSON object."""
        if isinstance(source, bytes):
            source = source.decode("utf-8-sig", "replace")
        try:
            return cls(json.loads(source) if isinstance(source, str) else None)
        except (ValueError, RecursionError):
            return cls()

    @classmethod
    def load(cls, path: str | Path) -> "Fields":
        return cls.parse(head_of(path, _LARGEST_DOCUMENT))

    def __bool__(self) -> bool:
        return bool(self._values)

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def names(self) -> list[str]:
        return [_encodable(name) for name in self._values]

    def _value(self, keys: tuple[str, ...]) -> object:
        value: object = self._values
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _list(self, keys: tuple[str, ...]) -> list[object]:
        value = self._value(keys)
        return value if isinstance(value, list) else []

    def child(self, *keys: str) -> "Fields":
        return Fields(self._value(keys))

    def children(self, *keys: str) -> list["Fields"]:
        return [Fields(item) for item in self._list(keys) if isinstance(item, dict)]

    def text(self, *keys: str) -> str:
        value = self._value(keys)
        return _encodable(value) if isinstance(value, str) else ""

    def texts(self, *keys: str) -> list[str]:
        return [_encodable(item) for item in self._list(keys) if isinstance(item, str)]

    def prose(self, *keys: str) -> str:
        """Content in either of its usual shapes: a string, or a list of blocks of which some have a `text`."""
        return self.text(*keys) or "\n\n".join(text for block in self.children(*keys) if (text := block.text("text")))

    def flag(self, *keys: str) -> bool:
        return self._value(keys) is True

    def number(self, *keys: str) -> float | None:
        value = self._value(keys)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return float(value) if 0 <= value < _LARGEST_NUMBER else None

    def count(self, *keys: str) -> int:
        return int(self.number(*keys) or 0)

    def time(self, *keys: str) -> float | None:
        """Epoch seconds, from ISO 8601, epoch seconds or epoch milliseconds."""
        if (number := self.number(*keys)) is not None:
            return number if number < _LAST_SECOND else number / 1000 if number < _LAST_SECOND * 1000 else None
        try:
            moment = datetime.fromisoformat(self.text(*keys))
        except ValueError:
            return None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _encodable(text: str) -> str:
    """JavaScript cuts strings in the middle of an emoji, and half of one can be neither stored nor printed."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
