"""From a Claude Code process to its transcript: by its session file, or in old releases by elimination."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, BindResult
from fleetview.agents.claude.account import config_folder
from fleetview.agents.claude.subagents import is_subagent_transcript
from fleetview.agents.toolkit.caches import FileCache, LruCache
from fleetview.agents.toolkit.elimination import EliminationBinder, TieBreaker
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.summary import JsonlSummaries
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.host.processes import Incarnation, Process
from fleetview.host.tail import files_like, head_of, stamp_of

_ACTIVITIES = {"idle": Activity.READY, "busy": Activity.BUSY, "waiting": Activity.DIALOG}
_SESSION_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_PID_IN_DEBUG_LOG = re.compile(rb"\.tmp\.(\d+)\.\d{13}")
_DEBUG_LOG_BYTES = 64 << 10
_CLOCK_SLACK = 2.0


class _Launch(NamedTuple):
    """What cannot change while a process runs."""

    folder: Path | None
    session_file: str
    is_resumed: bool


class ClaudeBinder:
    """Binds a pane by the session file that Claude Code keeps for each of its processes."""

    def __init__(self, summaries: JsonlSummaries, workers: WorkerFinder) -> None:
        self._workers = workers
        self._launches: LruCache[Incarnation, _Launch] = LruCache()
        self._results: LruCache[ProcessId, BindResult] = LruCache()
        self._old_releases = _OldReleaseBinder(summaries)

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        worker = self._workers.under(request.process)
        launch = self._launches.get_or_make(worker.incarnation, lambda: _launch_of(worker))
        if launch.folder is None:
            return BindResult(request.binding, "its environment cannot be read")
        session_stamp = stamp_of(launch.session_file)
        # Until the transcript exists its place is a guess, which is checked whenever the pane does something.
        version = (session_stamp, request.parsed.activity, request.parsed.prompts)
        known = self._results.get(worker.id, version)
        if known:
            return known
        session = JsonObject.load(launch.session_file)
        session_id = session.text("sessionId")
        if _SESSION_ID.fullmatch(session_id) and _was_written_by(session, worker):
            path = _transcript_path(launch.folder, session.text("cwd") or worker.cwd, session_id)
            binding = TranscriptRef(str(path), session_id, f"sessions/{worker.pid}.json names it")
            activity = _ACTIVITIES.get(session.text("status"), Activity.UNKNOWN)
            result = BindResult(binding, activity=activity, replays=launch.is_resumed)
            return self._results.put(worker.id, result, version)
        is_being_rewritten = session_stamp is not None and not session
        if request.binding and is_being_rewritten:
            return BindResult(request.binding, replays=launch.is_resumed)
        return replace(self._old_releases.bind_by_elimination(request, others), replays=launch.is_resumed)


class _OldReleaseBinder(EliminationBinder):
    """Old releases write no session file. Their debug log, one for each session, happens to name the pid."""

    def __init__(self, summaries: JsonlSummaries) -> None:
        super().__init__(summaries)
        self._logged_pids = FileCache(_pids_in_debug_log)

    def candidates(self, request: BindRequest) -> Iterable[str]:
        config = config_folder(request.process)
        if config is None:
            return []
        paths = self.transcripts_in(_project_folder(config, request.process.cwd), "", request)
        return [path for path in paths if not is_subagent_transcript(path)]

    def session_id(self, path: str) -> str:
        return Path(path).stem

    def created_at(self, path: str) -> float | None:
        """Known only of a headless run, whose first row queues its prompt."""
        first = header_of(path)
        return first.time("timestamp") if first.text("type") == "queue-operation" else None

    def named_at_launch(self, request: BindRequest) -> TranscriptRef | None:
        command = Command.parse(request.process.argv)
        config = config_folder(request.process)
        resumed_id = None if command.has("--fork-session") else command.value("--resume", "-r")
        session_id = command.value("--session-id") or resumed_id or ""
        if config is None or not _SESSION_ID.fullmatch(session_id):
            return None
        path = _transcript_path(config, request.process.cwd, session_id)
        if stamp_of(path) is None:
            return None
        return TranscriptRef(str(path), session_id, "named on the command line")

    def tie_breakers(self, request: BindRequest) -> Iterable[TieBreaker]:
        logs = f"{config_folder(request.process)}/debug"
        pid = str(request.process.pid).encode()
        yield lambda summary: pid in self._logged_pids.of(f"{logs}/{self.session_id(summary.path)}.txt")


def _launch_of(worker: Process) -> _Launch:
    folder = config_folder(worker)
    is_resumed = Command.parse(worker.argv).has("--resume", "-r", "--continue", "-c")
    return _Launch(folder, f"{folder}/sessions/{worker.pid}.json", is_resumed)


def _was_written_by(session: JsonObject, worker: Process) -> bool:
    """A killed process leaves its file behind, for whichever gets its pid next."""
    if session.text("procStart").isdigit() and worker.start_ticks:
        return session.text("procStart") == worker.start_ticks
    started_at = session.time("startedAt")
    return started_at is None or started_at >= worker.id.started_at - _CLOCK_SLACK


def _project_folder(config: Path, cwd: str) -> Path:
    return config / "projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd)


def _transcript_path(config: Path, cwd: str, session_id: str) -> Path:
    """The file, or else where it should appear. A long path is abbreviated, and a resumed session stays where it is."""
    expected = _project_folder(config, cwd) / f"{session_id}.jsonl"
    if stamp_of(expected):
        return expected
    return min(files_like(config, f"projects/*/{session_id}.jsonl"), default=expected)


def _pids_in_debug_log(path: str) -> set[bytes]:
    return set(_PID_IN_DEBUG_LOG.findall(head_of(path, _DEBUG_LOG_BYTES)))
