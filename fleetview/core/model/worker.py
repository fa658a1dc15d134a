"""A worker: the lasting record of one job's agent, which outlives its process, its pane and its tmux server."""

from enum import StrEnum

from msgspec import Struct

from fleetview.core.model.changes import StartPoint
from fleetview.core.model.ids import LOCAL_HOST, ProcessId, Ref, SourceId
from fleetview.core.model.launch import Arrival, Launch, Place


class WorkerState(StrEnum):
    """Whether a worker's agent is there and, if it is not, whether it was meant to go."""

    RUNNING = "running"
    LOST = "lost"  # it went in the middle of a turn, or with its tmux server
    CLOSED = "closed"


class Worker(Struct, frozen=True):
    """Where a job's agent ran, in which conversation, and under which credential."""

    name: str
    agent: str
    id: str = ""  # the ledger gives it
    state: WorkerState = WorkerState.RUNNING
    pane: str | None = None
    target: str = ""  # its last place in tmux, as session:window.pane
    cwd: str = ""
    credential: str | None = None
    model: str | None = None
    session_id: str | None = None
    transcript: str | None = None
    ended_at: float | None = None

    # What the watcher has seen

    run: int | None = None  # the one that speaks for it
    process: ProcessId | None = None
    launch: Launch = Launch()
    place: Place = Place()
    start: StartPoint | None = None  # None where an earlier release found it, or it ran in no pane
    boot: str = ""  # the machine's boot in which it last ran
    latest_turn: str | None = None
    unfinished: bool = False  # its latest turn was stopped by a limit, an error or a death
    is_resumed: bool = False  # its latest turn is from before its present process
    has_returned: bool = False  # it has had an earlier process
    is_headless: bool = False
    is_paneless: bool = False  # `run` started it, and it was never the agent of a pane
    is_declared: bool = False  # only a pane option says what it is
    is_exempt: bool = False  # from recovery, by a pane option
    exit_status: str | None = None
    last_alive_at: float | None = None  # once it has ended: when it was last known to run
    shell_screen: int | None = None  # a checksum of its shell's screen, just after it ended
    went_with_server: bool = False
    was_left_dead: bool = False  # recovery does not restore it: no reboot took its server, or that was called off

    # What operators and orders have done

    arrival: Arrival | None = None
    given_argv: tuple[str, ...] = ()  # where fleetview started its present process, and so knows its launch
    takes_up: str | None = None  # the turn that its next one continues, after `run --continue`
    is_restarting: bool = False  # an order has ended its process, or is about to
    is_closed_by_order: bool = False
    is_acknowledged: bool = False  # someone has seen that it is lost
    released_turn: str | None = None  # its prompts are not held behind this turn
    dismissed_turn: str | None = None  # recovery leaves this turn alone. Empty for a worker that has had none
    unmovable_session: str | None = None  # a conversation that has failed to move to another account

    # What is added when it is read

    needs_operator: bool = False
    host: str = LOCAL_HOST
    server: str | None = None  # as in `SourceId`

    @property
    def source_id(self) -> SourceId:
        return SourceId(self.host, self.server)

    @property
    def ref(self) -> Ref:
        return self.source_id.ref(self.id, is_worker=True)

    @property
    def is_dismissed(self) -> bool:
        """Whether the recovery of its present work has been called off, or has given up."""
        return self.dismissed_turn == (self.latest_turn or "")
