"""From a Claude Code process to its transcript: by its session file, or in old releases by elimination."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.agents.base import BindRequest, BindResult, Candidate, Mode
from fleetview.agents.claude.account import config_folder
from fleetview.agents.claude.background import Jobs, shown_job
from fleetview.agents.claude.options import attached_to
from fleetview.agents.claude.sessions import SESSION_ID, activity_in, project_folder, transcript_path, was_written_by
from fleetview.agents.claude.subagents import is_subagent_transcript
from fleetview.agents.toolkit.caches import FileCache, LruCache
from fleetview.agents.toolkit.elimination import EliminationBinder, TieBreaker
from fleetview.agents.toolkit.headers import first_rows, header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.summary import JsonlSummaries
from fleetview.agents.toolkit.workers import WorkerFinder
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.host.processes import Incarnation, Process
from fleetview.host.tail import files_like, head_of, stamp_of

_LIST_TITLE = "claude agents"
_PID_IN_DEBUG_LOG = re.compile(rb"\.tmp\.(\d+)\.\d{13}")
_DEBUG_LOG_BYTES = 64 << 10
_HEADER_ROWS = 20
_LONGEST_FOLDER_NAME = 200  # a longer one is cut there, and gets a digest


class _Launch(NamedTuple):
    """What cannot change while a process runs."""

    folder: Path | None
    session_file: str
    is_resumed: bool
    attached_to: str | None  # the job that it was started to show, or "" for the list of jobs


class ClaudeBinder:
    """Binds a pane by the session file that Claude Code keeps for each of its processes."""

    def __init__(self, summaries: JsonlSummaries, workers: WorkerFinder, jobs: Jobs) -> None:
        self._jobs = jobs
        self._workers = workers
        self._launches: LruCache[Incarnation, _Launch] = LruCache()
        self._results: LruCache[ProcessId, BindResult] = LruCache()
        self._old_releases = _OldReleaseBinder(summaries)

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        worker = self._workers.under(request.process)
        launch = self._launches.get_or_make(worker.incarnation, lambda: _launch_of(worker))
        if launch.folder is None:
            return BindResult(request.binding, "its environment cannot be read")
        if launch.attached_to is not None:
            return self._through_daemon(request, launch.folder, launch.attached_to)
        session_stamp = stamp_of(launch.session_file)
        # Until the transcript exists its place is a guess, which is checked whenever the pane does something.
        version = (session_stamp, request.parsed.activity, request.parsed.prompts)
        known = self._results.get(worker.id, version)
        if known:
            return known
        session = JsonObject.load(launch.session_file)
        session_id = session.text("sessionId")
        if SESSION_ID.fullmatch(session_id) and was_written_by(session, worker):
            if session.text("parkedJobId"):
                return self._through_daemon(request, launch.folder, session.text("parkedJobId"))
            path = transcript_path(launch.folder, session.text("cwd") or worker.cwd, session_id)
            binding = TranscriptRef(str(path), session_id, f"sessions/{worker.pid}.json names it")
            result = BindResult(binding, activity=activity_in(session), replays=launch.is_resumed)
            return self._results.put(worker.id, result, version)
        is_being_rewritten = session_stamp is not None and not session
        if request.binding and is_being_rewritten:
            return BindResult(request.binding, replays=launch.is_resumed)
        return replace(self._old_releases.bind_by_elimination(request, others), replays=launch.is_resumed)

    def written_since(self, process: Process, since: float) -> list[Candidate]:
        """A process removes its session file as it exits."""
        return self._old_releases.written_since(process, since)

    def _through_daemon(self, request: BindRequest, config: Path, asked_for: str) -> BindResult:
        """For a pane whose process has no conversation of its own, and shows those of jobs."""
        held = request.binding
        handed_over = self._jobs.successor(held) if held else None
        job = shown_job(self._jobs.running(config), request.title, asked_for, held)
        if job is None:
            return handed_over or BindResult(held, "nothing tells which background session it shows", replays=True)
        result = job.result(config, f"it shows the background session {job.id}")
        if handed_over and handed_over.runner == job.process.id:
            result = handed_over
        return replace(result, activity=job.activity, is_out_of_view=request.title.endswith(_LIST_TITLE))


class _OldReleaseBinder(EliminationBinder):
    """Old releases write no session file. Their debug log, one for each session, happens to name the pid."""

    def __init__(self, summaries: JsonlSummaries) -> None:
        super().__init__(summaries)
        self._logged_pids = FileCache(_pids_in_debug_log)

    def candidates(self, request: BindRequest) -> Iterable[str]:
        config = config_folder(request.process)
        if config is None:
            return []
        paths = self.transcripts_in(project_folder(config, request.process.cwd), "", request)
        return [path for path in paths if not is_subagent_transcript(path)]

    def candidates_without_pane(self, request: BindRequest) -> Iterable[str]:
        config = config_folder(request.process)
        if config is None:
            return []
        usual = project_folder(config, request.process.cwd)
        if len(usual.name) > _LONGEST_FOLDER_NAME:
            folders = files_like(usual.parent, f"{usual.name[:_LONGEST_FOLDER_NAME]}*")
        elif Command.parse(request.process.argv).has("-w", "--worktree"):
            folders = files_like(usual.parent, f"{usual.name}--claude-worktrees-*")
        else:
            folders = [usual]
        paths = [path for folder in folders for path in self.transcripts_in(folder, "", request)]
        return [path for path in paths if not is_subagent_transcript(path)]

    def mode_of(self, path: str) -> Mode | None:
        for row in first_rows(path, _HEADER_ROWS):
            if row.text("entrypoint").startswith("sdk"):
                return Mode.HEADLESS
            if row.text("origin", "kind") == "human":
                return Mode.INTERACTIVE
        return None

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
        if config is None or not SESSION_ID.fullmatch(session_id):
            return None
        path = transcript_path(config, request.process.cwd, session_id)
        if stamp_of(path) is None:
            return None
        return TranscriptRef(str(path), session_id, "named on the command line")

    def tie_breakers(self, request: BindRequest) -> Iterable[TieBreaker]:
        logs = f"{config_folder(request.process)}/debug"
        pid = str(request.process.pid).encode()
        yield lambda summary: pid in self._logged_pids.of(f"{logs}/{self.session_id(summary.path)}.txt")


def _launch_of(worker: Process) -> _Launch:
    folder = config_folder(worker)
    command = Command.parse(worker.argv)
    is_resumed = command.has("--resume", "-r", "--continue", "-c")
    return _Launch(folder, f"{folder}/sessions/{worker.pid}.json", is_resumed, attached_to(command))


def _pids_in_debug_log(path: str) -> set[bytes]:
    return set(_PID_IN_DEBUG_LOG.findall(head_of(path, _DEBUG_LOG_BYTES)))
