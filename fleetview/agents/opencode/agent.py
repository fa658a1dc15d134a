"""opencode: its process, its credential, and where its conversations are."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from fleetview.agents.base import (
    Account,
    Agent,
    Batch,
    BindRequest,
    BindResult,
    Candidate,
    Count,
    Cursor,
    Fingerprint,
    Mode,
    Move,
    Page,
    Reach,
    TranscriptError,
)
from fleetview.agents.opencode.account import AccountFinder
from fleetview.agents.opencode.binding import OpencodeBinder
from fleetview.agents.opencode.copying import copy_session, require_same_tables
from fleetview.agents.opencode.database import SessionSummaries, open_database
from fleetview.agents.opencode.options import as_recorded
from fleetview.agents.opencode.runner import VALUED_FLAGS, Runner, RunnerFinder, names_its_server
from fleetview.agents.opencode.spec import SPEC
from fleetview.agents.opencode.tables import split_address
from fleetview.agents.opencode.usage import count_session
from fleetview.agents.opencode.v2.server import needs_own_server, stop_session
from fleetview.agents.toolkit.copying import is_in_place, require_nothing_new
from fleetview.agents.toolkit.programs import HELP_FLAGS, Command
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.host.databases import database_stamp, is_database
from fleetview.host.processes import DescribedProcess, Process
from fleetview.host.tail import stamp_of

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
    spec = SPEC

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
        runner = self._runners.of(worker)
        if isinstance(worker, DescribedProcess) and runner.is_guess and _resumes_in_server(worker, runner):
            runner = Runner(worker, runner.database, is_server=True)  # the server that it starts will be like it
        return AccountFinder(runner, Path(worker.cwd), fingerprint).find(provider)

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

    def count(self, binding: TranscriptRef, cursor: Cursor | None, reach: Reach) -> Count:
        if not binding.session_id or stamp_of(binding.path) is None:
            return Count((), cursor or {})
        with open_database(binding.path) as database:
            return count_session(database.store_of(binding.session_id), binding.session_id, cursor, reach)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        with open_database(binding.path) as database:
            return database.reader_of(binding.session_id or "").page(before)

    def excerpt(self, binding: TranscriptRef) -> tuple[str, str] | None:
        with open_database(binding.path) as database:
            return ".sql", database.reader_of(binding.session_id or "").dump_last_turn()

    def follow_up(self, binding: TranscriptRef, running: Sequence[Subagent]) -> Iterable[SubagentUpdate]:
        for subagent in running:
            if subagent.transcript:
                yield self._summaries.of(subagent.transcript).update_for(subagent)

    def subagent_transcript(self, binding: TranscriptRef, subagent: Subagent) -> TranscriptRef | None:
        return TranscriptRef(*split_address(subagent.transcript)) if subagent.transcript else None

    def launch_gaps(self, process: Process) -> list[str]:
        return ["its conversation, which another server has"] if names_its_server(process) else []

    def can_resume(self, binding: TranscriptRef) -> bool:
        if not binding.session_id or stamp_of(binding.path) is None:
            return False
        with open_database(binding.path) as database:
            return any(store.updated_at(binding.session_id) is not None for store in database.stores)

    def options_as_recorded(self, binding: TranscriptRef, options: tuple[str, ...], since: float) -> tuple[str, ...]:
        return as_recorded(binding, options, since)

    def arguments_to_resume(self, planned: Process, binding: TranscriptRef) -> tuple[str, ...]:
        arguments = planned.argv[1:]
        if _sessions_table(binding) == "session_v2" and needs_own_server(planned, self.spec.key_variables):
            return "--standalone", *arguments
        return arguments

    def stop_detached(self, binding: TranscriptRef, ended: Process) -> None:
        if binding.session_id and self.can_resume(binding) and _sessions_table(binding) == "session_v2":
            stop_session(ended, binding.path, binding.session_id)

    def move(self, binding: TranscriptRef, folder: Path) -> Move:
        database = Path(binding.path)
        # A database that OPENCODE_DB has put elsewhere belongs to no account.
        target = folder / "opencode" if database.parent.name == "opencode" else database.parent
        return Move([database], database.parent, target, ("--session", binding.session_id or ""))

    def check_copy(self, binding: TranscriptRef, move: Move) -> None:
        if is_in_place(move):
            return
        target = move.place_of(move.files[0])
        require_same_tables(move.files[0], target, _sessions_table(binding))
        if self.can_resume(TranscriptRef(str(target), binding.session_id)):
            require_nothing_new(self, binding, target)

    def copy(self, binding: TranscriptRef, move: Move) -> None:
        if is_in_place(move):
            return
        self.check_copy(binding, move)
        copy_session(move.files[0], move.place_of(move.files[0]), _sessions_table(binding), binding.session_id or "")


def _resumes_in_server(planned: Process, runner: Runner) -> bool:
    """The conversation may have yet to be copied, so the database tells the generation where it cannot."""
    session_id = Command.parse(planned.argv).value("--session")
    if session_id:
        with suppress(TranscriptError), open_database(runner.database or "") as database:
            return bool(database.v2) and database.store_of(session_id) is database.v2
    return False


def _sessions_table(binding: TranscriptRef) -> str:
    with open_database(binding.path) as database:
        return database.store_of(binding.session_id or "").table


AGENT = Opencode
