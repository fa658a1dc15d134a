"""opencode: its process, its credential, and where its conversations are."""

from collections.abc import Hashable, Sequence
from pathlib import Path

from fleetview.agents.base import (
    Account,
    Agent,
    Batch,
    BindRequest,
    BindResult,
    Candidate,
    CliSpec,
    Cursor,
    Fingerprint,
    Mode,
    Page,
    TranscriptError,
)
from fleetview.agents.opencode.account import AccountFinder
from fleetview.agents.opencode.binding import OpencodeBinder
from fleetview.agents.opencode.database import SessionSummaries, open_database
from fleetview.agents.opencode.runner import VALUED_FLAGS, RunnerFinder, names_its_server
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.databases import database_stamp, is_database
from fleetview.host.processes import Process

_PROGRAMS = ("opencode", "opencode2", "opencode-wrapped", "opencode2-wrapped")  # Nix renames what it wraps.

# With these subcommands, the program runs no conversation.
_OTHER_SUBCOMMANDS = {
    "acp",
    "agent",
    "api",
    "auth",
    "completion",
    "console",
    "db",
    "debug",
    "export",
    "generate",
    "github",
    "import",
    "mcp",
    "models",
    "pair",
    "plug",
    "plugin",
    "pr",  # It starts opencode again, and that process is the agent.
    "providers",
    "reload",
    "serve",
    "service",
    "session",
    "stats",
    "uninstall",
    "update",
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
        self._workers = WorkerFinder(self)
        self._runners = RunnerFinder()
        self._binder = OpencodeBinder(self._summaries, self._workers, self._runners)

    def recognise(self, name: str, argv: Sequence[str], executable: str) -> Mode | None:
        command = Command.parse(argv, name)
        if command.program.lstrip(".") not in _PROGRAMS:
            return None
        subcommand = command.subcommand(VALUED_FLAGS)
        if subcommand in _OTHER_SUBCOMMANDS or command.has(*HELP_FLAGS, "--completions"):
            return None
        return Mode.HEADLESS if subcommand == "run" else Mode.INTERACTIVE

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self._binder.bind(request, others)

    def candidates(self, process: Process, since: float) -> list[Candidate]:
        return self._binder.written_since(process, since)

    def account(self, process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
        worker = self._workers.under(process)
        if names_its_server(worker):
            return None
        return AccountFinder(self._runners.of(worker), Path(worker.cwd), fingerprint).find(provider)

    def owns(self, path: str) -> bool:
        try:
            with open_database(path) as database:
                return is_database(path) and bool(database.stores)
        except TranscriptError:
            return False

    def bind_file(self, path: str) -> TranscriptRef:
        with open_database(path) as database:
            latest = database.sessions(limit=1)
        session_id = latest[0] if latest else None
        return TranscriptRef(path, session_id, "the latest conversation in the file that the user named")

    def change_token(self, binding: TranscriptRef) -> Hashable:
        return database_stamp(binding.path)

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        with open_database(binding.path) as database:
            return database.reader_of(binding.session_id or "").read(cursor, budget)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        with open_database(binding.path) as database:
            return database.reader_of(binding.session_id or "").page(before)

    def excerpt(self, binding: TranscriptRef) -> tuple[str, str] | None:
        with open_database(binding.path) as database:
            return ".sql", database.reader_of(binding.session_id or "").dump_last_turn()

    def follow_up(self, binding: TranscriptRef, subagent: Subagent) -> SubagentUpdate | None:
        if not subagent.transcript:
            return None
        return self._summaries.of(subagent.transcript).update_for(subagent)


AGENT = Opencode
