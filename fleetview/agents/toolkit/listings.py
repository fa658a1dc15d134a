"""Lists the transcripts in a folder that a process may be writing."""

import time
from pathlib import Path

from fleetview.agents.toolkit.caches import LruCache
from fleetview.host.tail import Stamp, files_like, stamp_of

_OLDER_FILES = 8  # of those untouched since a process began, how many it is suspected of having resumed
_LISTINGS_A_SECOND = 4
# A folder's time is coarse, so a file that is added just after a listing may leave it as it was.
_SETTLED_SECONDS = 2.0


class FolderListings:
    """Many panes share a folder, so each is listed at most a few times a second."""

    def __init__(self) -> None:
        self._paths: LruCache[tuple[Path, str], list[str]] = LruCache()
        self._dated: LruCache[tuple[Path, str], list[tuple[float, str]]] = LruCache()

    def transcripts(self, folder: Path, prefix: str, since: float) -> list[str]:
        """The files that were written since a time, and a few before those, the newest first."""
        stamp = stamp_of(folder)
        version = (int(time.monotonic() * _LISTINGS_A_SECOND), stamp)
        dated = self._dated.get_or_make((folder, prefix), lambda: self._newest_first(folder, prefix, stamp), version)
        recent = [path for written_at, path in dated if written_at >= since]
        older = [path for _, path in dated[len(recent) : len(recent) + _OLDER_FILES]]
        return recent + older

    def _newest_first(self, folder: Path, prefix: str, stamp: Stamp) -> list[tuple[float, str]]:
        dated = []
        for path in self._paths_in(folder, prefix, stamp):
            written_at = last_written(path)
            if written_at is not None:
                dated.append((written_at, path))
        return sorted(dated, reverse=True)

    def _paths_in(self, folder: Path, prefix: str, stamp: Stamp) -> list[str]:
        if stamp is None:
            return []
        paths = self._paths.get((folder, prefix), stamp)
        if paths:
            return paths
        now = time.time()
        paths = [str(file) for file in files_like(folder, f"{prefix}*.jsonl")]
        if is_settled(stamp, now):
            self._paths.put((folder, prefix), paths, stamp)
        return paths


def is_settled(folder_stamp: tuple[int, int, int], now: float) -> bool:
    """Whether a listing that begins now holds for as long as its folder keeps this stamp."""
    return now - _seconds(folder_stamp) > _SETTLED_SECONDS


def last_written(path: str | Path) -> float | None:
    """When a file was last changed, or None if there is no such file."""
    stamp = stamp_of(path)
    return _seconds(stamp) if stamp else None


def _seconds(stamp: tuple[int, int, int]) -> float:
    _, _, nanoseconds = stamp
    return nanoseconds / 1e9
