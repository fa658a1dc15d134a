"""From a Pi pane to its transcript. Nothing on disk names a pid, and Pi erases its own arguments."""

import re
from collections.abc import Iterable
from pathlib import Path

from fleetview.agents.base import BindRequest, TranscriptRef
from fleetview.agents.pi.runs import run_logs
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gist import Gists
from fleetview.agents.toolkit.journal import Headers
from fleetview.agents.toolkit.matching import Matcher, TieBreaker
from fleetview.host.processes import Process


def agent_folder(process: Process) -> Path | None:
    return folder_of(process, "PI_CODING_AGENT_DIR", ".pi/agent")


def folder_name(cwd: str) -> str:
    return "--" + re.sub(r"[/\\:]", "-", cwd.removeprefix("/")) + "--"


def _sessions_folder(process: Process) -> Path | None:
    folder = agent_folder(process)
    if process.environment.get("PI_CODING_AGENT_SESSION_DIR"):
        return folder_of(process, "PI_CODING_AGENT_SESSION_DIR", "")
    if folder is None:
        return None
    for settings in (Path(process.cwd, ".pi/settings.json"), folder / "settings.json"):
        if chosen := Fields.load(settings).text("sessionDir"):
            return process.home / chosen[2:] if chosen.startswith("~/") and process.home else Path(process.cwd, chosen)
    return folder / "sessions" / folder_name(process.cwd)


class Sessions(Matcher):
    def __init__(self, gists: Gists) -> None:
        super().__init__(gists)
        self._headers = Headers("id", "timestamp", "cwd", "backendSessionId")

    def candidates(self, seat: BindRequest) -> Iterable[str]:
        folder, cwd = _sessions_folder(seat.process), seat.process.cwd
        # A subagent writes an ordinary transcript beside its parent's.
        children = {Path(self._headers[log].text("backendSessionId")).name for log in run_logs(cwd)}
        return [path for path in (self.files_in(folder, "", seat) if folder else ()) if Path(path).name not in children]

    def session_id(self, path: str) -> str | None:
        return self._headers[path].text("id") or None

    def created_at(self, path: str) -> float | None:
        return self._headers[path].time("timestamp")

    def tie_breakers(self, seat: BindRequest) -> Iterable[TieBreaker]:
        told = {tool.environment.get("PI_SESSION_FILE") for tool in seat.process.children()}
        yield lambda gist: gist.path in told
        yield lambda gist: self._headers[gist.path].text("cwd") == seat.process.cwd

    def has_resumed(self, seat: BindRequest, binding: TranscriptRef | None) -> bool:
        created_at = self.created_at(binding.path) if binding else None
        return created_at is not None and created_at < seat.process.id.started_at - 1
