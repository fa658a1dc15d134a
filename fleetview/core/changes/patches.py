"""Changes as the text of a patch, in git's format."""

from collections.abc import Iterable

from fleetview.core.model.changes import FileChange, FileStatus

_NO_FILE = "/dev/null"
_ESCAPES = dict(zip(b'\a\b\t\n\v\f\r"\\', 'abtnvfr"\\', strict=True))


def quoted(name: bytes) -> str:
    """As git writes a file's name: in quotes and with escapes, unless it is plain ASCII."""
    characters = []
    for byte in name:
        if byte in _ESCAPES:
            characters.append(f"\\{_ESCAPES[byte]}")
        elif 0x20 <= byte < 0x7F:
            characters.append(chr(byte))
        else:
            characters.append(f"\\{byte:03o}")
    escaped = "".join(characters)
    return escaped if len(escaped) == len(name) else f'"{escaped}"'


def shown_path(path: str) -> str:
    """On one line, and different for each path."""
    return path if path.isprintable() else quoted(path.encode(errors="backslashreplace"))


def patch_of(changes: Iterable[FileChange]) -> str:
    return "".join(map(file_patch, changes))


def file_patch(change: FileChange) -> str:
    old = _name("a", change.former_path or change.path)
    new = _name("b", change.path)
    lines = [f"diff --git {old} {new}"]
    if change.status is FileStatus.ADDED:
        lines.append("new file mode 100644")
        old = _NO_FILE
    elif change.status is FileStatus.DELETED:
        lines.append("deleted file mode 100644")
        new = _NO_FILE
    elif change.former_path:
        lines += [f"rename from {shown_path(change.former_path)}", f"rename to {shown_path(change.path)}"]
    if change.hunks:
        lines += [f"--- {old}", f"+++ {new}", change.hunks.removesuffix("\n")]
    if change.remark:
        lines.append(f"# {change.remark}")
    return "\n".join([*lines, ""])


def _name(side: str, path: str) -> str:
    name = f"{side}/{path.lstrip('/')}"
    return shown_path(name)
