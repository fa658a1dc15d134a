"""The edits that a tool call asks for. The CLIs have the same few tools, under different names."""

from fleetview.agents.toolkit.edits.apply_patch import edits_in_patch
from fleetview.agents.toolkit.edits.shell import edits_in_command, edits_in_words, in_folder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.changes.edits import Edits
from fleetview.core.changes.hunks import change_of, hunk_between, hunk_of_new_file, lines_of
from fleetview.core.model.changes import FileChange, FileStatus

_PATHS = ("file_path", "filePath", "path", "notebook_path", "target_file")
_CONTENTS = ("content", "contents", "file_text")
_OLD_TEXTS = ("old_string", "oldString", "oldText", "old_str")
_NEW_TEXTS = ("new_string", "newString", "newText", "new_str", "new_source")
_PATCHES = ("input", "patchText", "patch")
_FOLDERS = ("workdir", "working_directory", "dir_path", "directory")

# In lower case, and without underscores.
_SHELL_TOOLS = ("bash", "shell", "runshellcommand", "shellcommand", "execcommand", "localshell")
_PATCH_TOOLS = ("applypatch", "patch")
_REPLACING_TOOLS = ("edit", "multiedit", "notebookedit", "replace", "strreplace", "insert")
_WRITING_TOOLS = ("write", "writefile")
_TOOLS_WITH_COMMANDS = ("strreplaceeditor", "strreplacebasededittool")


def edits_asked(tool: str, arguments: JsonObject, folder: str = "") -> Edits:
    """`folder` is the one that a shell is in, where the transcript says."""
    kind = _plain(tool)
    if kind in _TOOLS_WITH_COMMANDS:
        kind = _plain(arguments.text("command"))
    if kind in _SHELL_TOOLS:
        command = _first(arguments, ("command", "cmd"))
        edits = edits_in_command(command) if command else edits_in_words(arguments.texts("command"))
        return in_folder(folder, in_folder(_first(arguments, _FOLDERS), edits))
    if kind in _PATCH_TOOLS:
        return edits_in_patch(_first(arguments, _PATCHES))
    path = _first(arguments, _PATHS)
    edit = _edit_of_file(kind, path, arguments) if path else None
    return (edit,) if edit else ()


def whole_file(path: str, content: str, existed: bool | None) -> FileChange:
    """What it held before is unknown."""
    if existed is False:
        return change_of(path, FileStatus.ADDED, hunk_of_new_file(content))
    status = FileStatus.MODIFIED if existed else FileStatus.WRITTEN
    return FileChange(path, status, len(lines_of(content)), None, hunks=hunk_of_new_file(content))


def _edit_of_file(kind: str, path: str, arguments: JsonObject) -> FileChange | None:
    if kind in _REPLACING_TOOLS:
        replacements = arguments.children("edits") or [arguments]
        hunks = [hunk_between(_first(each, _OLD_TEXTS), _first(each, _NEW_TEXTS)) for each in replacements]
        return change_of(path, FileStatus.MODIFIED, "".join(hunks)) if any(hunks) else None
    if kind in _WRITING_TOOLS:
        return whole_file(path, _first(arguments, _CONTENTS), existed=None)
    if kind == "create":
        return whole_file(path, _first(arguments, _CONTENTS), existed=False)
    if kind == "delete":
        return FileChange(path, FileStatus.DELETED, added=0)
    return None


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _first(arguments: JsonObject, names: tuple[str, ...]) -> str:
    return next(filter(None, map(arguments.text, names)), "")
