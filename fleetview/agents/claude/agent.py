"""Claude Code: its process, its credential, and where its conversations are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import Account, BindRequest, BindResult, CliSpec, Fingerprint, Mode, Move, TranscriptRef
from fleetview.agents.claude.binding import Sessions, config_folder
from fleetview.agents.claude.decoder import ClaudeDecoder
from fleetview.agents.claude.options import OPTIONS
from fleetview.agents.claude.subagents import transcript_of_call
from fleetview.agents.toolkit.accounts import folder_account, key_account, key_in
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.journal import first_rows
from fleetview.agents.toolkit.journal_agent import JournalAgent
from fleetview.agents.toolkit.memo import FileMemo
from fleetview.agents.toolkit.programs import Command, Workers
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.processes import Process

_INSTALLS = ("/claude/versions/", "/@anthropic-ai/claude-code/cli")
_VALUED = {"--model", "--permission-mode", "--settings", "--agent", "--add-dir", "--resume", "-r", "--name", "-n"}
_VALUED |= {"--mcp-config", "--append-system-prompt", "--system-prompt", "--worktree", "-w", "-p", "--print"}
_CHORES = {"agents", "auth", "auto-mode", "config", "daemon", "doctor", "install", "login", "logout", "mcp"}
_CHORES |= {"migrate-installer", "plugin", "plugins", "remote-control", "setup-token", "update", "upgrade"}
_CHORE_FLAGS = ("--version", "-v", "--help", "-h", "--ripgrep", "--chrome-native-host", "--claude-in-chrome-mcp")
_CLOUDS = ("bedrock", "vertex", "foundry")
_KEY_ENDING = 20  # Claude Code remembers a key that the user declined by this many of its last characters


class _Login(NamedTuple):
    identity: str | None
    declined: frozenset[int]  # hashed, because they are parts of secrets


class Claude(JournalAgent):
    name = "claude"
    decoder = ClaudeDecoder
    spec = CliSpec(
        program="claude",
        folder_variable="CLAUDE_CONFIG_DIR",
        default_folder=".claude",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
        interrupt=("\x1b",),
        command_prefixes=("/", "!"),
        steerable=True,
        options=OPTIONS,
    )

    def __init__(self) -> None:
        super().__init__()
        self._sessions = Sessions(self.gists, Workers(self))
        self._logins = FileMemo(_read_login)

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program != "claude" and not any(install in command.path for install in _INSTALLS):
            return None
        if command.subcommand(_VALUED) in _CHORES or command.has(*_CHORE_FLAGS):
            return None
        return Mode.HEADLESS if command.has("-p", "--print") else Mode.INTERACTIVE

    def bind(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._sessions.link(seat, others)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        process = self._sessions.workers[process]
        folder = config_folder(process)
        for cloud in _CLOUDS:
            if folder and process.environment.get(f"CLAUDE_CODE_USE_{cloud.upper()}", "0") not in ("", "0", "false"):
                return folder_account(self.name, folder, provider=cloud)
        login = self._login(process, folder)
        key = key_in(process, "ANTHROPIC_API_KEY")
        key = None if key and hash(key[-_KEY_ENDING:]) in login.declined else key
        if secret := key_in(process, "ANTHROPIC_AUTH_TOKEN") or key or key_in(process, "CLAUDE_CODE_OAUTH_TOKEN"):
            return key_account(self.name, secret, fingerprint)
        return folder_account(self.name, folder, identity=login.identity) if folder else None

    def _login(self, process: Process, folder: Path | None) -> _Login:
        beside = folder if process.environment.get("CLAUDE_CONFIG_DIR") else process.home
        return self._logins[beside / ".claude.json"] if beside else _Login(None, frozenset())

    def owns(self, path: str) -> bool:
        return any("sessionId" in row and "type" in row for row in first_rows(path, 20))

    def bind_file(self, path: str) -> TranscriptRef:
        session_id = next(filter(None, (row.text("sessionId") for row in first_rows(path, 20))), None)
        return replace(super().bind_file(path), session_id=session_id)

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        """Only progress, for the parent's transcript records every end. To repeat `awaited` could undo a notice."""
        path = subagent.transcript or transcript_of_call(binding.path, subagent.id)
        at = self.gists[path].at if path else None
        return SubagentUpdate(at, Subagent(subagent.id, transcript=path)) if at else None

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        transcript = Path(binding.path)
        extras = sorted(file for file in transcript.with_suffix("").rglob("*") if file.is_file())
        return Move([transcript, *extras], transcript.parent.parent, folder / "projects", ("--resume", transcript.stem))


def _read_login(path: str) -> _Login:
    state = Fields.load(path)
    user, organisation = (state.text("oauthAccount", key) for key in ("accountUuid", "organizationUuid"))
    declined = frozenset(map(hash, state.texts("customApiKeyResponses", "rejected")))
    return _Login(f"{user}/{organisation}" if user else None, declined)


AGENT = Claude
