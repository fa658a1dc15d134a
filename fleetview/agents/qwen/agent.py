"""Qwen Code: its processes, its credential, and where its conversations are."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import Account, BindRequest, BindResult, Candidate, Fingerprint, Mode, Move
from fleetview.agents.qwen import subagents
from fleetview.agents.qwen.account import account_of
from fleetview.agents.qwen.binding import QwenBinder
from fleetview.agents.qwen.decoder import QwenDecoder
from fleetview.agents.qwen.options import OPTIONS, as_recorded, as_shown
from fleetview.agents.qwen.spec import SPEC
from fleetview.agents.qwen.usage import QwenCounter
from fleetview.agents.toolkit.accounts import path_from
from fleetview.agents.toolkit.headers import first_rows, header_of
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.listings import last_written
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command, has_flag
from fleetview.agents.toolkit.settings_files import load_commented_json
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process
from fleetview.host.tail import files_like

_ENTRY_POINTS = ("/qwen-code/cli.js", "/qwen-code/cli-entry.js", "/qwen-code/lib/cli.js", "/qwen-code/dist/index.js")
_HEADER_ROWS = 20

# With these subcommands and flags, the program runs no conversation.
_OTHER_SUBCOMMANDS = {
    "auth",
    "board",
    "channel",
    "extensions",
    "hook",
    "hooks",
    "mcp",
    "review",
    "sandbox",
    "serve",
    "sessions",
    "update",
}
_OTHER_FLAGS = (*HELP_FLAGS, "--acp", "--experimental-acp", "--list-extensions", "-l")

_SWITCHES = OPTIONS.switches | {"--continue", "--fork-session", "-c"}
_PERMISSION_SETTINGS = (
    *("permissions", "hooks.PreToolUse"),
    *("tools.allowed", "tools.approvalMode", "tools.core", "tools.exclude", "tools.sandbox"),
)


class Qwen(JsonlAgent):
    """The adapter for Qwen Code."""

    name = "qwen"
    decoder = QwenDecoder
    counter = QwenCounter
    spec = SPEC

    def __init__(self) -> None:
        super().__init__()
        self._workers = WorkerFinder(self)
        self._binder = QwenBinder(self.summaries, self._workers)

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "qwen" and not command.path.endswith(_ENTRY_POINTS):
            return None
        operand = command.certain_subcommand(_SWITCHES, OPTIONS.lists)
        if operand in _OTHER_SUBCOMMANDS or command.has(*_OTHER_FLAGS):
            return None
        if command.has("-i", "--prompt-interactive"):
            return Mode.INTERACTIVE
        # Any other operand is a prompt, which is run once.
        is_headless = operand or command.has("-p", "--prompt") or command.value("--input-format") == "stream-json"
        return Mode.HEADLESS if is_headless else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        result = self._binder.bind(request, others)
        return replace(result, replays=has_flag(request.process.argv, "--resume", "-r", "--continue", "-c"))

    def candidates(self, process: Process, since: float) -> list[Candidate]:
        return self._binder.written_since(process, since)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        return account_of(self._workers.under(process), fingerprint)

    def owns(self, path: str) -> bool:
        return any("sessionId" in row and row.children("message", "parts") for row in first_rows(path, _HEADER_ROWS))

    def bind_file(self, path: str) -> TranscriptRef:
        return TranscriptRef(path, header_of(path).text("sessionId") or None, super().bind_file(path).evidence)

    def follow_up(self, binding: TranscriptRef, running: Sequence[Subagent]) -> Iterable[SubagentUpdate]:
        """Only progress, for the parent's transcript records every end."""
        for subagent in running:
            path = subagents.transcript_of_call(binding.path, subagent.id)
            at = last_written(path) if path else None
            if at:
                yield SubagentUpdate(at, Subagent(subagent.id, transcript=path))

    def subagent_transcript(self, binding: TranscriptRef, subagent: Subagent) -> TranscriptRef | None:
        path = subagents.transcript_of_call(binding.path, subagent.id)
        return TranscriptRef(path) if path else None

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        transcript = Path(binding.path)
        children = [file for file in files_like(subagents.folder_of_runs(binding.path), "*") if file.is_file()]
        return Move(
            files=[transcript, *children],
            source=transcript.parent.parent.parent,
            target=folder / "projects",
            arguments=("--resume", transcript.stem),
        )

    def options_as_recorded(self, binding: TranscriptRef, options: tuple[str, ...], since: float) -> tuple[str, ...]:
        return as_recorded(binding.path, options, since)

    def options_as_shown(self, rows: Sequence[str], options: tuple[str, ...]) -> tuple[str, ...]:
        return as_shown(rows, options)

    def conversation_folder(self, planned: Process) -> Path | None:
        named = planned.environment.get("QWEN_RUNTIME_DIR")
        return path_from(planned, named) if named else self.config_folder(planned)

    def permissions(self, process: Process) -> Mapping[str, object]:
        folder = self.config_folder(process)
        return load_commented_json(folder / "settings.json").pick(*_PERMISSION_SETTINGS) if folder else {}


AGENT = Qwen
