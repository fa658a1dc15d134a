"""From a Pi pane to its transcript. Nothing on disk names a pid, and Pi erases its own arguments."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, BindResult
from fleetview.agents.pi.runs import run_logs
from fleetview.agents.toolkit.accounts import folder_of, path_from
from fleetview.agents.toolkit.elimination import EliminationBinder, TieBreaker
from fleetview.agents.toolkit.given_prompt import may_have_prompt
from fleetview.agents.toolkit.headers import HeaderCache
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.summary import JsonlSummaries, TranscriptSummary
from fleetview.host.processes import Process

_CLOCK_SLACK = 1.0


class PiBinder(EliminationBinder):
    """Binds a pane to one of the transcripts of its working folder."""

    def __init__(self, summaries: JsonlSummaries) -> None:
        super().__init__(summaries)
        self._headers = HeaderCache("id", "timestamp", "cwd", "backendSessionId")

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        result = self.bind_by_elimination(request, others)
        created_at = self.created_at(result.binding.path) if result.binding else None
        is_resumed = created_at is not None and created_at < request.process.id.started_at - _CLOCK_SLACK
        return replace(result, replays=is_resumed)

    def candidates(self, request: BindRequest) -> Iterable[str]:
        folder = _sessions_folder(request.process)
        if folder is None:
            return []
        # A subagent writes an ordinary transcript beside its parent's.
        children = {Path(self._headers.of(log).text("backendSessionId")).name for log in run_logs(request.process.cwd)}
        return [path for path in self.transcripts_in(folder, "", request) if Path(path).name not in children]

    def has_other_evidence(self, request: BindRequest, summary: TranscriptSummary) -> bool:
        given = Command.parse(request.process.argv).value("-p", "--print")
        return super().has_other_evidence(request, summary) and may_have_prompt(summary, given)

    def session_id(self, path: str) -> str | None:
        return self._headers.of(path).text("id") or None

    def created_at(self, path: str) -> float | None:
        return self._headers.of(path).time("timestamp")

    def tie_breakers(self, request: BindRequest) -> Iterable[TieBreaker]:
        named_to_tools = {tool.environment.get("PI_SESSION_FILE") for tool in request.process.children()}
        yield lambda summary: summary.path in named_to_tools
        yield lambda summary: self._headers.of(summary.path).text("cwd") == request.process.cwd


def agent_folder(process: Process) -> Path | None:
    named = Command.parse(process.argv).value("--agent-dir")
    if named:
        return path_from(process, named)
    return folder_of(process, "PI_CODING_AGENT_DIR", ".pi/agent")


def sessions_folder_name(cwd: str) -> str:
    """The name of the folder that holds the transcripts of a working folder."""
    return "--" + re.sub(r"[/\\:]", "-", cwd.removeprefix("/")) + "--"


def _sessions_folder(process: Process) -> Path | None:
    named = Command.parse(process.argv).value("--session-dir") or process.environment.get("PI_CODING_AGENT_SESSION_DIR")
    if named:
        return path_from(process, named)
    folder = agent_folder(process)
    if folder is None:
        return None
    for settings in (Path(process.cwd, ".pi/settings.json"), folder / "settings.json"):
        chosen = JsonObject.load(settings).text("sessionDir")
        if chosen.startswith("~/") and process.home:
            return process.home / chosen.removeprefix("~/")
        if chosen:
            return Path(process.cwd, chosen)
    return folder / "sessions" / sessions_folder_name(process.cwd)
