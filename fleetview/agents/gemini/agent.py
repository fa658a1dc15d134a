"""Gemini CLI: its processes, its credential, and where its conversations are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Account, BindRequest, BindResult, Candidate, Fingerprint, Mode, Move
from fleetview.agents.gemini.account import AccountFinder
from fleetview.agents.gemini.binding import GeminiBinder
from fleetview.agents.gemini.decoder import GeminiDecoder
from fleetview.agents.gemini.moving import move_of
from fleetview.agents.gemini.options import OPTIONS, as_shown
from fleetview.agents.gemini.reports import reported_failure
from fleetview.agents.gemini.spec import SPEC
from fleetview.agents.gemini.subagents import last_progress
from fleetview.agents.gemini.usage import GeminiCounter
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command
from fleetview.agents.toolkit.settings_files import load_commented_json
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import Stop, SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process
from fleetview.host.tail import files_like, head_of

# With these subcommands and flags, the program runs no conversation.
_OTHER_SUBCOMMANDS = {"extension", "extensions", "gemma", "hook", "hooks", "mcp", "models", "skill", "skills"}
_OTHER_FLAGS = (
    *HELP_FLAGS,
    *("--acp", "--experimental-acp", "--delete-session"),
    *("-l", "--list-extensions", "--list-models", "--list-sessions"),
)
_PERMISSION_SETTINGS = (
    *("general.defaultApprovalMode", "security.disableYoloMode", "hooks.BeforeTool"),
    *("tools.allowed", "tools.core", "tools.exclude", "tools.sandbox"),
)
_LONGEST_POLICY = 1 << 20
_INSTALL_PATHS = ("/@google/gemini-cli/", "/share/gemini-cli/")


class Gemini(JsonlAgent):
    """The adapter for Gemini CLI."""

    name = "gemini"
    decoder = GeminiDecoder
    counter = GeminiCounter
    spec = SPEC

    def __init__(self) -> None:
        super().__init__()
        self._binder = GeminiBinder(self.summaries)
        self._accounts = AccountFinder()

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "gemini" and not any(install in command.path for install in _INSTALL_PATHS):
            return None
        if command.certain_subcommand(OPTIONS.switches, OPTIONS.lists) in _OTHER_SUBCOMMANDS or command.has(
            *_OTHER_FLAGS
        ):
            return None
        return Mode.HEADLESS if command.has("-p", "--prompt") else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._binder.bind(request, others)

    def candidates(self, process: Process, since: float) -> list[Candidate]:
        return self._binder.written_since(process, since)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        return self._accounts.of(process, fingerprint)

    def owns(self, path: str) -> bool:
        return "projectHash" in header_of(path)

    def bind_file(self, path: str) -> TranscriptRef:
        return replace(super().bind_file(path), session_id=self._binder.session_id(path))

    def unrecorded_failure(self, process: Process, binding: TranscriptRef) -> Stop | None:
        prompts = self.summaries.of(binding.path).prompts
        return reported_failure(process, binding.path, prompts[-1].text) if prompts else None

    def follow_up(self, binding: TranscriptRef, running: Sequence[Subagent]) -> Iterable[SubagentUpdate]:
        at = last_progress(Path(binding.path))
        return [SubagentUpdate(at, subagent) for subagent in running] if at else []

    def options_as_shown(self, rows: Sequence[str], options: tuple[str, ...]) -> tuple[str, ...]:
        return as_shown(rows, options)

    def permissions(self, process: Process) -> Mapping[str, object]:
        root = self.config_folder(process)
        if root is None:
            return {}
        settings = load_commented_json(root / ".gemini/settings.json").pick(*_PERMISSION_SETTINGS)
        policies = files_like(root, ".gemini/policies/*.toml")
        return {**settings, **{f"policies/{file.name}": head_of(file, _LONGEST_POLICY) for file in policies}}

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        return move_of(Path(binding.path), folder)


AGENT = Gemini
