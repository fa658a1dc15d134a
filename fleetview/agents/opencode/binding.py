"""From an opencode process to its session.

In opencode 1, all the processes of a data folder append to one log, each under a `run` id of its own. The offset of a
process's descriptor is the end of its latest line, which gives that id. Where offsets cannot be read, elimination takes
over. So it does in opencode 2, where the server runs every session, and records nothing about who asked.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, BindResult, TranscriptError
from fleetview.agents.opencode.database import SessionSummaries, open_database
from fleetview.agents.opencode.runner import Runner, RunnerFinder, names_its_server
from fleetview.agents.opencode.tables import address_of, split_address
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.elimination import EliminationBinder, TieBreaker
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import open_tail

_LOG_LINE = re.compile(rb"timestamp=\S+ level=\S+ run=(?P<run>\w+) (?:message=loop session\.id=(?P<session>\w+))?")
_LOG_REACH = 8 << 20
_MOST_CANDIDATES = 32
_PANE_TITLE = re.compile(r"OC \| (?P<title>.+?)(?:\.\.\.|…)?")  # A long title is cut.


class OpencodeBinder(EliminationBinder):
    """Binds a pane to a session. Where the base class has a file's path, this has a session's address."""

    def __init__(self, summaries: SessionSummaries, workers: WorkerFinder, runners: RunnerFinder) -> None:
        super().__init__(summaries)
        self._workers = workers
        self._runners = runners
        self._logged_sessions: LruCache[ProcessId, TranscriptRef] = LruCache()

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        worker = self._workers.under(request.process)
        runner = self._runners.of(worker)
        result = self.reuse_or_bind(request, lambda: self._bind_afresh(request, runner, others))
        # A server can be replaced while the screen stays the same, so this is never reused.
        server = runner.process.id if runner.is_server and result.binding else None
        return replace(result, runner=server, replays=_is_resumed(worker))

    def _bind_afresh(self, request: BindRequest, runner: Runner, others: Sequence[BindRequest]) -> BindResult:
        is_client = runner.is_server or names_its_server(runner.process)
        by_log = None if is_client else self._by_log(request, runner.process, runner.database)
        return by_log or self.bind_by_elimination(request, others)

    def _by_log(self, request: BindRequest, worker: Process, database: str | None) -> BindResult | None:
        """None where the log cannot tell."""
        logs = [path for path in worker.open_files() if path.endswith("/log/opencode.log")]
        offset = max(worker.positions_in(logs[0]), default=0) if logs else 0
        if not offset or not database:
            return None
        known = self._logged_sessions.get(worker.id, version=offset)
        if known:
            return BindResult(known)
        try:
            session_id = _latest_session(logs[0], offset)
            with open_database(database) as opened:
                root_id = opened.v1.root_of(session_id) if opened.v1 and session_id else None
        except (OSError, TranscriptError) as error:
            return BindResult(request.binding, str(error))
        if root_id:
            binding = TranscriptRef(database, root_id, f"the log lines of process {worker.pid} name it")
            self._logged_sessions.put(worker.id, binding, version=offset)
            return BindResult(binding)
        if _is_resumed(worker):
            return None  # it has run nothing yet, and no log line says what it resumed
        return BindResult(request.binding, "no prompt has been sent yet")

    def _database_of(self, request: BindRequest) -> str | None:
        return self._runners.of(self._workers.under(request.process)).database

    def candidates(self, request: BindRequest) -> Iterable[str]:
        database = self._database_of(request) or ""
        with suppress(TranscriptError), open_database(database) as opened:
            session_ids = opened.sessions(_MOST_CANDIDATES, self._workers.under(request.process).cwd)
            return [address_of(database, session_id) for session_id in session_ids]
        return ()

    def tie_breakers(self, request: BindRequest) -> Iterable[TieBreaker]:
        shown = _PANE_TITLE.fullmatch(request.title)
        if shown:
            yield lambda summary: _title_of(summary.path).startswith(shown["title"])

    def reference_to(self, path: str, evidence: str) -> TranscriptRef:
        database, session_id = split_address(path)
        return TranscriptRef(database, session_id, evidence)

    def path_of(self, binding: TranscriptRef) -> str:
        return address_of(binding.path, binding.session_id or "")

    def created_at(self, path: str) -> float | None:
        database, session_id = split_address(path)
        with suppress(TranscriptError), open_database(database) as opened:
            return opened.store_of(session_id).created_at(session_id)
        return None

    def named_at_launch(self, request: BindRequest) -> TranscriptRef | None:
        worker = self._workers.under(request.process)
        command = Command.parse(worker.argv)
        session_id = command.value("-s", "--session")
        if not session_id or command.has("--fork"):
            return None
        database = self._database_of(request)
        return TranscriptRef(database, session_id, "named on the command line") if database else None


def _title_of(path: str) -> str:
    database, session_id = split_address(path)
    with suppress(TranscriptError), open_database(database) as opened:
        return opened.store_of(session_id).title_of(session_id)
    return ""


def _is_resumed(worker: Process) -> bool:
    return Command.parse(worker.argv).has("-c", "--continue", "-s", "--session")


def _latest_session(log: str, offset: int) -> str | None:
    """The session that was last run by whichever process wrote the line that ends at `offset`."""
    run_id = None
    with open_tail(log) as tail:
        if offset > tail.size:
            return None
        for line in tail.lines_before(offset, _LOG_REACH):
            entry = _LOG_LINE.match(line.data or b"")
            if entry is None:
                continue
            run_id = run_id or entry["run"]
            if entry["session"] and entry["run"] == run_id:
                return entry["session"].decode()
    return None
