"""What the watcher knows about one agent. Each part is written by one module, which its docstring names."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from fleetview.agents.base import Account, Agent, BindResult
from fleetview.core.model.checkpoint import Checkpoint, Run, TranscriptPosition
from fleetview.core.model.enums import Activity, BudgetAction
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.inputs import TranscriptPart
from fleetview.core.model.launch import Launch
from fleetview.core.model.observation import Observation, ProcessStatus, TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.usage import Response
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker
from fleetview.core.workers.sightings import Sighting
from fleetview.host.panes import ListedPane
from fleetview.host.processes import Process
from fleetview.ledger.failure_screens import FailureScreen


@dataclass(slots=True)
class Liveness:
    """Whether its processes are still there. Written by `liveness`."""

    status: ProcessStatus = ProcessStatus.ALIVE
    daemon: Process | None = None
    daemon_alive: bool | None = None


@dataclass(slots=True)
class LastCapture:
    """Its screen. Written by `screens`."""

    checksum: int | None = None  # of the captured text, with any colours
    title: str = ""
    rows: tuple[str, ...] = ()
    cursor: tuple[int, int] = (0, 0)
    size: tuple[int, int] | None = None  # as captured; the list of panes may be a second older
    parsed: ParsedScreen | None = None
    wants_colour: bool = False
    is_moving: bool = False  # it differed from the capture before, and the pane still prints
    is_fresh: bool = False  # it was taken in this pass
    follows_shell: bool = False  # the agent had gone, and its shell had the terminal back, before it was taken
    prompted_at: float | None = None  # when the pane was last seen to start work or show a new prompt


@dataclass(slots=True)
class TranscriptReading:
    """Its transcript. Written by `transcripts`.

    `position` lies after `pending`. So it is stored only by a commit whose step has taken those records.
    """

    position: TranscriptPosition = field(default_factory=TranscriptPosition)
    pending: list[TranscriptPart] = field(default_factory=list)
    last_result: BindResult = field(default_factory=BindResult)
    bound_at: float = 0.0  # when binding was last tried
    change_token: Hashable = None
    is_behind: bool = True  # the transcript has more than the last read took
    are_subagents_due: bool = False  # to follow them was put off until it has been read to its end


@dataclass(slots=True)
class Spending:
    """The responses that the next commit charges. Written by `usage`, and by whatever reads its transcript."""

    counted_at: float = 0.0
    looked_at: float = 0.0  # when it was last asked which conversation it has
    since: float = 0.0  # when it was last seen without the conversation that it has just taken up
    until: float | None = None  # when someone else resumed its conversation
    responses: list[Response] = field(default_factory=list)
    histories: list[tuple[TranscriptRef, float]] = field(default_factory=list)  # each is uncounted before that time


@dataclass(slots=True)
class CredentialUse:
    """What it pays with. Written by `credentials`."""

    names: dict[str, str] = field(default_factory=dict)  # its credential's name for each provider, or for ""
    found: dict[str, Account | str] = field(default_factory=dict)  # read in this pass, and not registered yet
    is_current: bool = False  # it is looked up again with each turn, and now and then
    doubts: dict[str, str] = field(default_factory=dict)  # why it has none, for each such provider
    is_elsewhere: bool = False  # it was last seen to run behind ssh, or in a container
    doubted: set[str] = field(default_factory=set)  # names that may have been its wrapper's alone
    kept: str = ""  # the key of the account that it first worked with, if its CLI keeps that


@dataclass(slots=True)
class Stored:
    """What the ledger has of it. Written by `commit`."""

    run_id: int | None = None
    checkpoint_hash: int | None = None  # None until it has a checkpoint
    pane: Pane | None = None
    worker: Worker | None = None  # as it was last read or written here; operators write it too
    sighting: Sighting | None = None  # the last that the worker was told of
    failure_screen: FailureScreen | None = None  # the last that was kept


@dataclass(slots=True, eq=False)
class TrackedAgent:
    """One run. The fields up to `unstored_secrets` are written by `discovery`, and `state` only by `turns.step`."""

    agent: Agent
    run: Run
    process: Process | None
    listed: ListedPane | None = None
    name: str = ""
    branch: str | None = None
    launch: Launch | None = None  # None until it has been read
    has_moved: bool = False  # to another folder, since the panes were last named
    lost_server: bool = False  # it left its pane because the tmux server went
    is_damaged: bool = False  # its checkpoint could not be read, so it is not known which process it was
    unstored_secrets: set[str] = field(default_factory=set, repr=False)  # whose fingerprints are yet to be stored

    state: TurnState = field(default_factory=TurnState)
    liveness: Liveness = field(default_factory=Liveness)
    screen: LastCapture = field(default_factory=LastCapture)
    transcript: TranscriptReading = field(default_factory=TranscriptReading)
    spending: Spending = field(default_factory=Spending)
    credentials: CredentialUse = field(default_factory=CredentialUse)
    stored: Stored = field(default_factory=Stored)

    diagnostics: dict[str, str] = field(default_factory=dict)  # by the part of the watcher that had the trouble
    is_superseded: bool = False  # its worker was closed, or has another run now
    has_news: bool = True  # something has happened that its verdict does not reflect yet
    budget_action: BudgetAction | None = None  # to be typed once this pass is committed

    @property
    def is_gone(self) -> bool:
        return self.liveness.status is ProcessStatus.GONE

    @property
    def is_busy(self) -> bool:
        return self.screen.parsed is not None and self.screen.parsed.activity is Activity.BUSY

    @property
    def is_spinning(self) -> bool:
        """Whether its screen shows work, and still changes."""
        return self.screen.is_moving and self.is_busy

    @property
    def has_stuck_records(self) -> bool:
        """Whether a step has failed with the records that are pending."""
        return "verdict" in self.diagnostics and bool(self.transcript.pending)

    @property
    def has_live_turns(self) -> bool:
        return any(turn.is_live for turn in self.state.turns)

    @property
    def shows_live_turn(self) -> bool:
        """Also where its latest turn is another run's."""
        if self.has_live_turns:
            return True
        latest = self.state.latest
        return latest is not None and latest.is_open

    @property
    def worker_id(self) -> str | None:
        return self.stored.worker.id if self.stored.worker else None

    @property
    def credential(self) -> str | None:
        return self.credentials.names.get(self.state.provider or "")

    @property
    def transcript_status(self) -> TranscriptStatus:
        position = self.transcript.position
        if position.stats.is_broken:
            return TranscriptStatus.NONE
        if position.is_bound and "transcript" not in self.diagnostics:
            return TranscriptStatus.BOUND
        if self.run.recognised and not self.is_gone:
            return TranscriptStatus.AWAITED
        return TranscriptStatus.NONE

    def note_diagnostic(self, part: str, diagnostic: str | None) -> None:
        """None says that this part works again."""
        if diagnostic == self.diagnostics.get(part):
            return
        self.has_news = True
        if diagnostic is None:
            del self.diagnostics[part]
        else:
            self.diagnostics[part] = diagnostic

    def ask_again(self) -> None:
        """Its process or its pane options have changed, so its credential and its transcript may be others."""
        self.has_news = True
        self.credentials.is_current = False
        self.transcript.bound_at = 0.0

    def move_to(self, cwd: str) -> None:
        """It works in another folder now, such as a worktree, whose settings may choose another credential."""
        self.run.cwd = cwd
        self.has_moved = True
        self.has_news = True
        self.credentials.is_current = False

    def observation(self, now: float) -> Observation:
        position = self.transcript.position
        transcript = self.transcript_status
        parsed = self.screen.parsed
        if parsed and not parsed.view and self.transcript.last_result.is_out_of_view:
            parsed = ParsedScreen()
        listed_size = (int(self.listed.width), int(self.listed.height)) if self.listed else (0, 0)
        return Observation(
            now=now,
            parsed=parsed,
            rows=self.screen.rows,
            size=self.screen.size or listed_size,
            is_fresh=self.screen.is_fresh,
            process=self.liveness.status,
            daemon_alive=self.liveness.daemon_alive,
            daemon_started_at=position.daemon.started_at if position.daemon else None,
            exit_status=self.run.exit_status if self.is_gone else None,
            reported_activity=self.transcript.last_result.activity,
            transcript=transcript,
            session_id=position.bound.session_id if position.bound else None,
            lacks_transcript=transcript is not TranscriptStatus.BOUND and self.run.agent != "generic",
            is_resumed=position.is_resumed,
            headless=self.run.headless,
            is_generic=self.run.agent == "generic",
        )

    def checkpoint(self) -> Checkpoint:
        assert not self.transcript.pending, "the cursor would pass over records that no step has taken"
        return Checkpoint(
            run=self.run,
            position=self.transcript.position,
            pointers=self.state.pointers,
            history=self.state.history,
            model=self.state.model,
            provider=self.state.provider,
            credentials=self.credentials.names,
            kept_account=self.credentials.kept,
            prompted_at=self.screen.prompted_at,
        )
