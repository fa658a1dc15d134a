"""From an opencode process to its session.

All the processes of a data folder append to one log, each under a `run` id of its own. The offset of a process's
descriptor is the end of its latest line, which gives that id. Where offsets cannot be read, elimination takes over.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, BindResult, TranscriptError
from fleetview.agents.opencode.account import data_home
from fleetview.agents.opencode.reader import SessionSummaries
from fleetview.agents.opencode.store import address_of, open_store, split_address
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.elimination import EliminationBinder
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.host.processes import Process
from fleetview.host.tail import open_tail

_LOG_LINE = re.compile(rb"timestamp=\S+ level=\S+ run=(?P<run>\w+) (?:message=loop session\.id=(?P<session>\w+))?")
_LOG_REACH = 8 << 20
_MOST_CANDIDATES = 32


class OpencodeBinder(EliminationBinder):
    """Binds a pane to a session. Where the base class has a file's path, this has a session's address."""

    def __init__(self, summaries: SessionSummaries, workers: WorkerFinder) -> None:
        super().__init__(summaries)
        self._workers = workers
        self._databases: LruCache[ProcessId, str] = LruCache()
        self._logged_sessions: LruCache[ProcessId, TranscriptRef] = LruCache()

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return self.reuse_or_bind(request, lambda: self._bind_afresh(request, others))

    def _bind_afresh(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        worker = self._workers.under(request.process)
        result = self._by_log(request, worker) or self.bind_by_elimination(request, others)
        return replace(result, replays=_is_resumed(worker))

    def _by_log(self, request: BindRequest, worker: Process) -> BindResult | None:
        """None where the log cannot tell."""
        logs = [path for path in worker.open_files() if path.endswith("/log/opencode.log")]
        offset = max(worker.positions_in(logs[0]), default=0) if logs else 0
        database = self._database_of(worker)
        if not offset or not database:
            return None
        known = self._logged_sessions.get(worker.id, version=offset)
        if known:
            return BindResult(known)
        try:
            session_id = _latest_session(logs[0], offset)
            with open_store(database) as store:
                root_id = store.root_of(session_id) if session_id else None
        except (OSError, TranscriptError) as error:
            return BindResult(request.binding, str(error))
        if root_id:
            binding = TranscriptRef(database, root_id, f"the log lines of process {worker.pid} name it")
            self._logged_sessions.put(worker.id, binding, version=offset)
            return BindResult(binding)
        if _is_resumed(worker):
            return None  # it has run nothing yet, and no log line says what it resumed
        return BindResult(request.binding, "no prompt has been sent yet")

    def _database_of(self, worker: Process) -> str | None:
        """The database that the process holds open, or else the one that it would open."""
        known = self._databases.get(worker.id)
        if known:
            return known
        for path in worker.open_files():
            if path.endswith(".db") and "opencode" in Path(path).name:
                return self._databases.put(worker.id, path)
        home = data_home(worker)
        if home is None:
            return None
        name = worker.environment.get("OPENCODE_DB", "opencode.db")
        return str((home / "opencode" / name).resolve())

    def candidates(self, request: BindRequest) -> Iterable[str]:
        database = self._database_of(self._workers.under(request.process)) or ""
        with suppress(TranscriptError), open_store(database) as store:
            session_ids = store.sessions(_MOST_CANDIDATES, request.process.cwd)
            return [address_of(database, session_id) for session_id in session_ids]
        return ()

    def reference_to(self, path: str, evidence: str) -> TranscriptRef:
        database, session_id = split_address(path)
        return TranscriptRef(database, session_id, evidence)

    def path_of(self, binding: TranscriptRef) -> str:
        return address_of(binding.path, binding.session_id or "")

    def created_at(self, path: str) -> float | None:
        database, session_id = split_address(path)
        with suppress(TranscriptError), open_store(database) as store:
            return store.created_at(session_id)
        return None

    def named_at_launch(self, request: BindRequest) -> TranscriptRef | None:
        worker = self._workers.under(request.process)
        command = Command.parse(worker.argv)
        session_id = command.value("-s", "--session")
        if not session_id or command.has("--fork"):
            return None
        database = self._database_of(worker)
        return TranscriptRef(database, session_id, "named on the command line") if database else None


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
