"""What the watcher knows about one agent: the part that is stored for the next watcher, and the part that is not."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from fleetview.agents.base import Agent, BindResult, Cursor, TranscriptRef
from fleetview.core.budget import Rein
from fleetview.core.docket import Docket, Place
from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import ProcessId
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Record
from fleetview.core.model.view import Pane
from fleetview.core.sight import Life, Memory, Transcript
from fleetview.host.panes import ListedPane
from fleetview.host.processes import Process


@dataclass(slots=True)
class Tally:
    """How well a transcript is understood."""

    records: int = 0
    unknown: int = 0
    unreadable: int = 0
    unreadable_in_a_row: int = 0

    @property
    def is_broken(self) -> bool:
        """New kinds of row come with most releases. Only rows that give nothing at all mean a new format."""
        return self.unreadable_in_a_row >= 3 or (not self.records and self.unknown + self.unreadable >= 3)


@dataclass(slots=True)
class Dossier:
    """It is committed together with the turns, so that the cursor never runs ahead of them or lags behind."""

    server: str
    pane: str
    pane_pid: str
    agent: str
    first_seen: float
    process: ProcessId | None = None  # None if it was dead when first seen
    runner: ProcessId | None = None
    owed_from: float | None = None  # its birth, if that came after a pass; then all its turns are to be recorded
    declared: bool = False  # by a pane option
    recognised: bool = False  # its process is the CLI itself, so its files are on this machine
    provisional: bool = False  # its process may yet become the CLI, or start it
    headless: bool = False
    replays: bool = False
    retired: bool = False  # its pane is gone, or has another agent now
    died_at: float | None = None
    exit_status: str | None = None
    zone: str | None = None
    cwd: str = ""
    binding: TranscriptRef | None = None  # the last one, which is read for as long as a turn in it is open
    is_bound: bool = False
    why_unbound: str = ""
    cursor: Cursor | None = None
    tally: Tally = field(default_factory=Tally)
    model: str | None = None
    provider: str | None = None
    credentials: dict[str, str] = field(default_factory=dict)  # its credential's name for each provider, or for ""
    prompted_at: float | None = None
    place: Place = field(default_factory=Place)
    memory: Memory = field(default_factory=Memory)

    @property
    def credential(self) -> str | None:
        return self.credentials.get(self.provider or "")

    @property
    def current_binding(self) -> TranscriptRef | None:
        return self.binding if self.is_bound else None


@dataclass(frozen=True, slots=True)
class Delivery:
    """Records that have been read and not yet folded."""

    binding: TranscriptRef
    records: tuple[Record, ...]


@dataclass(slots=True, eq=False)
class Watched:
    dossier: Dossier
    agent: Agent
    process: Process | None
    seat: int | None = None  # its row in the ledger
    stored: str = ""  # the dossier as it is there
    pane: Pane | None = None  # the verdict as it is there
    docket: Docket | None = None
    listed: ListedPane | None = None
    name: str = ""
    branch: str | None = None
    life: Life = Life.ALIVE
    runner: Process | None = None
    runner_alive: bool | None = None
    link: BindResult = field(default_factory=BindResult)
    linked_at: float = 0.0
    stamp: Hashable = None
    is_behind: bool = True  # its transcript has more than the last read took
    deliveries: list[Delivery] = field(default_factory=list)
    text: str | None = None  # the last capture
    title: str = ""
    rows: tuple[str, ...] = ()
    reading: ParsedScreen | None = None
    is_account_known: bool = False  # it is asked for again with each turn, and now and then
    doubted_credentials: set[str] = field(default_factory=set)  # they may have been its wrapper's alone
    wants_colour: bool = False
    is_moving: bool = False  # its last capture differed from the one before, and it still prints
    looked: bool = False  # it was captured in this pass
    changed: bool = True  # something has happened that its verdict does not reflect yet
    owed: Rein | None = None  # what a step budget calls for, once this pass is committed
    troubles: dict[str, str] = field(default_factory=dict)  # by the part of the watcher that had them

    @property
    def transcript(self) -> Transcript:
        dossier = self.dossier
        if dossier.is_bound and not dossier.tally.is_broken and "transcript" not in self.troubles:
            return Transcript.BOUND
        may_bind = dossier.recognised and not dossier.tally.is_broken and self.life is not Life.GONE
        return Transcript.AWAITED if may_bind else Transcript.NONE

    @property
    def model(self) -> str | None:
        return self.dossier.model or (self.reading.model if self.reading else None)

    @property
    def is_busy(self) -> bool:
        return self.reading is not None and self.reading.activity is Activity.BUSY

    @property
    def has_open_turns(self) -> bool:
        turns = self.docket.turns.values() if self.docket else ()
        return any(turn.is_open or turn.running_subagents for turn in turns)

    @property
    def has_live_turns(self) -> bool:
        """Also where its latest turn is on another pane's docket."""
        return self.has_open_turns or bool(self.docket and self.docket.latest and self.docket.latest.is_open)
