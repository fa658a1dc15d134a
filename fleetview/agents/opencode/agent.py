"""opencode: its process, its credential, and where its conversations are."""

from collections.abc import Hashable, Sequence
from pathlib import Path

from fleetview.agents.base import (
    Account,
    Agent,
    Batch,
    BindRequest,
    BindResult,
    CliSpec,
    Cursor,
    Fingerprint,
    Mode,
    Page,
    TranscriptError,
    TranscriptRef,
)
from fleetview.agents.opencode.binding import Sessions, data_home
from fleetview.agents.opencode.reader import SessionGists, dump_last_turn, read_page, read_session
from fleetview.agents.opencode.store import opened
from fleetview.agents.toolkit.accounts import folder_account, folder_of, key_account, provider_key, sole
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.programs import Command, Workers
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.databases import database_stamp, is_database
from fleetview.host.processes import Process

_VALUED = {"-m", "--model", "-s", "--session", "--prompt", "--agent", "--port", "--hostname", "--log-level"}
_CHORES = {"acp", "agent", "auth", "completion", "db", "debug", "export", "github", "import", "mcp", "models", "plugin"}
_CHORES |= {"providers", "serve", "session", "stats", "uninstall", "upgrade", "web"}


class Opencode(Agent):
    name = "opencode"
    spec = CliSpec(
        program="opencode",
        folder_variable="XDG_DATA_HOME",
        default_folder=".local/share",
        key_variables=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENCODE_API_KEY", "OPENROUTER_API_KEY"),
        interrupt=("\x1b", "\x1b"),
        suffix=" ",
        command_prefixes=("/", "!"),
        steerable=True,
    )

    def __init__(self) -> None:
        self._gists = SessionGists()
        self._sessions = Sessions(self._gists, Workers(self))

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program.lstrip(".") != "opencode":
            return None
        if command.subcommand(_VALUED) in _CHORES or command.has("--version", "-v", "--help", "-h"):
            return None
        return Mode.HEADLESS if command.subcommand(_VALUED) == "run" else Mode.INTERACTIVE

    def bind(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._sessions.link(seat, others)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        home = data_home(process)
        if home is None:
            return None
        given = Fields.parse(process.environment.get("OPENCODE_AUTH_CONTENT"))
        logins = given or Fields.load(home / "opencode/auth.json")
        provider = provider or sole(logins.names())
        if provider is None:
            return None
        unstored = given.text(provider, "key") if provider in logins else provider_key(process, provider)
        if secret := _configured_key(process, provider) or unstored:
            return key_account(self.name, secret, fingerprint, provider)
        name = "" if home.name == "share" else None
        return folder_account(self.name, home, provider, logins.text(provider, "accountId") or None, name)

    def owns(self, path: str) -> bool:
        try:
            with opened(path) as store:
                return is_database(path) and store.is_opencode()
        except TranscriptError:
            return False

    def bind_file(self, path: str) -> TranscriptRef:
        with opened(path) as store:
            latest = store.sessions(limit=1)
        return TranscriptRef(
            path, latest[0] if latest else None, "the latest conversation in the file that the user named"
        )

    def change_token(self, binding: TranscriptRef) -> Hashable:
        return database_stamp(binding.path)

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        with opened(binding.path) as store:
            return read_session(store, binding.session_id or "", cursor, budget)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        with opened(binding.path) as store:
            return read_page(store, binding.session_id or "", before)

    def excerpt(self, binding: TranscriptRef) -> tuple[str, str] | None:
        with opened(binding.path) as store:
            return ".sql", dump_last_turn(store, binding.session_id or "")

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        return self._gists[subagent.transcript].news(subagent) if subagent.transcript else None


def _configured_key(process: Process, provider: str) -> str | None:
    config = folder_of(process, "XDG_CONFIG_HOME", ".config")
    for file in (Path(process.cwd, "opencode.json"), *([config / "opencode/opencode.json"] if config else ())):
        if key := Fields.load(file).text("provider", provider, "options", "apiKey"):
            return process.environment.get(key[5:-1]) if key.startswith("{env:") else key
    return None


AGENT = Opencode
