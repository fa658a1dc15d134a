"""From an opencode process to its session.

All the processes of a data folder append to one log, each under a `run` id of its own. The offset of a process's
descriptor is the end of its latest line, which gives that id. Where offsets cannot be read, elimination takes over.
"""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import BindRequest, BindResult, TranscriptError, TranscriptRef
from fleetview.agents.opencode.reader import SessionGists
from fleetview.agents.opencode.store import address, locate, opened
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.likeness import Likeness
from fleetview.agents.toolkit.matching import Matcher
from fleetview.agents.toolkit.memo import Recent
from fleetview.agents.toolkit.programs import Command, Workers
from fleetview.core.model.ids import ProcessId
from fleetview.host.processes import Process
from fleetview.host.tail import open_tail

_RUN = re.compile(rb"timestamp=\S+ level=\S+ run=(\w+) ")
_LOOP = re.compile(rb"timestamp=\S+ level=\S+ run=(\w+) message=loop session\.id=(\w+)")
_REACH = 8 << 20
_CANDIDATES = 32
_TRUSTED_SECONDS = 10  # how long a link is reused while the screen shows the same turn in the same state


def data_home(process: Process) -> Path | None:
    return folder_of(process, "XDG_DATA_HOME", ".local/share")


class Sessions(Matcher):
    def __init__(self, gists: SessionGists, workers: Workers) -> None:
        super().__init__(gists)
        self._workers = workers
        self._databases: Recent[ProcessId, str] = Recent()
        self._links: Recent[ProcessId, BindResult] = Recent()
        self._logged: Recent[ProcessId, TranscriptRef] = Recent()

    def link(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        reading = seat.reading
        moment = (reading.prompts, reading.activity, seat.prompted_at, time.monotonic() // _TRUSTED_SECONDS)
        if (known := self._links.get(seat.process.id, moment)) and known.binding == seat.binding:
            return known
        worker = self._workers[seat.process]
        link = self._by_log(seat, worker) or super().link(seat, others)
        link = replace(link, replays=self._is_resumed(worker))
        if link.binding and Likeness(seat).fits(self.gists[self.path_of(link.binding)]):
            self._links.put(seat.process.id, link, moment)
        return link

    def _by_log(self, seat: BindRequest, worker: Process) -> BindResult | None:
        log = next((path for path in worker.open_files() if path.endswith("/log/opencode.log")), None)
        offset = max(worker.positions_in(log), default=0) if log else 0
        database = self._database(worker)
        if not (log and offset and database):
            return None
        if binding := self._logged.get(worker.id, offset):
            return BindResult(binding)
        try:
            session_id = _latest_session(log, offset)
            with opened(database) as store:
                root = store.root_of(session_id) if session_id else None
        except (OSError, TranscriptError) as error:
            return BindResult(seat.binding, str(error))
        if root:
            binding = TranscriptRef(database, root, f"the log lines of process {worker.pid} name it")
            return BindResult(self._logged.put(worker.id, binding, offset))
        # It has run nothing yet, so whatever it shows was resumed, and no log line says what.
        return None if self._is_resumed(worker) else BindResult(seat.binding, "no prompt has been sent yet")

    def _is_resumed(self, worker: Process) -> bool:
        return Command.parse(worker.argv).has("-c", "--continue", "-s", "--session")

    def _database(self, worker: Process) -> str | None:
        if known := self._databases.get(worker.id):
            return known
        held = (path for path in worker.open_files() if path.endswith(".db") and "opencode" in Path(path).name)
        if path := next(held, None):
            return self._databases.put(worker.id, path)
        home = data_home(worker)
        return (
            str((home / "opencode" / worker.environment.get("OPENCODE_DB", "opencode.db")).resolve()) if home else None
        )

    def candidates(self, seat: BindRequest) -> Iterable[str]:
        database = self._database(self._workers[seat.process]) or ""
        with suppress(TranscriptError), opened(database) as store:
            return [address(database, session_id) for session_id in store.sessions(_CANDIDATES, seat.process.cwd)]
        return ()

    def bind(self, path: str, evidence: str) -> TranscriptRef:
        return TranscriptRef(*locate(path), evidence)

    def path_of(self, binding: TranscriptRef) -> str:
        return address(binding.path, binding.session_id or "")

    def created_at(self, path: str) -> float | None:
        database, session_id = locate(path)
        with suppress(TranscriptError), opened(database) as store:
            return store.created_at(session_id)
        return None

    def named(self, seat: BindRequest) -> TranscriptRef | None:
        worker = self._workers[seat.process]
        command, database = Command.parse(worker.argv), self._database(worker)
        session_id = None if command.has("--fork") else command.value("-s", "--session")
        return TranscriptRef(database, session_id, "named on the command line") if database and session_id else None


def _latest_session(log: str, offset: int) -> str | None:
    """The session that was last run by whichever process wrote the line that ends at `offset`."""
    run = None
    with open_tail(log) as tail:
        for line in tail.lines_before(offset, _REACH) if offset <= tail.size else ():
            run = run or _RUN.match(line.data or b"")
            if run and (loop := _LOOP.match(line.data or b"")) and loop[1] == run[1]:
                return loop[2].decode()
    return None
