"""Gemini CLI: its processes, its credential, and where its conversations are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Account, BindRequest, BindResult, Candidate, CliSpec, Fingerprint, Mode
from fleetview.agents.gemini.account import AccountFinder
from fleetview.agents.gemini.binding import GeminiBinder
from fleetview.agents.gemini.decoder import GeminiDecoder
from fleetview.agents.gemini.subagents import last_progress
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process

# With these subcommands and flags, the program runs no conversation.
_OTHER_SUBCOMMANDS = {"extension", "extensions", "gemma", "hook", "hooks", "mcp", "models", "skill", "skills"}
_OTHER_FLAGS = (
    *HELP_FLAGS,
    *("--acp", "--experimental-acp", "--delete-session"),
    *("-l", "--list-extensions", "--list-models", "--list-sessions"),
)
_SWITCHES = ("-d", "--debug", "-s", "--sandbox", "--screen-reader", "--skip-trust", "-y", "--yolo")
_LISTS = ("--allowed-mcp-server-names", "--allowed-tools", "-e", "--extensions", "--include-directories")
_INSTALL_PATHS = ("/@google/gemini-cli/", "/share/gemini-cli/")


class Gemini(JsonlAgent):
    """The adapter for Gemini CLI."""

    name = "gemini"
    decoder = GeminiDecoder
    spec = CliSpec(
        program="gemini",
        folder_variable="GEMINI_CLI_HOME",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        interrupt=("\x1b",),
        submit_pause=0.3,
        suffix=" ",
        command_prefixes=("/", "!"),
        keeps_credential=True,
    )

    def __init__(self) -> None:
        super().__init__()
        self._binder = GeminiBinder(self.summaries)
        self._accounts = AccountFinder()

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "gemini" and not any(install in command.path for install in _INSTALL_PATHS):
            return None
        if command.certain_subcommand(_SWITCHES, _LISTS) in _OTHER_SUBCOMMANDS or command.has(*_OTHER_FLAGS):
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

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        at = last_progress(Path(binding.path))
        return SubagentUpdate(at, subagent) if at else None


AGENT = Gemini
