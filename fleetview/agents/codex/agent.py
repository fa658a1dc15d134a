"""Codex: its processes, its credential, and where its conversations are."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import (
    Account,
    BindRequest,
    BindResult,
    CliSpec,
    Fingerprint,
    Mode,
    Move,
    TranscriptError,
    TranscriptRef,
)
from fleetview.agents.codex.binding import Threads, home_folder
from fleetview.agents.codex.decoder import CodexDecoder
from fleetview.agents.codex.options import OPTIONS, VALUED_FLAGS
from fleetview.agents.codex.rollouts import find_rollout, related_rollouts, sessions_folder, thread_of
from fleetview.agents.toolkit.accounts import folder_account, key_account, key_in
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.journal import header_of
from fleetview.agents.toolkit.journal_agent import JournalAgent
from fleetview.agents.toolkit.programs import Command, Workers
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process
from fleetview.host.tail import stamp_of

_BUILDS = ("codex-x86_64-", "codex-aarch64-")
_HEADLESS = {"exec", "e", "review"}
_CHORES = {"a", "agents", "app", "app-server", "apply", "archive", "cloud", "completion", "debug", "delete", "doctor"}
_CHORES |= {"exec-server", "execpolicy", "features", "help", "login", "logout", "mcp", "mcp-server", "plugin", "proto"}
_CHORES |= {"remote-control", "responses-api-proxy", "sandbox", "stdio-to-uds", "unarchive", "update"}
_CHORE_FLAGS = ("--version", "-V", "--help", "-h", "--codex-run-as-apply-patch")


class Codex(JournalAgent):
    name = "codex"
    decoder = CodexDecoder
    spec = CliSpec(
        program="codex",
        folder_variable="CODEX_HOME",
        default_folder=".codex",
        key_variables=("CODEX_API_KEY", "OPENAI_API_KEY"),
        interrupt=("\x1b",),
        command_prefixes=("/", "!"),
        steerable=True,
        options=OPTIONS,
    )

    def __init__(self) -> None:
        super().__init__()
        self._threads = Threads(self.gists, Workers(self))

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "codex" and not command.program.startswith(_BUILDS):
            return None
        subcommand = command.subcommand(VALUED_FLAGS)
        if subcommand in _CHORES or command.has(*_CHORE_FLAGS):
            return None
        return Mode.HEADLESS if subcommand in _HEADLESS else Mode.INTERACTIVE

    def bind(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._threads.link(seat, others)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        process = self._threads.workers[process]
        home = home_folder(process)
        login = Fields.load(home / "auth.json") if home else Fields()
        if not login and (secret := key_in(process, *self.spec.key_variables)):
            return key_account(self.name, secret, fingerprint)
        return folder_account(self.name, home, identity=_identity(login, fingerprint)) if home else None

    def owns(self, path: str) -> bool:
        header = header_of(path)
        return "payload" in header and "type" in header and "timestamp" in header

    def bind_file(self, path: str) -> TranscriptRef:
        return replace(super().bind_file(path), session_id=thread_of(path).id or None)

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        known = subagent.transcript if subagent.transcript and stamp_of(subagent.transcript) else None
        path = known or find_rollout(binding.path, subagent.id)
        return self.gists[path].news(replace(subagent, transcript=path)) if path else None

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        sessions, thread = sessions_folder(binding.path), thread_of(binding.path)
        if sessions is None or not thread.id:
            raise TranscriptError(f"{binding.path} is not a conversation in a Codex home")
        files = related_rollouts(Path(binding.path), sessions)
        return Move(files, sessions, folder / "sessions", ("resume", thread.id))


def _identity(login: Fields, fingerprint: Fingerprint) -> str | None:
    """The members of a workspace share its account id, and each has an allowance of their own."""
    token = login.text("tokens", "id_token").split(".")
    if login.text("auth_mode") != "apikey" and len(token) == 3:
        with suppress(ValueError):
            claims = Fields.parse(base64.urlsafe_b64decode(f"{token[1]}==")).child("https://api.openai.com/auth")
            return "/".join(filter(None, map(claims.text, ("chatgpt_user_id", "chatgpt_account_id")))) or None
    key = login.text("OPENAI_API_KEY")
    return f"key-{fingerprint(key)}" if key else None


AGENT = Codex
