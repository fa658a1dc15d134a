"""Between the engine's objects and the JSON that `schema` describes."""

import json
import logging
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
Json = dict[str, Any]

_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, msgspec.ValidationError)


def to_json(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        # A text may hold a lone surrogate. `json` escapes one, at ten times the cost.
        return json.dumps(msgspec.to_builtins(value))


def from_json(text: str, shape: Any = Any) -> Any:
    """With no shape, it gives plain dicts and lists."""
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(text), shape)  # `json` takes a lone surrogate, at thrice the cost


def encode(value: object, shape: Any) -> str:
    return to_json(msgspec.convert(value, shape, from_attributes=True))


def to_fields(value: object, shape: Any) -> Json:
    """What `encode` would write, for a caller that stores some of it elsewhere."""
    fields: Json = msgspec.to_builtins(msgspec.convert(value, shape, from_attributes=True))
    return fields


def from_fields(fields: object, shape: Any, kind: type[T]) -> T:
    return msgspec.convert(msgspec.convert(fields, shape), kind, from_attributes=True)


def decode(details: str, shape: Any, kind: type[T]) -> T | None:
    """None for a damaged row."""
    with skipping_damage(kind.__name__):
        return msgspec.convert(from_json(details, shape), kind, from_attributes=True)
    return None


class skipping_damage:  # noqa: N801 (named as `contextlib.suppress` is)
    """One damaged row must not stop the others. It is entered for each row, so a generator would cost too much."""

    def __init__(self, what: str) -> None:
        self._what = what

    def __enter__(self) -> None:
        return None

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        is_damage = isinstance(error, _DAMAGE)
        if is_damage:
            logging.getLogger(__name__).warning("skipped a damaged %s in the ledger: %r", self._what, error)
        return is_damage
