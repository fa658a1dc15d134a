"""Caches that stay small in a watcher that runs for weeks. A failure to work a value out is never cached."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Generic, TypeVar

from fleetview.host.tail import stamp_of

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_CAPACITY = 2048  # above the panes of any fleet, so that a pass never evicts what the next one needs


class LruCache(Generic[Key, Value]):
    """Values by key, each good for one version. The least recently used are forgotten."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Key, tuple[object, Value]] = OrderedDict()

    def get(self, key: Key, version: object = None) -> Value | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        stored_version, value = entry
        if stored_version != version:
            return None
        self._entries.move_to_end(key)
        return value

    def put(self, key: Key, value: Value, version: object = None) -> Value:
        """Store a value, and return it."""
        self._entries[key] = (version, value)
        self._entries.move_to_end(key)
        if len(self._entries) > _CAPACITY:
            self._entries.popitem(last=False)
        return value

    def get_or_make(self, key: Key, make: Callable[[], Value], version: object = None) -> Value:
        value = self.get(key, version)
        if value is None:
            return self.put(key, make(), version)
        return value


class FileCache(Generic[Value]):
    """What a function makes of a file, worked out again only when the file has changed."""

    def __init__(self, derive: Callable[[str], Value]) -> None:
        self._derive = derive
        self._values: LruCache[str, Value] = LruCache()

    def of(self, path: str | Path) -> Value:
        name = str(path)
        return self._values.get_or_make(name, lambda: self._derive(name), version=stamp_of(name))
