"""The hunks of a unified diff: making them, reading them, and cutting them short."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.core.model.changes import FileChange, FileStatus

NO_NEWLINE = "\\"
HEADING = "@"
CUT_SHORT = "the rest of its diff is left out"

_HEADER = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@(.*)")
_MOST_COMPARISONS = 250_000  # of one line with another


class DiffLine(NamedTuple):
    """One line of a hunk, with its number in each version of the file that has it."""

    sign: str  # "+", "-", " ", `NO_NEWLINE` or `HEADING`
    text: str
    old: int | None = None
    new: int | None = None


def lines_of(text: str) -> list[str]:
    """Only a newline ends a line, as in git."""
    return text.removesuffix("\n").split("\n") if text else []


def hunk(lines: Sequence[str], old_start: int = 0, new_start: int = 0) -> str:
    """Each line begins with its sign."""
    if not lines:
        return ""
    old_count = sum(line.startswith((" ", "-")) for line in lines)
    new_count = sum(line.startswith((" ", "+")) for line in lines)
    return "\n".join([f"@@ -{old_start},{old_count} +{new_start},{new_count} @@", *lines, ""])


def hunk_of_new_file(content: str) -> str:
    return hunk([f"+{line}" for line in lines_of(content)], new_start=1)


def hunk_of_deleted_file(content: str) -> str:
    return hunk([f"-{line}" for line in lines_of(content)], old_start=1)


def hunk_between(old_text: str, new_text: str) -> str:
    """For a passage that was replaced somewhere in a file."""
    from difflib import SequenceMatcher  # most commands meet no edit

    old = lines_of(old_text)
    new = lines_of(new_text)
    matches = [(len(old), len(new), 0)]
    if len(old) * len(new) <= _MOST_COMPARISONS:
        matches = list(SequenceMatcher(None, old, new).get_matching_blocks())
    lines = []
    old_at = new_at = 0
    for old_match, new_match, length in matches:
        lines += [f"-{line}" for line in old[old_at:old_match]]
        lines += [f"+{line}" for line in new[new_at:new_match]]
        old_at = old_match + length
        new_at = new_match + length
        lines += [f" {line}" for line in old[old_match:old_at]]
    return hunk(lines)


def hunks_in(patch: str) -> str:
    """The patch of one file, without the lines that name the file."""
    first = re.search(r"^@@ ", patch, re.MULTILINE)
    return patch[first.start() :].rstrip("\n") + "\n" if first else ""


def change_of(path: str, status: FileStatus, hunks: str, former_path: str | None = None) -> FileChange:
    """With the counts that its hunks give."""
    return FileChange(path, status, hunks.count("\n+"), hunks.count("\n-"), former_path, hunks)


def cut_short(change: FileChange, most_characters: int) -> FileChange:
    """Only whole lines are kept, and the counts stay those of the whole."""
    if len(change.hunks) <= most_characters:
        return change
    end = change.hunks.rfind("\n", 0, max(0, most_characters)) + 1
    return replace(change, hunks=change.hunks[:end], remark=CUT_SHORT)


def all_cut_short(changes: Iterable[FileChange], in_all: int, of_one: int) -> tuple[FileChange, ...]:
    """Both limits count characters. The earlier files get the room."""
    shortened = []
    for change in changes:
        shortened.append(cut_short(change, min(in_all, of_one)))
        in_all -= len(shortened[-1].hunks)
    return tuple(shortened)


def numbered_lines(hunks: str) -> Iterator[DiffLine]:
    """The lines of a hunk whose place is unknown have no numbers."""
    old = new = 0
    is_placed = False
    for line in lines_of(hunks):
        header = _HEADER.match(line)
        if header:
            old = int(header[1])
            new = int(header[3])
            is_placed = bool(old or new)
            yield DiffLine(HEADING, header[5].strip())
            continue
        sign = line[:1] or " "
        is_in_old = is_placed and sign in " -"
        is_in_new = is_placed and sign in " +"
        yield DiffLine(sign, line[1:], old if is_in_old else None, new if is_in_new else None)
        old += is_in_old
        new += is_in_new
