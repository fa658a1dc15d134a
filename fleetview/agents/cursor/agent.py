"""Cursor's agent: its process, its credential, and its two kinds of transcript.

All of it follows other projects' descriptions. None has been run against the CLI.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import (
    Account,
    AccountInDoubtError,
    Batch,
    BindRequest,
    BindResult,
    Cursor,
    Fingerprint,
    Mode,
    Move,
    Page,
    TranscriptError,
)
from fleetview.agents.cursor import store_reader
from fleetview.agents.cursor.binding import CursorBinder, config_folders
from fleetview.agents.cursor.decoder import CursorDecoder
from fleetview.agents.cursor.spec import SPEC
from fleetview.agents.cursor.store import is_store
from fleetview.agents.toolkit.accounts import folder_account, key_account, key_in
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.holders import key_holder, login_holder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.jsonl_agent import JsonlAgent
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.databases import database_stamp, is_database
from fleetview.host.processes import Process

_INSTALL_PATH = "/cursor-agent/versions/"
_LAUNCHER_WORDS = 4  # the install path is among this many words at the start of the command line
_SWITCHES = {"--approve-mcps", "--continue", "-f", "--force", "--plan", "--trust", "--use-system-ca", "--yolo"}

# With these subcommands, the program runs no conversation.
_OTHER_SUBCOMMANDS = {
    "about",
    "acp",
    "create-chat",
    "generate-rule",
    "help",
    "install-shell-integration",
    "login",
    "logout",
    "mcp",
    "models",
    "rule",
    "status",
    "uninstall-shell-integration",
    "update",
    "upgrade",
    "whoami",
    "worker",
    "worker-server",
}


class CursorAgent(JsonlAgent):
    """The adapter for Cursor's agent. A chat is read from its SQLite store, or else from its JSON Lines file."""

    name = "cursor"
    decoder = CursorDecoder
    spec = SPEC

    def __init__(self) -> None:
        super().__init__()
        self._binder = CursorBinder(self.summaries, WorkerFinder(self))

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        """Many programs are called `agent`, so that name counts only with the folder that Cursor installs in."""
        command = Command.parse(argv, name)
        is_installed = any(_INSTALL_PATH in word for word in (executable, *argv[:_LAUNCHER_WORDS]))
        if command.program != "cursor-agent" and not (is_installed and command.program in ("agent", "index")):
            return None
        command = Command(command.path, tuple(word for word in command.arguments if _INSTALL_PATH not in word))
        if command.certain_subcommand(_SWITCHES) in _OTHER_SUBCOMMANDS or command.has(*HELP_FLAGS, "--list-models"):
            return None
        return Mode.HEADLESS if command.has("-p", "--print") else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._binder.bind(request, others)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        command = Command.parse(process.argv)
        api_key = command.value("--api-key") or key_in(process, "CURSOR_API_KEY")
        token = command.value("--auth-token") or key_in(process, "CURSOR_AUTH_TOKEN")
        if api_key and token:
            raise AccountInDoubtError("it has both an API key and a token, and which it prefers is not known")
        secret = api_key or token
        if secret:
            endpoint = command.value("--endpoint") or key_in(process, "CURSOR_API_ENDPOINT")
            return key_account(self.name, secret, fingerprint, key_holder(self.name, endpoint, secret))
        folders = config_folders(process)
        if not folders:
            return None
        existing = [folder for folder in folders if folder.is_dir()]
        folder = existing[0] if existing else folders[0]
        user_id = JsonObject.load(folder / "cli-config.json").count("authInfo", "userId")
        identity = str(user_id) if user_id else None
        return folder_account(self.name, folder, identity=identity, holder=login_holder(self.name, identity or ""))

    def owns(self, path: str) -> bool:
        if is_database(path):
            return is_store(path)
        first = header_of(path)
        return "role" in first and "content" in first.child("message") and "type" not in first

    def bind_file(self, path: str) -> TranscriptRef:
        return replace(super().bind_file(path), session_id=self._binder.session_id(path))

    def change_token(self, binding: TranscriptRef) -> Hashable:
        if _names_store(binding):
            return database_stamp(binding.path)
        return super().change_token(binding)

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        if _names_store(binding):
            return store_reader.read(binding.path, cursor, budget)
        return super().read(binding, cursor, budget)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        if _names_store(binding):
            return store_reader.page(binding.path, before)
        return super().page(binding, before)

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        """Only in place. It is not known what else a chat needs in another folder."""
        transcript = Path(binding.path)
        if not binding.session_id or not transcript.resolve().is_relative_to(folder.resolve()):
            raise TranscriptError("a cursor conversation can be resumed only in its own config folder")
        return Move([transcript], transcript.parent, transcript.parent, ("--resume", binding.session_id))


def _names_store(binding: TranscriptRef) -> bool:
    return Path(binding.path).suffix.lower() == ".db"


AGENT = CursorAgent
