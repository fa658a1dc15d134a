"""From a Gemini pane to its transcript. Nothing on disk names a pid, and the file is not held open."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, BindResult
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.caches import FileCache
from fleetview.agents.toolkit.elimination import EliminationBinder, TieBreaker
from fleetview.agents.toolkit.given_prompt import may_have_prompt
from fleetview.agents.toolkit.headers import HeaderCache
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command, has_flag
from fleetview.agents.toolkit.summary import JsonlSummaries, TranscriptSummary
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

_RESUME_FLAGS = ("--resume", "-r")
_ID_IN_FILE_NAME = re.compile(r"[\w-]{8}", re.ASCII)


def root_folder(process: Process) -> Path | None:
    """The folder that holds `.gemini`."""
    return folder_of(process, "GEMINI_CLI_HOME", "")


class GeminiBinder(EliminationBinder):
    """Binds a pane to one of the chats of its project."""

    def __init__(self, summaries: JsonlSummaries) -> None:
        super().__init__(summaries)
        self._headers = HeaderCache("sessionId", "startTime", "kind")
        self._project_lists = FileCache(JsonObject.load)

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        result = self.bind_by_elimination(request, others)
        return replace(result, replays=has_flag(request.process.argv, *_RESUME_FLAGS))

    def _chats_folder(self, process: Process) -> Path | None:
        root = root_folder(process)
        if root is None:
            return None
        project = self._project_lists.of(root / ".gemini/projects.json").text("projects", process.cwd)
        if not project:
            project = hashlib.sha256(os.fsencode(process.cwd)).hexdigest()
        return root / ".gemini/tmp" / project / "chats"

    def candidates(self, request: BindRequest) -> Iterable[str]:
        folder = self._chats_folder(request.process)
        if folder is None:
            return []
        paths = self.transcripts_in(folder, "session-", request)
        return [path for path in paths if self._headers.of(path).text("kind") != "subagent"]

    def session_id(self, path: str) -> str | None:
        return self._headers.of(path).text("sessionId") or None

    def created_at(self, path: str) -> float | None:
        return self._headers.of(path).time("startTime")

    def has_other_evidence(self, request: BindRequest, summary: TranscriptSummary) -> bool:
        given = Command.parse(request.process.argv).value("-p", "--prompt")
        return super().has_other_evidence(request, summary) and may_have_prompt(summary, given)

    def tie_breakers(self, request: BindRequest) -> Iterable[TieBreaker]:
        given = Command.parse(request.process.argv).value("-p", "--prompt")
        if given:
            yield lambda summary: any(prompt.text.endswith(given.strip()) for prompt in summary.prompts)

    def named_at_launch(self, request: BindRequest) -> TranscriptRef | None:
        session_id = Command.parse(request.process.argv).value("--session-id", *_RESUME_FLAGS) or ""
        short_id = _ID_IN_FILE_NAME.match(session_id)
        folder = self._chats_folder(request.process)
        if folder is None or short_id is None:
            return None
        for file in files_like(folder, f"session-*-{short_id[0]}.jsonl"):
            if self.session_id(str(file)) == session_id:
                return self.reference_to(str(file), "named on the command line")
        return None
