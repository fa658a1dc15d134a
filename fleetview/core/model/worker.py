"""A worker: the lasting record of one job's agent, which outlives its process, its pane and its tmux server."""

from enum import StrEnum

from msgspec import Struct


class WorkerState(StrEnum):
    """Whether a worker's agent is there and, if it is not, whether it was meant to go."""

    RUNNING = "running"
    LOST = "lost"  # it went in the middle of a turn, or with its tmux server
    CLOSED = "closed"


class Worker(Struct, frozen=True):
    """Where a job's agent ran, in which conversation, and under which credential."""

    name: str
    agent: str
    state: WorkerState = WorkerState.RUNNING
    pane: str | None = None
    target: str = ""  # its last place in tmux, as session:window.pane
    cwd: str = ""
    credential: str | None = None
    model: str | None = None
    session_id: str | None = None
    transcript: str | None = None
