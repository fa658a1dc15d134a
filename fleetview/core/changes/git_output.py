"""Reading what `git diff -z --raw` prints, with or without `--numstat` and `--patch`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fleetview.core.changes.hunks import CUT_SHORT, hunks_in
from fleetview.core.changes.patches import quoted
from fleetview.core.model.changes import FileChange, FileStatus

NOT_COMPARED = "binary, or too large to compare"

_ENTRY = re.compile(rb":(\d+) (\d+) \w+ \w+ (?:(R)\d*\0([^\0]+)|([A-QS-Z])\d*)\0([^\0]+)\0")
_COUNTS = re.compile(rb"(\d+|-)\t(\d+|-)\t(?:\0[^\0]+\0)?([^\0]+)\0")
_STATUSES = {b"A": FileStatus.ADDED, b"D": FileStatus.DELETED, b"R": FileStatus.RENAMED}
_KINDS = {b"120000": "a symbolic link", b"160000": "a submodule"}
_NO_MODE = b"000000"


class _Entry(NamedTuple):
    old_mode: bytes
    new_mode: bytes
    letter: bytes
    old_path: bytes
    path: bytes


def decoded_path(name: bytes) -> str:
    """A byte that is not UTF-8 is written as its escape, such as `\\xe9`, which JSON and terminals can take."""
    return name.decode(errors="backslashreplace")


def changes_in(output: bytes, is_cut: bool) -> Iterator[FileChange]:
    """The output has an entry for each file, then the counts of each, and then the patch."""
    position = 0
    entries = []
    while found := _ENTRY.match(output, position):
        entries.append(_Entry(found[1], found[2], found[3] or found[5], found[4] or found[6], found[6]))
        position = found.end()
    counts = {}
    while found := _COUNTS.match(output, position):
        counts[found[3]] = (None, None) if found[1] == b"-" else (int(found[1]), int(found[2]))
        position = found.end()
    patch = output[position:].removeprefix(b"\0").decode(errors="replace")
    hunks = _hunks_by_header(patch[: patch.rfind("\n") + 1])
    last_header = next(reversed(hunks), None)

    for entry in entries:
        header = f"{quoted(b'a/' + entry.old_path)} {quoted(b'b/' + entry.path)}"
        is_whole = not is_cut or (header in hunks and header != last_header)
        added, removed = counts.get(entry.path, (None, None))
        is_binary = entry.path in counts and added is None
        yield FileChange(
            decoded_path(entry.path),
            _STATUSES.get(entry.letter, FileStatus.MODIFIED),
            added,
            removed,
            decoded_path(entry.old_path) if entry.letter == b"R" else None,
            hunks.get(header, ""),
            _remark(entry, is_binary) if is_whole else CUT_SHORT,
        )


def _hunks_by_header(patch: str) -> dict[str, str]:
    """A file that has become a link, or the reverse, has two parts under the same header."""
    hunks: dict[str, str] = defaultdict(str)
    for part in re.split(r"(?m)^diff --git ", patch)[1:]:
        header, _, rest = part.partition("\n")
        hunks[header] += hunks_in(rest)
    return hunks


def _remark(entry: _Entry, is_binary: bool) -> str:
    if is_binary:
        return NOT_COMPARED
    modes = (entry.old_mode, entry.new_mode)
    if _NO_MODE not in modes and entry.old_mode != entry.new_mode:
        return f"its mode has changed from {entry.old_mode.decode()} to {entry.new_mode.decode()}"
    return _KINDS.get(max(modes), "")
