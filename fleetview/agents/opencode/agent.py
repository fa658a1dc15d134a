"""opencode: its process, its credential, and where its conversations are."""

from collections.abc import Hashable, Sequence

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
)
from fleetview.agents.opencode.account import account_of
from fleetview.agents.opencode.binding import OpencodeBinder
from fleetview.agents.opencode.reader import SessionReader, SessionSummaries
from fleetview.agents.opencode.store import open_store
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.databases import database_stamp, is_database
from fleetview.host.processes import Process

_VALUED_FLAGS = {"-m", "--model", "-s", "--session", "--prompt", "--agent", "--port", "--hostname", "--log-level"}

# With these subcommands, the program runs no conversation.
_OTHER_SUBCOMMANDS = {
    "acp",
    "agent",
    "auth",
    "completion",
    "db",
    "debug",
    "export",
    "github",
    "import",
    "mcp",
    "models",
    "plugin",
    "providers",
    "serve",
    "session",
    "stats",
    "uninstall",
    "upgrade",
    "web",
}


class Opencode(Agent):
    """The adapter for opencode, which keeps all its conversations in one SQLite database."""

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
        self._summaries = SessionSummaries()
        self._binder = OpencodeBinder(self._summaries, WorkerFinder(self))

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program.lstrip(".") != "opencode":
            return None
        subcommand = command.subcommand(_VALUED_FLAGS)
        if subcommand in _OTHER_SUBCOMMANDS or command.has(*HELP_FLAGS):
            return None
        return Mode.HEADLESS if subcommand == "run" else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._binder.bind(request, others)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        return account_of(process, provider, fingerprint)

    def owns(self, path: str) -> bool:
        try:
            with open_store(path) as store:
                return is_database(path) and store.is_opencode()
        except TranscriptError:
            return False

    def bind_file(self, path: str) -> TranscriptRef:
        with open_store(path) as store:
            latest = store.sessions(limit=1)
        session_id = latest[0] if latest else None
        return TranscriptRef(path, session_id, "the latest conversation in the file that the user named")

    def change_token(self, binding: TranscriptRef) -> Hashable:
        return database_stamp(binding.path)

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        with open_store(binding.path) as store:
            return SessionReader(store, binding.session_id or "").read(cursor, budget)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        with open_store(binding.path) as store:
            return SessionReader(store, binding.session_id or "").page(before)

    def excerpt(self, binding: TranscriptRef) -> tuple[str, str] | None:
        with open_store(binding.path) as store:
            return ".sql", SessionReader(store, binding.session_id or "").dump_last_turn()

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        if not subagent.transcript:
            return None
        return self._summaries.of(subagent.transcript).update_for(subagent)


AGENT = Opencode
