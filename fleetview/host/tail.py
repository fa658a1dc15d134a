"""The lines of a file that someone else is writing, forwards from an offset or backwards from one.

A lack of file descriptors or memory raises `NoNewsError`, so that it is never taken for a missing or empty file.
"""

import errno
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from fleetview.host.failures import is_shortage, no_news, raise_unless_absent, require_descriptors

LONGEST_LINE = 64 << 20
_BLOCK_BYTES = 64 << 10
_CHECKSUM_BYTES = 1024

Stamp = tuple[int, int, int] | None


class Line(NamedTuple):
    """One line of a file, and where it lies."""

    start: int
    end: int  # where the next line starts
    data: bytes | None  # None for a line longer than LONGEST_LINE
    ended: bool = True  # it has its newline


def stamp_of(path: str | Path) -> Stamp:
    """Differs whenever the file has changed. None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (called for every pane on every pass)
    except ValueError:
        return None
    except OSError as error:
        raise_unless_absent(path, error)
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class Tail:
    """An open file, as long as it was when it was opened."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        status = os.fstat(descriptor)
        self.size = status.st_size
        self.inode = status.st_ino

    def between(self, start: int, end: int) -> bytes:
        return os.pread(self._descriptor, max(0, min(end, self.size) - start), start)

    def mark(self, offset: int) -> int:
        """A checksum of what precedes an offset. Size and inode both miss a file that was rewritten in place."""
        return zlib.crc32(self.between(max(0, offset - _CHECKSUM_BYTES), offset))

    def lines_from(self, start: int) -> Iterator[Line]:
        """The last line may be unended. So is each LONGEST_LINE of a longer one, which keeps every step bounded."""
        pieces: list[bytes] = []
        position = start
        while True:
            block = self.between(position, position + _BLOCK_BYTES)
            if not block:
                break
            *endings, rest = block.split(b"\n")
            for ending in endings:
                position += len(ending) + 1
                yield Line(start, position, b"".join((*pieces, ending)))
                start = position
                pieces = []
            position += len(rest)
            pieces.append(rest)
            if position - start > LONGEST_LINE:
                yield Line(start, position, None, ended=False)
                start = position
                pieces = []
        if position > start:
            yield Line(start, position, b"".join(pieces), ended=False)

    def lines_before(self, end: int, reach: int) -> Iterator[Line]:
        """The lines that lie wholly within `reach` bytes before `end`, the last one first."""
        pieces: list[bytes] = []
        position = end
        floor = max(0, end - reach)
        while position > floor:
            low = max(floor, position - _BLOCK_BYTES)
            rest, *beginnings = self.between(low, position).split(b"\n")
            for beginning in reversed(beginnings):
                position -= len(beginning)
                if position < end:
                    yield _joined(position, end, [*pieces, beginning])
                end = position
                pieces = []
                position -= 1
            position = low
            if end - position <= LONGEST_LINE:
                pieces.append(rest)
        if floor == 0 and end > 0:
            yield _joined(0, end, pieces)


def _joined(start: int, end: int, backwards: list[bytes]) -> Line:
    return Line(start, end, b"".join(reversed(backwards)) if end - start <= LONGEST_LINE else None)


@contextmanager
def open_tail(path: str | Path) -> Iterator[Tail]:
    """Raises OSError for anything but a regular file. A FIFO is not even opened, which would release its writer."""
    try:
        descriptor = _open_regular_file(path)
        try:
            yield Tail(descriptor)
        finally:
            os.close(descriptor)
    except MemoryError as error:
        raise no_news(path, error) from error
    except OSError as error:
        if is_shortage(error):
            raise no_news(path, error) from error
        raise


def _open_regular_file(path: str | Path) -> int:
    if "\0" in str(path):
        raise OSError(errno.EINVAL, "not a path", str(path))
    if not stat.S_ISREG(os.stat(path).st_mode):  # noqa: PTH116
        raise OSError(errno.EINVAL, "not a regular file", str(path))
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)


def files_like(folder: Path, pattern: str) -> list[Path]:
    """A glob for a folder whose name comes from someone else's data, and may be no path at all."""
    try:
        found = sorted(folder.glob(pattern))
    except ValueError:
        return []
    except (OSError, MemoryError) as error:
        raise_unless_absent(folder, error)
        return []
    if not found:
        # From Python 3.13 on, a glob takes every error for an empty folder.
        require_descriptors(folder, 1)
    return found


def head_of(path: str | Path, size: int) -> bytes:
    """The first bytes of a file, or none if it is missing, is someone else's or is no regular file."""
    try:
        with open_tail(path) as tail:
            return tail.between(0, size)
    except OSError as error:
        raise_unless_absent(path, error)
        return b""
