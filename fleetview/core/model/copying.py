"""A quicker `dataclasses.replace`, for the objects that are copied for every record of a transcript.

The standard one inspects each field on each call, which took an eighth of the time of a watcher of a busy fleet.
"""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any

__all__ = ["replace"]


@cache
def _layout(kind: type[Any]) -> tuple[Callable[[object], tuple[object, ...]], dict[str, int]]:
    """What reads all of an object's fields, and the position of each."""
    names = [field.name for field in fields(kind)]
    return attrgetter(*names), {name: position for position, name in enumerate(names)}


def _replace(original: object, /, **changes: object) -> object:
    """For a dataclass of several fields, all of which its constructor takes by position."""
    kind: type = type(original)
    read_fields, positions = _layout(kind)
    values = list(read_fields(original))
    for name, value in changes.items():
        values[positions[name]] = value
    return kind(*values)


if TYPE_CHECKING:
    from dataclasses import replace  # so that mypy checks the names and types of the changes
else:
    replace = _replace
