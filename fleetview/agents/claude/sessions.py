"""The files in a config folder that say which process has which conversation."""

import re
from pathlib import Path

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.enums import Activity
from fleetview.host.processes import Process
from fleetview.host.tail import files_like, stamp_of

SESSION_ID = re.compile(r"[\w-]{1,100}", re.ASCII)

_ACTIVITIES = {"idle": Activity.READY, "busy": Activity.BUSY, "waiting": Activity.DIALOG}
_CLOCK_SLACK = 2.0


def activity_in(session: JsonObject) -> Activity:
    return _ACTIVITIES.get(session.text("status"), Activity.UNKNOWN)


def was_written_by(session: JsonObject, worker: Process) -> bool:
    """A killed process leaves its file behind, for whichever gets its pid next."""
    if session.text("procStart").isdigit() and worker.start_ticks:
        return session.text("procStart") == worker.start_ticks
    started_at = session.time("startedAt")
    return started_at is None or started_at >= worker.id.started_at - _CLOCK_SLACK


def project_folder(config: Path, cwd: str) -> Path:
    return config / "projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd)


def transcript_path(config: Path, cwd: str, session_id: str) -> Path:
    """The file, or else where it should appear. A long path is abbreviated, and a resumed session stays where it is."""
    expected = project_folder(config, cwd) / f"{session_id}.jsonl"
    if stamp_of(expected):
        return expected
    return min(files_like(config, f"projects/*/{session_id}.jsonl"), default=expected)
