"""Caches that stay small in a watcher that runs for weeks."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Generic, TypeVar

from fleetview.host.tail import stamp_of

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_KEPT = 2048  # above the panes of any fleet, so that a pass never evicts what the next one needs


class Recent(Generic[K, V]):
    """Values by key, each good for one version. The least recently used are forgotten."""

    def __init__(self) -> None:
        self._entries: OrderedDict[K, tuple[object, V]] = OrderedDict()

    def get(self, key: K, version: object = None) -> V | None:
        entry = self._entries.get(key)
        if entry is None or entry[0] != version:
            return None
        self._entries.move_to_end(key)
        return entry[1]

    def put(self, key: K, value: V, version: object = None) -> V:
        self._entries[key] = version, value
        self._entries.move_to_end(key)
        if len(self._entries) > _KEPT:
            self._entries.popitem(last=False)
        return value

    def obtain(self, key: K, make: Callable[[], V], version: object = None) -> V:
        value = self.get(key, version)
        return self.put(key, make(), version) if value is None else value


class FileMemo(Generic[V]):
    """What a function makes of a file, worked out again only when the file has changed."""

    def __init__(self, derive: Callable[[str], V]) -> None:
        self._derive = derive
        self._known: Recent[str, tuple[V]] = Recent()

    def __getitem__(self, path: str | Path) -> V:
        name = str(path)
        return self._known.obtain(name, lambda: (self._derive(name),), stamp_of(name))[0]
