"""From a Qwen process to its transcript: by the runtime file beside it, or else by elimination."""

import re
from collections.abc import Iterable
from pathlib import Path

from fleetview.agents.base import BindRequest
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.claims import Claim, ClaimBinder, is_written_since_start
from fleetview.agents.toolkit.elimination import TieBreaker
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

_RUNTIME_SUFFIX = ".runtime.json"
_SESSION_ID = re.compile(r"[\w-]{1,100}", re.ASCII)


def config_folder(process: Process) -> Path | None:
    return folder_of(process, "QWEN_HOME", ".qwen")


class QwenBinder(ClaimBinder):
    """Headless runs and older releases write no runtime file."""

    def folder(self, process: Process) -> Path | None:
        # Only the worker moves into a worktree, and has the variables of `.env` files.
        worker = self.workers.under(process)
        if worker.environment.get("QWEN_RUNTIME_DIR"):
            root = folder_of(worker, "QWEN_RUNTIME_DIR", "")
        else:
            root = config_folder(worker)
        if root is None:
            return None
        return root / "projects" / re.sub(r"[^A-Za-z0-9]", "-", worker.cwd) / "chats"

    def claims_of(self, worker: Process, folder: Path) -> Iterable[Claim]:
        for file in files_like(folder, f"*{_RUNTIME_SUFFIX}"):
            # Nothing removes these files, so most are too old to be worth reading.
            if is_written_since_start(file, worker) and JsonObject.load(file).count("pid") == worker.pid:
                yield Claim(file, file.with_name(file.name.replace(_RUNTIME_SUFFIX, ".jsonl")))

    def unclaimed(self, request: BindRequest, folder: Path) -> Iterable[str]:
        return [path for path in self.transcripts_in(folder, "", request) if not _is_claimed(Path(path))]

    def session_id(self, path: str) -> str:
        return Path(path).stem

    def created_at(self, path: str) -> float | None:
        return header_of(path).time("timestamp")

    def tie_breakers(self, request: BindRequest) -> Iterable[TieBreaker]:
        arguments = Command.parse(request.process.argv).arguments

        def has_given_prompt(summary: TranscriptSummary) -> bool:
            return any(prompt.text in arguments for prompt in summary.prompts)

        yield has_given_prompt

    def named_at_launch(self, request: BindRequest) -> TranscriptRef | None:
        command = Command.parse(request.process.argv)
        session_id = command.value("--session-id", "--resume", "-r") or ""
        folder = self.folder(request.process)
        if folder is None or command.has("--fork-session") or not _SESSION_ID.fullmatch(session_id):
            return None
        return self.reference_if_exists(folder / f"{session_id}.jsonl")


def _is_claimed(transcript: Path) -> bool:
    """Whether a living process has the conversation open."""
    file = transcript.with_suffix(_RUNTIME_SUFFIX)
    pid = JsonObject.load(file).count("pid")
    holder = Process.find(pid) if pid else None
    return holder is not None and is_written_since_start(file, holder)
