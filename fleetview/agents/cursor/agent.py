"""Cursor's agent: its process, its credential, and its two kinds of transcript.

All of it follows other projects' descriptions. None has been run against the CLI.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import (
    Account,
    Batch,
    BindRequest,
    BindResult,
    CliSpec,
    Cursor,
    Fingerprint,
    Mode,
    Page,
    TranscriptRef,
)
from fleetview.agents.cursor import store
from fleetview.agents.cursor.binding import Chats, config_folders
from fleetview.agents.cursor.decoder import CursorDecoder
from fleetview.agents.toolkit.accounts import folder_account, key_account, key_in
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.journal import header_of
from fleetview.agents.toolkit.journal_agent import JournalAgent
from fleetview.agents.toolkit.programs import Command, Workers
from fleetview.host.databases import database_stamp, is_database
from fleetview.host.processes import Process

_INSTALL = "/cursor-agent/versions/"
_VALUED = {"--model", "-m", "--resume", "--api-key", "--workspace", "--mode", "--output-format", "-p", "--print"}
_CHORES = {"about", "acp", "create-chat", "help", "login", "logout", "mcp", "models", "status", "update", "upgrade"}
_CHORES |= {"whoami", "worker", "worker-server"}


class CursorAgent(JournalAgent):
    name = "cursor"
    decoder = CursorDecoder
    spec = CliSpec(
        program="cursor-agent",
        folder_variable="CURSOR_CONFIG_DIR",
        default_folder=".cursor",
        key_variables=("CURSOR_API_KEY",),
        interrupt=("\x03",),
        submit_pause=0.3,
        suffix=" ",
        command_prefixes=("/", "!", "&"),
    )

    def __init__(self) -> None:
        super().__init__()
        self._chats = Chats(self.gists, Workers(self))

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        """Many programs are called `agent`, so that name counts only with the folder that Cursor installs in."""
        command = Command.parse(argv, name)
        is_installed = any(_INSTALL in word for word in (executable, *argv[:4]))
        if command.program != "cursor-agent" and not (is_installed and command.program in ("agent", "index")):
            return None
        command = command._replace(arguments=tuple(word for word in command.arguments if _INSTALL not in word))
        if command.subcommand(_VALUED) in _CHORES or command.has("--version", "-v", "--help", "-h"):
            return None
        return Mode.HEADLESS if command.has("-p", "--print") else Mode.INTERACTIVE

    def bind(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        replays = any(word.partition("=")[0] in ("resume", "--resume", "--continue") for word in seat.process.argv)
        return replace(self._chats.link(seat, others), replays=replays)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        if secret := Command.parse(process.argv).value("--api-key") or key_in(process, "CURSOR_API_KEY"):
            return key_account(self.name, secret, fingerprint)
        folders = config_folders(process)
        folder = next((folder for folder in folders if folder.is_dir()), folders[0] if folders else None)
        if folder is None:
            return None
        user = Fields.load(folder / "cli-config.json").count("authInfo", "userId")
        return folder_account(self.name, folder, identity=str(user) if user else None)

    def owns(self, path: str) -> bool:
        if is_database(path):
            return store.is_store(path)
        first = header_of(path)
        return "role" in first and "content" in first.child("message") and "type" not in first

    def bind_file(self, path: str) -> TranscriptRef:
        return replace(super().bind_file(path), session_id=self._chats.session_id(path))

    def change_token(self, binding: TranscriptRef) -> Hashable:
        return database_stamp(binding.path) if _is_store(binding) else super().change_token(binding)

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        return store.read(binding.path, cursor, budget) if _is_store(binding) else super().read(binding, cursor, budget)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        return store.page(binding.path, before) if _is_store(binding) else super().page(binding, before)


def _is_store(binding: TranscriptRef) -> bool:
    return Path(binding.path).suffix.lower() == ".db"


AGENT = CursorAgent
