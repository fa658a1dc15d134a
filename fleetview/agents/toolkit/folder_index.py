"""Finds a file in a folder by a key, without going through the whole folder for each of many keys."""

import os
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from threading import Lock

from fleetview.agents.toolkit.listings import is_settled
from fleetview.host.failures import answer_or
from fleetview.host.tail import Stamp, stamp_of

KeysOf = Callable[[Path], Iterable[str] | None]
"""The keys of a file, which never change. None if they have yet to be written."""

_FOLDERS_KEPT = 256


def file_with_key(folder: Path, key: str, keys_of: KeysOf) -> Path | None:
    """Pass the same function each time, because it is part of what an index is kept under."""
    return _index_of(folder, keys_of).find(key)


class _FolderIndex:
    """Any thread may use it."""

    def __init__(self, folder: Path, keys_of: KeysOf) -> None:
        self._folder = folder
        self._keys_of = keys_of
        self._names_by_key: dict[str, str] = {}
        self._indexed: set[str] = set()
        self._unindexed: set[str] = set()
        self._listed_at: Stamp = None  # the folder's stamp, if it is sure to differ once a file comes or goes
        self._lock = Lock()

    def find(self, key: str) -> Path | None:
        with self._lock:
            known = self._file_of(key)
            if known and stamp_of(known):
                return known
            self._list_if_changed()
            self._index_new_files()
            return self._file_of(key)

    def _file_of(self, key: str) -> Path | None:
        name = self._names_by_key.get(key)
        return self._folder / name if name else None

    def _list_if_changed(self) -> None:
        now = time.time()
        stamp = stamp_of(self._folder)
        if stamp and stamp == self._listed_at:
            return
        names = answer_or(set[str](), self._folder, self._names) if stamp else set()
        if not self._indexed <= names:
            self._names_by_key.clear()
            self._indexed.clear()
        self._unindexed = names - self._indexed
        self._listed_at = stamp if names and stamp and is_settled(stamp, now) else None

    def _names(self) -> set[str]:
        return set(os.listdir(self._folder))  # noqa: PTH208 (a path for each file would cost many times as much)

    def _index_new_files(self) -> None:
        for name in sorted(self._unindexed):
            keys = self._keys_of(self._folder / name)
            if keys is None:
                continue
            for key in keys:
                self._names_by_key.setdefault(key, name)
            self._indexed.add(name)
            self._unindexed.remove(name)


@lru_cache(_FOLDERS_KEPT)
def _index_of(folder: Path, keys_of: KeysOf) -> _FolderIndex:
    return _FolderIndex(folder, keys_of)
