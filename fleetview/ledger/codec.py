"""Between the engine's objects and the JSON that `schema` describes."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
Json = dict[str, Any]


def to_json(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        # A text may hold a lone surrogate. `json` escapes one, at ten times the cost.
        return json.dumps(msgspec.to_builtins(value))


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
        return from_fields(json.loads(details), shape, kind)
    return None


@contextmanager
def skipping_damage(what: str) -> Iterator[None]:
    """One damaged row must not stop the others."""
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError, msgspec.ValidationError) as error:
        logging.getLogger(__name__).warning("skipped a damaged %s in the ledger: %r", what, error)
