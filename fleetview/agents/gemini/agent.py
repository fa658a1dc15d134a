"""Gemini CLI: its processes, its credential, and where its conversations are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Account, BindRequest, BindResult, CliSpec, Fingerprint, Mode
from fleetview.agents.gemini.binding import GeminiBinder, root_folder
from fleetview.agents.gemini.decoder import GeminiDecoder
from fleetview.agents.gemini.subagents import last_progress
from fleetview.agents.toolkit.accounts import folder_account, key_account, key_in
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process

# With these subcommands and flags, the program runs no conversation.
_OTHER_SUBCOMMANDS = {"extension", "extensions", "gemma", "hook", "hooks", "mcp", "skill", "skills"}
_OTHER_FLAGS = (*HELP_FLAGS, "--acp", "--experimental-acp", "--list-sessions", "--delete-session")

# For each way to sign in that takes a key, the variable that holds it.
_KEY_VARIABLES = {"": "GEMINI_API_KEY", "gemini-api-key": "GEMINI_API_KEY", "vertex-ai": "GOOGLE_API_KEY"}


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
    )

    def __init__(self) -> None:
        super().__init__()
        self._binder = GeminiBinder(self.summaries)

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "gemini" and "/@google/gemini-cli/" not in command.path:
            return None
        if command.first_argument in _OTHER_SUBCOMMANDS or command.has(*_OTHER_FLAGS):
            return None
        return Mode.HEADLESS if command.has("-p", "--prompt") else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._binder.bind(request, others)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        root = root_folder(process)
        if root is None:
            return None
        method = JsonObject.load(root / ".gemini/settings.json").text("security", "auth", "selectedType")
        identity = None
        if method in _KEY_VARIABLES:
            secret = key_in(process, _KEY_VARIABLES[method])
            if secret:
                return key_account(self.name, secret, fingerprint)
        else:
            email = JsonObject.load(root / ".gemini/google_accounts.json").text("active")
            identity = fingerprint(email) if email else None
        # The name of a home folder says nothing about the login.
        name = "" if root == process.home else None
        return folder_account(self.name, root, identity=identity, name=name)

    def owns(self, path: str) -> bool:
        return "projectHash" in header_of(path)

    def bind_file(self, path: str) -> TranscriptRef:
        return replace(super().bind_file(path), session_id=self._binder.session_id(path))

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        at = last_progress(Path(binding.path))
        return SubagentUpdate(at, subagent) if at else None


AGENT = Gemini
