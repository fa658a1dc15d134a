"""Gemini CLI: its processes, its credential, and where its conversations are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import Account, BindRequest, BindResult, CliSpec, Fingerprint, Mode, TranscriptRef
from fleetview.agents.gemini.binding import RESUME_FLAGS, Chats, root_folder
from fleetview.agents.gemini.decoder import GeminiDecoder
from fleetview.agents.gemini.subagents import last_progress
from fleetview.agents.toolkit.accounts import folder_account, key_account, key_in
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.journal import header_of
from fleetview.agents.toolkit.journal_agent import JournalAgent
from fleetview.agents.toolkit.programs import Command
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process

_CHORES = {"extension", "extensions", "gemma", "hook", "hooks", "mcp", "skill", "skills"}
_CHORE_FLAGS = ("--version", "-v", "--help", "-h", "--acp", "--experimental-acp", "--list-sessions", "--delete-session")
_KEYS = {"": "GEMINI_API_KEY", "gemini-api-key": "GEMINI_API_KEY", "vertex-ai": "GOOGLE_API_KEY"}


class Gemini(JournalAgent):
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
        self._chats = Chats(self.gists)

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "gemini" and "/@google/gemini-cli/" not in command.path:
            return None
        if _CHORES.intersection(command.arguments[:1]) or command.has(*_CHORE_FLAGS):
            return None
        return Mode.HEADLESS if command.has("-p", "--prompt") else Mode.INTERACTIVE

    def bind(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        replays = any(word.partition("=")[0] in RESUME_FLAGS for word in seat.process.argv)
        return replace(self._chats.link(seat, others), replays=replays)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        root = root_folder(process)
        if root is None:
            return None
        method = Fields.load(root / ".gemini/settings.json").text("security", "auth", "selectedType")
        if method in _KEYS and (secret := key_in(process, _KEYS[method])):
            return key_account(self.name, secret, fingerprint)
        address = "" if method in _KEYS else Fields.load(root / ".gemini/google_accounts.json").text("active")
        identity = fingerprint(address) if address else None
        return folder_account(self.name, root, identity=identity, name="" if root == process.home else None)

    def owns(self, path: str) -> bool:
        return "projectHash" in header_of(path)

    def bind_file(self, path: str) -> TranscriptRef:
        return replace(super().bind_file(path), session_id=self._chats.session_id(path))

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        at = last_progress(Path(binding.path))
        return SubagentUpdate(at, subagent) if at else None


AGENT = Gemini
