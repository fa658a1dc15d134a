"""Claude Code: its process, its credential, and where its conversations are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Account, BindRequest, BindResult, Candidate, Fingerprint, Mode, Move
from fleetview.agents.claude.account import AccountFinder, config_folder
from fleetview.agents.claude.background import Jobs
from fleetview.agents.claude.binding import ClaudeBinder
from fleetview.agents.claude.decoder import ClaudeDecoder
from fleetview.agents.claude.options import HEADLESS_FLAGS, attached_to, is_chore
from fleetview.agents.claude.restart import as_recorded, as_shown
from fleetview.agents.claude.spec import SPEC
from fleetview.agents.claude.subagents import transcript_of_call
from fleetview.agents.claude.usage import ClaudeCounter
from fleetview.agents.toolkit.headers import first_rows
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

_INSTALL_PATHS = ("/claude/versions/", "/@anthropic-ai/claude-code/cli")
_HEADER_ROWS = 20


class Claude(JsonlAgent):
    """The adapter for Claude Code."""

    name = "claude"
    decoder = ClaudeDecoder
    counter = ClaudeCounter
    spec = SPEC

    def __init__(self) -> None:
        super().__init__()
        self._workers = WorkerFinder(self)
        self._jobs = Jobs(self.summaries)
        self._binder = ClaudeBinder(self.summaries, self._workers, self._jobs)
        self._accounts = AccountFinder()

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "claude" and not any(install in command.path for install in _INSTALL_PATHS):
            return None
        if is_chore(command):
            return None
        return Mode.HEADLESS if command.has(*HEADLESS_FLAGS) else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._binder.bind(request, others)

    def candidates(self, process: Process, since: float) -> list[Candidate]:
        return self._binder.written_since(process, since)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        worker = self._workers.under(process)
        if attached_to(Command.parse(worker.argv)) is not None:
            return None  # it only shows what a job does, and the job pays
        folder = config_folder(worker)
        job = self._jobs.as_dispatched(worker, folder) if folder else None
        return self._accounts.of(job or worker, fingerprint)

    def successor(self, binding: TranscriptRef) -> BindResult | None:
        return self._jobs.successor(binding)

    def owns(self, path: str) -> bool:
        rows = first_rows(path, _HEADER_ROWS)
        # Qwen's rows have the same outer keys.
        is_qwens = any(row.children("message", "parts") for row in rows)
        return not is_qwens and any("sessionId" in row and "type" in row for row in rows)

    def bind_file(self, path: str) -> TranscriptRef:
        binding = super().bind_file(path)
        for row in first_rows(path, _HEADER_ROWS):
            if row.text("sessionId"):
                return replace(binding, session_id=row.text("sessionId"))
        return binding

    def follow_up(self, binding: TranscriptRef, running: Sequence[Subagent]) -> Iterable[SubagentUpdate]:
        """Only progress, for the parent's transcript records every end. To repeat `awaited` could undo a notice."""
        for subagent in running:
            path = subagent.transcript or transcript_of_call(binding.path, subagent.id)
            updated_at = self.summaries.of(path).updated_at if path else None
            if updated_at:
                yield SubagentUpdate(updated_at, Subagent(subagent.id, transcript=path))

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        transcript = Path(binding.path)
        extras = [file for file in files_like(transcript.with_suffix(""), "**/*") if file.is_file()]
        return Move(
            files=[transcript, *extras],
            source=transcript.parent.parent,
            target=folder / "projects",
            arguments=("--resume", transcript.stem),
        )

    def options_as_recorded(self, binding: TranscriptRef, options: tuple[str, ...], since: float) -> tuple[str, ...]:
        return as_recorded(binding.path, options, since)

    def options_as_shown(self, rows: Sequence[str], options: tuple[str, ...]) -> tuple[str, ...]:
        return as_shown(rows, options)

    def launch_gaps(self, process: Process) -> list[str]:
        is_attached = attached_to(Command.parse(process.argv)) is not None
        return ["the options of the background session that it shows"] if is_attached else []

    def permissions(self, process: Process) -> Mapping[str, object]:
        folder = config_folder(process)
        settings = JsonObject.load(folder / "settings.json") if folder else JsonObject()
        rules = [f"permissions.{name}" for name in settings.child("permissions").names()]
        return settings.pick(*rules, "sandbox", "hooks.PreToolUse", "hooks.PermissionRequest")

    def stop_detached(self, binding: TranscriptRef, ended: Process) -> None:
        self._jobs.stop(binding, ended)


AGENT = Claude
