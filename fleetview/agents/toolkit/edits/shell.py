"""The files that a shell command plainly names as written. What a program writes by itself cannot be known."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fleetview.agents.toolkit.edits.apply_patch import edits_in_patch
from fleetview.core.changes.edits import Edits
from fleetview.core.changes.hunks import hunk, lines_of
from fleetview.core.model.changes import FileChange, FileStatus

if TYPE_CHECKING:
    from fleetview.agents.toolkit.edits.shell_syntax import Command

_MAY_WRITE = r">(?!&| ?/dev/)|\b(?:tee|rm|apply_?patch|sed -)"
_PATCH_PROGRAMS = ("apply_patch", "applypatch")
_LONGEST_SCRIPT = 1 << 20
_UNRECORDED = "a shell command wrote it, and its lines are not recorded"


def edits_in_words(words: Sequence[str]) -> Edits:
    """For a program and its arguments, such as `bash -lc SCRIPT`."""
    if len(words) == 2 and words[0] in _PATCH_PROGRAMS:
        return edits_in_patch(words[1])
    is_shell = len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc")
    return edits_in_command(words[2]) if is_shell else ()


def edits_in_command(script: str) -> Edits:
    if len(script) > _LONGEST_SCRIPT or not re.search(_MAY_WRITE, script):
        return ()
    from fleetview.agents.toolkit.edits.shell_syntax import commands_that_ran

    edits: list[FileChange] = []
    folder = ""
    for command in commands_that_ran(script):
        if command.changes_folder:
            target = command.words[1] if len(command.words) == 2 else None
            if target is None or target.startswith("-"):
                break
            folder = posixpath.join(folder, target)
        edits += in_folder(folder, (*_redirected(command), *_named(command)))
    return tuple(edit for edit in edits if not edit.path.startswith("/dev/"))


def in_folder(folder: str, edits: Edits) -> Edits:
    if not folder:
        return edits
    moved = []
    for edit in edits:
        former_path = posixpath.join(folder, edit.former_path) if edit.former_path else None
        moved.append(replace(edit, path=posixpath.join(folder, edit.path), former_path=former_path))
    return tuple(moved)


def _redirected(command: "Command") -> Iterator[FileChange]:
    for operator, path in command.outputs:
        if path:
            text = None if operator.startswith("2") else _printed_by(command)
            yield _written(path, text, is_appended=operator.endswith(">>"))


def _printed_by(command: "Command") -> str | None:
    if command.words == ["cat"]:
        return command.document
    words = [word for word in command.words[1:] if word is not None]
    if command.program != "echo" or len(words) < len(command.words) - 1:
        return None
    text = " ".join(words)
    return None if text.startswith("-") or "\\" in text else f"{text}\n"


def _named(command: "Command") -> Edits:
    """The files among its arguments."""
    arguments = command.words[1:]
    flags = [word for word in arguments if word and word.startswith("-")]
    operands = [word for word in arguments if word not in flags]
    if command.program in _PATCH_PROGRAMS:
        return edits_in_patch(command.document or "".join(filter(None, operands)))
    if command.program == "tee":
        is_appended = "-a" in flags or "--append" in flags
        return tuple(_written(path, command.document, is_appended) for path in operands if path)
    # With a flag it may have removed a folder, or nothing.
    if command.program == "rm" and not flags:
        return tuple(FileChange(path, FileStatus.DELETED, added=0) for path in operands if path)
    if command.program == "sed" and "-i" in flags and set(flags) <= {"-i", "-E", "-r"}:
        _, *paths = [word for word in operands if word != ""] or [None]  # macOS takes an empty suffix before the script
        return tuple(FileChange(path, FileStatus.MODIFIED, remark=_UNRECORDED) for path in paths if path)
    return ()


def _written(path: str, text: str | None, is_appended: bool) -> FileChange:
    removed = 0 if is_appended else None
    if text is None:
        return FileChange(path, FileStatus.WRITTEN, None, removed, remark=_UNRECORDED)
    lines = [f"+{line}" for line in lines_of(text)]
    hunks = hunk(lines, new_start=0 if is_appended else 1)
    return FileChange(path, FileStatus.WRITTEN, len(lines), removed, hunks=hunks)
