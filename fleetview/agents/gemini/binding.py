"""From a Gemini pane to its transcript. Nothing on disk names a pid, and the file is not held open."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from fleetview.agents.base import BindRequest, TranscriptRef
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gist import Gists
from fleetview.agents.toolkit.journal import Headers
from fleetview.agents.toolkit.matching import Matcher, TieBreaker
from fleetview.agents.toolkit.memo import FileMemo
from fleetview.agents.toolkit.programs import Command
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

RESUME_FLAGS = ("--resume", "-r")

_ID_IN_NAME = re.compile(r"[\w-]{8}", re.ASCII)


def root_folder(process: Process) -> Path | None:
    """The folder that holds `.gemini`."""
    return folder_of(process, "GEMINI_CLI_HOME", "")


class Chats(Matcher):
    def __init__(self, gists: Gists) -> None:
        super().__init__(gists)
        self._headers = Headers("sessionId", "startTime", "kind")
        self._projects = FileMemo(Fields.load)

    def _folder(self, process: Process) -> Path | None:
        root = root_folder(process)
        if root is None:
            return None
        project = self._projects[root / ".gemini/projects.json"].text("projects", process.cwd)
        return root / ".gemini/tmp" / (project or hashlib.sha256(os.fsencode(process.cwd)).hexdigest()) / "chats"

    def candidates(self, seat: BindRequest) -> Iterable[str]:
        folder = self._folder(seat.process)
        files = self.files_in(folder, "session-", seat) if folder else []
        return [path for path in files if self._headers[path].text("kind") != "subagent"]

    def session_id(self, path: str) -> str | None:
        return self._headers[path].text("sessionId") or None

    def created_at(self, path: str) -> float | None:
        return self._headers[path].time("startTime")

    def tie_breakers(self, seat: BindRequest) -> Iterable[TieBreaker]:
        if given := Command.parse(seat.process.argv).value("-p", "--prompt"):
            yield lambda gist: any(prompt.text.endswith(given.strip()) for prompt in gist.prompts)

    def named(self, seat: BindRequest) -> TranscriptRef | None:
        session_id = Command.parse(seat.process.argv).value("--session-id", *RESUME_FLAGS) or ""
        folder, short = self._folder(seat.process), _ID_IN_NAME.match(session_id)
        files = map(str, files_like(folder, f"session-*-{short[0]}.jsonl")) if folder and short else ()
        path = min((path for path in files if self.session_id(path) == session_id), default=None)
        return self.bind(path, "named on the command line") if path else None
