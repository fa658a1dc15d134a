"""From a Copilot process to its transcript, by the lock that it keeps in the session's folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from fleetview.agents.base import BindRequest
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.claims import Claim, ClaimBinder, is_written_since_start
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.programs import Command
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

SESSIONS = "session-state"
_TRANSCRIPT = "events.jsonl"
_SESSION_ID = re.compile(r"[\w-]{1,100}", re.ASCII)


def config_folder(process: Process) -> Path | None:
    named = Command.parse(process.argv).value("--config-dir")
    if named:
        return Path(process.cwd, named)
    return folder_of(process, "COPILOT_HOME", ".copilot")


class CopilotBinder(ClaimBinder):
    """A process locks each session that it has open, and removes its locks as it exits."""

    def folder(self, process: Process) -> Path | None:
        config = config_folder(process)
        return config / SESSIONS if config else None

    def claims_of(self, worker: Process, folder: Path) -> Iterable[Claim]:
        for lock in files_like(folder, f"*/inuse.{worker.pid}.lock"):
            yield Claim(lock, lock.with_name(_TRANSCRIPT))

    def unclaimed(self, request: BindRequest, folder: Path) -> Iterable[str]:
        """A short headless run may have removed its lock before it is first seen."""
        for transcript in _written_here(request.process, folder):
            if not files_like(transcript.parent, "inuse.*.lock"):
                yield str(transcript)

    def candidates_without_pane(self, request: BindRequest) -> Iterable[str]:
        """One that was killed has left its lock behind."""
        folder = self.folder(request.process)
        return map(str, _written_here(request.process, folder)) if folder else ()

    def session_id(self, path: str) -> str:
        return Path(path).parent.name

    def created_at(self, path: str) -> float | None:
        return header_of(path).time("timestamp")

    def named_at_launch(self, request: BindRequest) -> TranscriptRef | None:
        session_id = Command.parse(request.process.argv).value("--session-id", "--resume", "-r") or ""
        folder = self.folder(request.process)
        if folder is None or not _SESSION_ID.fullmatch(session_id):
            return None
        return self.reference_if_exists(folder / session_id / _TRANSCRIPT)


def _written_here(process: Process, folder: Path) -> Iterable[Path]:
    for transcript in files_like(folder, f"*/{_TRANSCRIPT}"):
        if not is_written_since_start(transcript, process):
            continue
        if header_of(str(transcript)).text("data", "context", "cwd") == process.cwd:
            yield transcript
