"""Converting the rows of one view after another, each only once."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """It goes by identity, because a row that has not changed is the same object, and comparing rows is slow."""

    def __init__(self, convert: Callable[[T], T]) -> None:
        self._convert = convert
        # Each entry keeps its row alive, so that no other can get its id.
        self._used: dict[int, tuple[T, T]] = {}
        self._unused: dict[int, tuple[T, T]] = {}

    def of_each(self, rows: Iterable[T]) -> tuple[T, ...]:
        converted = []
        for row in rows:
            entry = self._unused.get(id(row)) or self._used.get(id(row)) or (row, self._convert(row))
            self._used[id(row)] = entry
            converted.append(entry[1])
        return tuple(converted)

    def forget_unused(self) -> None:
        """Those that have not been asked for since the last call."""
        self._unused = self._used
        self._used = {}
