"""Background sessions, which Claude Code calls jobs. Its daemon runs each in a process of its own, outside any pane.

`/background` and the left arrow key hand a conversation to a job. That copies it to a new transcript, and ends the old
one with a `continued-in` row. A pane shows a job after `claude attach`, or once it is opened from the list of agents.
"""

import subprocess
from math import inf
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.agents.base import AccountInDoubtError, BindResult, TranscriptError
from fleetview.agents.claude.sessions import SESSION_ID, activity_in, transcript_path, was_written_by
from fleetview.agents.toolkit.caches import FileCache
from fleetview.agents.toolkit.decoder import rows_with
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.summary import JsonlSummaries
from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.processes import DescribedProcess, Process
from fleetview.host.tail import files_like, open_tail

_ROSTER = "daemon/roster.json"
_STOP_WAIT = 15.0
_HANDOVER_REACH = 256 << 10  # few rows follow the one that hands a conversation over
_LATE_ROWS = 5.0  # seconds for which the process that handed it over may still write a reply


class Job(NamedTuple):
    """A background session that is running."""

    id: str
    name: str
    session_id: str
    cwd: str
    activity: Activity
    process: Process
    has_started: bool  # until then, `process` is the one that starts it

    def result(self, config: Path, evidence: str) -> BindResult:
        """For a pane that shows it."""
        path = transcript_path(config, self.cwd, self.session_id)
        binding = TranscriptRef(str(path), self.session_id, evidence)
        return BindResult(binding, runner=self.process.id, replays=True, cwd=self.cwd, runner_pays=self.has_started)


class Jobs:
    """Finds the jobs of a config folder."""

    def __init__(self, summaries: JsonlSummaries) -> None:
        self._summaries = summaries
        self._documents = FileCache(JsonObject.load)
        self._successors = FileCache(_continued_in)

    def running(self, config: Path) -> list[Job]:
        jobs = {}
        # The daemon's roster has a job from the moment of the handover, a second before the job has a session file.
        roster = self._documents.of(config / _ROSTER).child("workers")
        entries = [(job_id, roster.child(job_id)) for job_id in roster.names()]
        for file in files_like(config, "sessions/*.json"):
            session = self._documents.of(file)
            entries.append((session.text("jobId"), session))
        for job_id, entry in entries:
            job = _job_of(job_id, entry)
            if job:
                jobs[job_id] = job
        return list(jobs.values())

    def as_dispatched(self, process: Process, config: Path) -> Process | None:
        """A job with its real options and environment. None if the process is no job.

        The daemon starts its processes ahead of need, with neither, and sends them both later.
        """
        if process.environment.get("CLAUDE_CODE_SESSION_KIND") != "bg":
            return None
        job = next((job for job in self.running(config) if job.process.pid == process.pid), None)
        if job is None:
            return None
        roster = self._documents.of(config / _ROSTER)
        daemon_pid = roster.count("supervisorPid")
        daemon = Process.find(daemon_pid) if daemon_pid else None
        if daemon is None or not daemon.environment or daemon.id.started_at > process.id.started_at:
            raise AccountInDoubtError("the daemon that gave its background session an environment is gone")

        sent = roster.child("workers", job.id, "dispatch", "env")
        environment = {**daemon.environment, **process.environment, **{name: sent.text(name) for name in sent.names()}}
        options = self._documents.of(config / "jobs" / job.id / "state.json").texts("respawnFlags")
        dispatched = DescribedProcess(["claude", *options], environment, job.cwd)
        dispatched.id = process.id
        return dispatched

    def successor(self, binding: TranscriptRef) -> BindResult | None:
        """The job that a conversation was handed to, or that it has been all along."""
        path = Path(binding.path)
        if path.parent.parent.name != "projects":
            return None
        config = path.parents[2]
        session_id = self._successors.of(path) or path.stem
        job = next((job for job in self.running(config) if job.session_id == session_id), None)
        evidence = "its conversation went on in the background"
        if job:
            result = job.result(config, evidence)
        elif session_id != path.stem:
            result = BindResult(TranscriptRef(str(transcript_path(config, "", session_id)), session_id, evidence))
        else:
            return None
        if result.binding and not self._has_caught_up(result.binding, binding):
            return replace(result, binding=binding)
        return result

    def stop(self, binding: TranscriptRef, ended: Process) -> None:
        """Stop the job that has a conversation, if one has. The daemon would start one again that was only killed."""
        path = Path(binding.path)
        if path.parent.parent.name != "projects":
            return
        config = path.parents[2]
        session_ids = (path.stem, self._successors.of(path))
        for job in self.running(config):
            if job.session_id in session_ids:
                _stop_job(job, ended)

    def _has_caught_up(self, copy: TranscriptRef, original: TranscriptRef) -> bool:
        """Until the copy has the last prompt, to read it would be to go back to an earlier turn."""
        return (self._summaries.of(copy.path).prompted_at or 0) >= (self._summaries.of(original.path).prompted_at or 0)


def shown_job(jobs: list[Job], title: str, asked_for: str, held: TranscriptRef | None) -> Job | None:
    """The job that a pane shows. Its title follows each switch, where its command line says only how it began."""
    _, _, after_spinner = title.partition(" ")
    titled = [job for job in jobs if job.name and job.name in (title, after_spinner)]
    choices = titled or jobs
    kept = [job for job in choices if held and job.session_id == held.session_id]
    by_id = [job for job in choices if asked_for and job.id.startswith(asked_for[: len(job.id)])]
    by_name = [job for job in choices if asked_for and asked_for.lower() in job.name.lower()]
    for fitting in (titled, kept, by_id, by_name):
        if len(fitting) == 1:
            return fitting[0]
    return None


def _stop_job(job: Job, ended: Process) -> None:
    command = ["claude", "stop", job.id]
    try:
        subprocess.run(
            command,
            env=ended.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_STOP_WAIT,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise TranscriptError(f"`{' '.join(command)}` failed: {error}") from error
    if not job.process.ends_within(_STOP_WAIT):
        raise TranscriptError(f"`{' '.join(command)}` did not stop its background session")


def _job_of(job_id: str, entry: JsonObject) -> Job | None:
    session_id = entry.text("sessionId")
    pid = entry.count("pid")
    if not pid or not SESSION_ID.fullmatch(job_id) or not SESSION_ID.fullmatch(session_id):
        return None
    process = Process.find(pid)
    if process is None or not process.is_alive() or not was_written_by(entry, process):
        return None
    has_started = "jobId" in entry
    return Job(job_id, entry.text("name"), session_id, entry.text("cwd"), activity_in(entry), process, has_started)


def _continued_in(path: str) -> str:
    """The session that a transcript was handed to. Empty if there is none, or if it has been resumed since."""
    replied_at = None
    try:
        with open_tail(path) as tail:
            for _, row in rows_with(tail.lines_before(tail.size, _HANDOVER_REACH), b"continued-in", b'"assistant"'):
                if row.text("type") == "assistant":
                    replied_at = replied_at or row.time("timestamp") or inf
                session_id = row.text("continuedInSessionId")
                if SESSION_ID.fullmatch(session_id):
                    is_resumed = replied_at is not None and replied_at > (row.time("timestamp") or 0) + _LATE_ROWS
                    return "" if is_resumed else session_id
    except OSError:
        pass
    return ""
