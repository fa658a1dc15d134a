"""Where a chat belongs under another home folder. Each home gives a project a short name of its own."""

import re
from itertools import count
from pathlib import Path

from fleetview.agents.base import Move, TranscriptError
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.tail import files_like, head_of

# Gemini takes a folder as a project's if this file in it names the project, although its list may lack it.
_OWNER_FILE = ".project_root"
_HASHED_NAME = re.compile(r"[0-9a-f]{64}")
_LONGEST_PATH = 4096


def move_of(transcript: Path, root: Path) -> Move:
    session_id = header_of(str(transcript)).text("sessionId")
    if not re.fullmatch(r"[\w-]+", session_id):
        raise TranscriptError(f"{transcript} is not a chat of Gemini CLI")
    source = transcript.parent.parent
    files = [transcript]
    for pattern in (f"chats/{session_id}/**/*", f"{session_id}/**/*", _OWNER_FILE):
        files += [file for file in files_like(source, pattern) if file.is_file()]
    return Move(files, source, _project_folder(source, root), ("--resume", session_id))


def _project_folder(source: Path, root: Path) -> Path:
    folders = root / ".gemini/tmp"
    project = _owner_of(source)
    if not project or _HASHED_NAME.fullmatch(source.name):
        return folders / source.name
    listed = JsonObject.load(root / ".gemini/projects.json").child("projects")
    if listed.text(project):
        return folders / listed.text(project)
    for owned in files_like(folders, f"*/{_OWNER_FILE}"):
        if _owner_of(owned.parent) == project:
            return owned.parent
    taken = {listed.text(other) for other in listed.names()}
    names = (f"{source.name}-{number}" if number else source.name for number in count())
    return next(folders / name for name in names if name not in taken and not _owner_of(folders / name))


def _owner_of(folder: Path) -> str:
    return head_of(folder / _OWNER_FILE, _LONGEST_PATH).decode(errors="replace").strip()
