"""The fleet as plain, immutable data. The console and the commands draw this and nothing else."""

from enum import StrEnum

from msgspec import Struct

from fleetview.core.model.changes import ChangeCount, FileChange, Overlap
from fleetview.core.model.enums import Outcome, State, Witness
from fleetview.core.model.ids import LOCAL_HOST, Ref, SourceId
from fleetview.core.model.order import Order
from fleetview.core.model.parsed_screen import NearMiss, ScreenPart
from fleetview.core.model.source import Source
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Meter
from fleetview.core.model.worker import Worker

WATCHER = "watcher"
"""Stands in place of a login for what fleetview did by itself."""


class Evidence(Struct, frozen=True):
    """What one witness says."""

    witness: Witness
    says: str
    agrees: bool | None = None  # with the verdict; None when it has nothing to say
    decided: bool = False
    rule: str | None = None
    row: int | None = None  # of the screen, from 0


class TurnSummary(Struct, frozen=True):
    """A turn, as much as a timeline needs."""

    id: str
    outcome: Outcome
    started_at: float
    settled_at: float | None


class Dialog(Struct, frozen=True):
    """A question that an agent has put on its screen."""

    id: str  # differs for each dialog, also where a second one has the same words
    question: str
    choices: tuple[str, ...] = ()  # their labels, in order. Empty if they cannot be read


class Pane(Struct, frozen=True):
    """One agent in a tmux pane, and the verdict on it."""

    id: str
    name: str
    target: str  # session:window.pane
    agent: str
    state: State
    reason: str = ""
    since: float = 0.0  # when it entered this state
    credential: str | None = None
    model: str | None = None
    cwd: str = ""
    branch: str | None = None
    tmux_session: str = ""
    width: int = 0
    height: int = 0
    session_id: str | None = None
    transcript: str | None = None
    resumes_at: float | None = None
    turn: Turn | None = None  # the latest
    open_turn: str | None = None  # the id of the newest open turn, which need not be the latest
    recent: tuple[TurnSummary, ...] = ()  # oldest first
    evidence: tuple[Evidence, ...] = ()
    diagnostics: tuple[str, ...] = ()  # trouble with watching this pane, in words
    needs_operator: bool = False  # by its state, and not acknowledged
    acknowledged: bool = False
    unread: bool = False  # it has an answer that no operator has looked at
    incident: str | None = None  # the quarantined credential that stopped it, which other panes may share
    answers_differ: bool = False  # the screen does not show the answer that the transcript has
    occasion: str = ""  # differs when the same state has a new cause, such as a second dialog
    why_unbound: str = ""
    background: str = ""  # what still runs after its turn, in words
    queued: tuple[str, ...] = ()  # the prompts that wait inside the CLI, as its screen shows them
    is_undone: bool = False  # its latest turn has been cleared or rewound
    is_screen_unknown: bool = False  # no rule recognises its screen, so another witness has decided
    unknown_rows: int = 0  # in its transcript; most releases add some bookkeeping
    worker: str | None = None
    dialog: Dialog | None = None
    planned: Order | None = None  # the continuation or restart that is waiting or running
    waiting_prompts: int = 0  # in fleetview's queue for its worker
    is_queue_held: bool = False  # a prompt that is queued would wait behind unfinished work
    writing: tuple[str, ...] = ()  # the absolute paths of the files that its latest turn has written, while it is open
    overlaps: tuple[Overlap, ...] = ()
    changes: ChangeCount | None = None  # only a console's view has them
    host: str = LOCAL_HOST
    server: str | None = None  # as in `SourceId`
    stale_since: float | None = None  # when its source stopped giving news, in a fleet of several

    @property
    def source_id(self) -> SourceId:
        return SourceId(self.host, self.server)

    @property
    def ref(self) -> Ref:
        return self.source_id.ref(self.id)


class Quarantine(Struct, frozen=True):
    """A reason to send no work to a credential, or to one of its models."""

    by: str  # `WATCHER`, or an operator's login
    reason: str
    since: float
    until: float | None = None
    until_is_guess: bool = False
    model: str | None = None  # None for the whole credential
    host: str | None = None  # the name of the other host that it was learnt from
    fact: str | None = None  # the id under which it is shared

    @property
    def is_automatic(self) -> bool:
        """Whether it follows from a limit, rather than from an operator's order."""
        return self.by == WATCHER


class Credential(Struct, frozen=True):
    """A login or a key, as the operator sees it."""

    name: str
    agent: str | None = None
    quarantines: tuple[Quarantine, ...] = ()  # the widest first
    suspect: str | None = None  # why
    panes: tuple[str, ...] = ()
    tokens: int = 0
    meters: tuple[Meter, ...] = ()
    account: str | None = None  # the same on every host, for one account
    load: int = 0  # on its account, over all hosts. Only `pick` works it out
    is_beside_room: bool = False  # it, or another that `pick` could have chosen on its host, is known to have room
    host: str = LOCAL_HOST

    @property
    def source_id(self) -> SourceId:
        """A host's tmux servers have their credentials in common."""
        return SourceId(self.host)

    @property
    def ref(self) -> Ref:
        return self.source_id.ref(self.name)

    @property
    def quarantine(self) -> Quarantine | None:
        return self.quarantines[0] if self.quarantines else None


class EventType(StrEnum):
    """What an event reports."""

    STATE = "state"
    TURN_STARTED = "turn_started"
    TURN_SETTLED = "turn_settled"
    QUARANTINED = "quarantined"
    UNQUARANTINED = "unquarantined"
    ORDER = "order"  # one was given, or has ended
    WORKER = "worker"  # one was lost or closed, or has come back
    NEARLY_SPENT = "nearly_spent"  # a window of a credential's account is


class Event(Struct, frozen=True):
    """Something that happened, with the one object that it concerns as it was then."""

    seq: int
    at: float
    type: EventType
    pane: Pane | None = None
    turn: Turn | None = None
    credential: Credential | None = None
    by: str | None = None  # who changed a credential
    reason: str | None = None  # and why
    historic: bool = False  # it was over before fleetview first saw the pane, so it notifies nobody
    order: Order | None = None  # with only the beginning of its text
    worker: Worker | None = None  # without its launch
    host: str = LOCAL_HOST  # whose ledger has numbered it

    @property
    def is_extended(self) -> bool:
        """Whether it is of a kind that a reader gets only on request."""
        has_no_pane = self.turn is not None and not self.turn.pane
        return has_no_pane or self.type in (EventType.ORDER, EventType.WORKER, EventType.NEARLY_SPENT)


class FleetView(Struct, frozen=True):
    """Everything at one moment. Panes and credentials that have not changed are the same objects as before."""

    at: float  # of the pass that this reflects
    server: str  # the tmux socket's name, for display
    panes: tuple[Pane, ...] = ()
    credentials: tuple[Credential, ...] = ()
    events: tuple[Event, ...] = ()  # the latest, oldest first
    orders: tuple[Order, ...] = ()  # those that wait or run, in the order of their queues, with their texts cut short
    lost: tuple[Worker, ...] = ()  # the lost workers with no pane that nobody has acknowledged
    has_carrier: bool = False  # a console, a `watch` or the daemon is there to carry orders out
    has_daemon: bool = False
    watcher: int | None = None  # the pid of the process that watches, if it is another one
    no_server: bool = False
    stale: str | None = None  # why there is no news: tmux hangs, or the watcher is late
    ledger_trouble: str | None = None  # why nothing is being recorded
    socket: str = ""  # its path
    sources: tuple[Source, ...] = ()


class MessageKind(StrEnum):
    """What an entry of the formatted conversation is."""

    PROMPT = "prompt"
    INTERIM = "interim"
    ANSWER = "answer"
    TOOL = "tool"
    SUBAGENT = "subagent"
    FAILURE = "failure"  # how a turn ended, where that was not with an answer
    NOTE = "note"


class Message(Struct, frozen=True):
    """One entry of the formatted conversation."""

    kind: MessageKind
    text: str
    at: float | None = None
    label: str = ""  # a tool's name, a subagent's description, "steering", "sending", "from the screen"
    detail: str = ""  # a tool's result
    outcome: Outcome | None = None  # of a subagent, a failure or a tool call
    edits: tuple[FileChange, ...] = ()  # what a tool call has written


class Conversation(Struct, frozen=True):
    """As much of a pane's conversation as has been loaded. Messages that have not changed are the same objects."""

    messages: tuple[Message, ...] = ()
    has_earlier: bool = False
    note: str = ""  # why it is empty, or why it comes from the screen


class Explanation(Struct, frozen=True):
    """A verdict with everything that was weighed for it."""

    pane: Pane
    rows: tuple[str, ...] = ()  # the screen that `near_misses` refer to
    near_misses: tuple[NearMiss, ...] = ()
    quarantine: Quarantine | None = None  # of its credential
    parts: tuple[ScreenPart, ...] = ()  # how the rules divided the screen
    is_past: bool = False  # it is of a turn, and `pane` is as that turn left it
    seen_at: float | None = None  # when such a turn's screen was kept, if it was


class Alert(Struct, frozen=True):
    """One notification. It may stand for many events, as when an account stops twenty panes."""

    kind: str  # "needs_input", "failure", "quarantine", "release" or "headroom"
    title: str
    body: str
