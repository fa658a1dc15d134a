"""From a Claude Code process to its transcript: by its session file, or in old releases by elimination."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import BindRequest, BindResult, TranscriptRef
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gist import Gists
from fleetview.agents.toolkit.journal import header_of
from fleetview.agents.toolkit.matching import Matcher, TieBreaker
from fleetview.agents.toolkit.memo import FileMemo, Recent
from fleetview.agents.toolkit.programs import Command, Workers
from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import ProcessId
from fleetview.host.processes import Incarnation, Process
from fleetview.host.tail import files_like, head_of, stamp_of

_ACTIVITIES = {"idle": Activity.READY, "busy": Activity.BUSY, "waiting": Activity.DIALOG}
_SESSION_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_DEBUG_HEAD = 64 << 10


class _Launch(NamedTuple):
    folder: Path | None
    session_file: str
    replays: bool


def config_folder(process: Process) -> Path | None:
    return folder_of(process, "CLAUDE_CONFIG_DIR", ".claude")


def _project_folder(config: Path, cwd: str) -> Path:
    return config / "projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd)


def _transcript(config: Path, cwd: str, session_id: str) -> Path:
    """The file, or else where it should appear. A long path is abbreviated, and a resumed session stays where it is."""
    expected = _project_folder(config, cwd) / f"{session_id}.jsonl"
    return (
        expected if stamp_of(expected) else min(files_like(config, f"projects/*/{session_id}.jsonl"), default=expected)
    )


class Sessions:
    def __init__(self, gists: Gists, workers: Workers) -> None:
        self.workers = workers
        self._launches: Recent[Incarnation, _Launch] = Recent()
        self._links: Recent[ProcessId, BindResult] = Recent()
        self._matcher = _OldReleases(gists)

    def link(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        worker = self.workers[seat.process]
        launch = self._launches.obtain(worker.incarnation, lambda: _launch_of(worker))
        if launch.folder is None:
            return BindResult(seat.binding, "its environment cannot be read")
        # Until the transcript exists its place is a guess, which is checked whenever the pane does something.
        version = stamp_of(launch.session_file), seat.reading.activity, seat.reading.prompts
        if link := self._links.get(worker.id, version):
            return link
        session = Fields.load(launch.session_file)
        if _SESSION_ID.fullmatch(session_id := session.text("sessionId")) and _is_of(session, worker):
            path = _transcript(launch.folder, session.text("cwd") or worker.cwd, session_id)
            binding = TranscriptRef(str(path), session_id, f"sessions/{worker.pid}.json names it")
            activity = _ACTIVITIES.get(session.text("status"), Activity.UNKNOWN)
            return self._links.put(worker.id, BindResult(binding, activity=activity, replays=launch.replays), version)
        if seat.binding and version[0] and not session:
            return BindResult(seat.binding, replays=launch.replays)  # caught while it is being rewritten
        return replace(self._matcher.link(seat, others), replays=launch.replays)


def _launch_of(worker: Process) -> _Launch:
    folder = config_folder(worker)
    replays = Command.parse(worker.argv).has("--resume", "-r", "--continue", "-c")
    return _Launch(folder, f"{folder}/sessions/{worker.pid}.json", replays)


def _is_of(session: Fields, worker: Process) -> bool:
    """A killed process leaves its file behind, for whichever gets its pid next."""
    if session.text("procStart").isdigit() and worker.start_ticks:
        return session.text("procStart") == worker.start_ticks
    started_at = session.time("startedAt")
    return started_at is None or started_at >= worker.id.started_at - 2


class _OldReleases(Matcher):
    """These write no session file. Their debug log, one for each session, happens to name the pid."""

    def __init__(self, gists: Gists) -> None:
        super().__init__(gists)
        self._writers = FileMemo(lambda path: set(re.findall(rb"\.tmp\.(\d+)\.\d{13}", head_of(path, _DEBUG_HEAD))))

    def candidates(self, seat: BindRequest) -> Iterable[str]:
        config = config_folder(seat.process)
        files = self.files_in(_project_folder(config, seat.process.cwd), "", seat) if config else []
        return [path for path in files if not Path(path).name.startswith("agent-")]

    def session_id(self, path: str) -> str:
        return Path(path).stem

    def created_at(self, path: str) -> float | None:
        """Known only of a headless run, whose first row queues its prompt."""
        first = header_of(path)
        return first.time("timestamp") if first.text("type") == "queue-operation" else None

    def named(self, seat: BindRequest) -> TranscriptRef | None:
        command, config = Command.parse(seat.process.argv), config_folder(seat.process)
        resumed = None if command.has("--fork-session") else command.value("--resume", "-r")
        session_id = command.value("--session-id") or resumed or ""
        if config and _SESSION_ID.fullmatch(session_id):
            path = _transcript(config, seat.process.cwd, session_id)
            return TranscriptRef(str(path), session_id, "named on the command line") if stamp_of(path) else None
        return None

    def tie_breakers(self, seat: BindRequest) -> Iterable[TieBreaker]:
        debug, pid = f"{config_folder(seat.process)}/debug", str(seat.process.pid).encode()
        yield lambda gist: pid in self._writers[f"{debug}/{self.session_id(gist.path)}.txt"]
