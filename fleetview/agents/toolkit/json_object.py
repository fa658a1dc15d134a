"""JSON that someone else wrote. A field that is missing, or of another type, reads as empty."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from fleetview.host.tail import head_of

_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_NUMBER = 1e15
_LARGEST_DOCUMENT = 32 << 20
_LAST_SECOND = 1e11  # in the year 5138; anything later counts milliseconds


class JsonObject:
    """One JSON object. Methods take the keys that lead down to a value."""

    __slots__ = ("_values",)

    def __init__(self, values: object = None) -> None:
        self._values: dict[str, Any] = values if isinstance(values, dict) else {}

    @classmethod
    def parse(cls, source: object) -> "JsonObject":
        """Empty unless `source` is the text of a JSON object."""
        if not source or not isinstance(source, bytes | str):
            return cls()
        try:
            return cls(msgspec.json.decode(source))
        except (ValueError, RecursionError, msgspec.DecodeError):
            return cls._parse_leniently(source)

    @classmethod
    def _parse_leniently(cls, source: bytes | str) -> "JsonObject":
        """`json` is slower, but takes half an emoji, which JavaScript writes when it cuts a string."""
        if isinstance(source, bytes):
            source = source.decode("utf-8-sig", "replace")
        try:
            return cls(json.loads(source))
        except (ValueError, RecursionError):
            return cls()

    @classmethod
    def load(cls, path: str | Path) -> "JsonObject":
        """Empty unless the file can be read and holds a JSON object."""
        return cls.parse(head_of(path, _LARGEST_DOCUMENT))

    def __bool__(self) -> bool:
        return bool(self._values)

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def names(self) -> list[str]:
        return [_encodable(name) for name in self._values]

    def _value(self, keys: tuple[str, ...]) -> object:
        if len(keys) == 1:
            return self._values.get(keys[0])
        value: object = self._values
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _list(self, keys: tuple[str, ...]) -> list[object]:
        value = self._value(keys)
        return value if isinstance(value, list) else []

    def pick(self, *paths: str) -> dict[str, object]:
        """The values at these dotted paths, of whatever type. Those that are missing or empty are left out."""
        values = {path: self._value(tuple(path.split("."))) for path in paths}
        return {path: value for path, value in values.items() if value not in (None, [], {})}

    def child(self, *keys: str) -> "JsonObject":
        return JsonObject(self._value(keys))

    def children(self, *keys: str) -> list["JsonObject"]:
        return [JsonObject(item) for item in self._list(keys) if isinstance(item, dict)]

    def text(self, *keys: str) -> str:
        # This runs many times for each row, so the usual case of one key and plain ASCII makes no further call.
        value = self._values.get(keys[0]) if len(keys) == 1 else self._value(keys)
        if not isinstance(value, str):
            return ""
        return value if value.isascii() else _encodable(value)

    def texts(self, *keys: str) -> list[str]:
        return [_encodable(item) for item in self._list(keys) if isinstance(item, str)]

    def prose(self, *keys: str) -> str:
        """Content in either of its usual shapes: a string, or a list of blocks of which some have a `text`."""
        plain = self.text(*keys)
        if plain:
            return plain
        texts = [block.text("text") for block in self.children(*keys)]
        return "\n\n".join(text for text in texts if text)

    def flag(self, *keys: str) -> bool:
        return self._value(keys) is True

    def number(self, *keys: str) -> float | None:
        """None unless the value is a number that could be a count or a time."""
        value = self._value(keys)
        if type(value) is not int and type(value) is not float:  # a bool is no number
            return None
        return float(value) if 0 <= value < _LARGEST_NUMBER else None

    def count(self, *keys: str) -> int:
        return int(self.number(*keys) or 0)

    def time(self, *keys: str) -> float | None:
        """Epoch seconds, from ISO 8601, epoch seconds or epoch milliseconds."""
        value = self._value(keys)
        if not isinstance(value, str):
            number = self.number(*keys)
            return None if number is None else _epoch_seconds(number)
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC)
        return moment.timestamp()


def _epoch_seconds(number: float) -> float | None:
    if number < _LAST_SECOND:
        return number
    if number < _LAST_SECOND * 1000:
        return number / 1000
    return None


def _encodable(text: str) -> str:
    """JavaScript cuts strings in the middle of an emoji, and half of one can be neither stored nor printed."""
    return _SURROGATE.sub("\ufffd", text)
