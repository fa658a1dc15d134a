"""All that the console, the commands and the Python interface may ask of the engine.

Whatever goes in or comes back is plain data, and panes, turns and credentials are addressed by a `Ref`. So a fleet on
another host, or several fleets as one, can implement the same protocol.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol

from msgspec import Struct, field

from fleetview.core.model.changes import ChangeSet
from fleetview.core.model.enums import Outcome
from fleetview.core.model.history import Digest, Found, PruneResult, TurnFilter
from fleetview.core.model.ids import LOCAL_HOST, Ref
from fleetview.core.model.order import Order
from fleetview.core.model.recovery import Destination
from fleetview.core.model.source import HostReport
from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.turn import Turn
from fleetview.core.model.usage import Grouping, UsageRow
from fleetview.core.model.view import Alert, Credential, Dialog, Event, Explanation, FleetView, Pane
from fleetview.core.model.worker import Worker

LONGEST_PROMPT = 2_000_000
"""In characters."""


class Request(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A host with an earlier release refuses an option that it does not know, but only if that option is used."""


class SendRequest(Request, frozen=True):
    """A prompt, and where and how it is to be delivered."""

    text: str
    pane: Ref | None = None  # without one, any idle and healthy pane that `agent` and `filter` allow
    agent: str | None = None
    filter: str = ""  # words that must each be in the pane's name, folder, credential or model
    key: str | None = None  # a repeat with this key sends nothing
    max_steps: int | None = None
    steer: bool = False
    leave_copy_mode: bool = False
    allow_command: bool = False
    wait: bool = False  # until the turn has settled, rather than until the agent has taken the prompt
    until_input: bool = False
    follow: bool = False  # the wait goes on through continuations
    timeout: float = 600.0
    waits_for_pane: bool = True  # without this, it fails with `AllBusyError` if no pane is free at once
    is_awaited_later: bool = False  # the caller will `wait` for the turn, and so enforce `max_steps`


class WaitResult(Struct, frozen=True):
    """Turns as they stand when a wait ends, be they settled or not."""

    turns: tuple[Turn, ...]
    asking: tuple[Pane, ...] = ()  # with `until_input`, the panes of open turns that need input
    to_be_continued: tuple[str, ...] = ()  # the ids of those that have settled, with a continuation still to come


class InterruptResult(NamedTuple):
    """What came of an order to interrupt a pane."""

    name: str
    was_pressed: bool  # False if there was nothing to stop
    was_planned: bool = False  # its recovery was, and is cancelled


class AnswerResult(NamedTuple):
    """What was chosen in a dialog."""

    name: str
    dialog: Dialog
    choice: str  # its label


class StartRequest(Request, frozen=True):
    """A new worker."""

    agent: str
    name: str | None = None
    folder: str | None = None  # without one, this process's working folder
    credential: str | None = None
    worktree: str | None = None  # the branch of a git worktree to work in
    prompt: str | None = None
    arguments: tuple[str, ...] = ()
    host: str = LOCAL_HOST  # `credential` and `folder` are as they are called there


class WorkerResult(Struct, frozen=True):
    """A worker that has been started or restarted."""

    worker: Worker
    notes: tuple[str, ...] = ()  # for the operator: what could not be kept, and why its work has not gone on
    asks: str | None = None  # the question of a dialog that keeps it from taking a prompt


class RestoreResult(Struct, frozen=True):
    """The lost workers that were brought back, or that would be."""

    workers: tuple[Worker, ...] = ()
    notes: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()  # one for each that did not come back, or that could not


class AfterLimit(Enum):
    """What `recover` does about a limit."""

    BEST = auto()  # move, unless the reset is near or no account can take the work
    STAY = auto()
    MOVE = auto()

    @classmethod
    def of(cls, moves: bool | None) -> "AfterLimit":
        return {None: cls.BEST, True: cls.MOVE, False: cls.STAY}[moves]


class RecoverResult(Struct, frozen=True):
    """The orders that recovery gave, or would give."""

    orders: tuple[Order, ...] = ()
    notes: tuple[str, ...] = ()  # why a worker gets none, or why an account was passed over
    failures: tuple[str, ...] = ()  # one for each source that could not be asked


class LaunchPlan(Struct, frozen=True):
    """How to start an agent under a credential. It names the variable that holds a key, and never the key."""

    credential: str
    argv: tuple[str, ...]
    variables: Mapping[str, str | None]  # what to set, and with None what to unset
    copied_variables: Mapping[str, str] = field(default_factory=dict)  # each gets the value of the one that it names
    folder: str | None = None

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """The agent's, given that of the process which starts it."""
        environment = dict(inherited)
        for name, value in self.variables.items():
            if value is None:
                environment.pop(name, None)
            else:
                environment[name] = value
        for name, source in self.copied_variables.items():
            environment[name] = inherited[source]
        if self.folder:
            environment["PWD"] = self.folder
        return environment


class Health(Struct, frozen=True):
    """What `doctor` needs to know of the engine."""

    view: FleetView
    socket: str
    ledger_path: str
    ledger_damage: str | None
    unrecoverable: tuple[str, ...] = ()  # for each worker that recovery could not restart, why


class Requests(Protocol):
    """The calls that have one answer. One tmux server takes them, and so does a fleet of many.

    Any of them may block on tmux, the disk or the network. One that fails raises a `FleetviewError` whose message is
    meant for the operator. Each answers from a pass that is at most 2 s old.
    """

    # Reading

    def status(self, needs_usage: bool = True) -> FleetView:
        """For one server, it fails if tmux cannot be reached. For several, `sources` says which cannot."""

    def has_carrier(self, order: Ref) -> bool:
        """Whether a console, a `watch` or the daemon is there to carry it out."""

    def health(self) -> Health: ...

    def credentials(self) -> Sequence[Credential]: ...

    def resolve(self, pane: Ref) -> Pane:
        """The pane that an id, a name or a tmux target stands for."""

    def turns(self, pane: Ref | None = None, extended: bool = False) -> Sequence[Turn]:
        """Oldest first. The pane may be gone. With `extended`, also those that ran in no pane."""

    def search(self, words: str, since: float | None, limit: int) -> Found:
        """The turns that have all the words, best first."""

    def digest(self, since: float, limit: int) -> Digest:
        """Each of its lists of what has happened has `limit` items at most."""

    def workers(self) -> Sequence[Worker]:
        """Oldest first, also those that have ended."""

    def orders(self, worker: Ref | None = None, only_live: bool = False) -> Sequence[Order]:
        """Oldest first, with their whole texts. The prompts that wait stand in the order in which they will go."""

    def destinations(self, worker: Ref) -> Sequence[Destination]:
        """Every credential of its agent, its own included, and whether a restart could take its conversation there."""

    def usage(self, by: Grouping, since: float | None = None, zone: str | None = None) -> Sequence[UsageRow]:
        """Days are oldest first, and are those of the asker's time zone. Other rows have the most costly first."""

    def explain(self, pane: Ref) -> Explanation:
        """It may also name a turn."""

    def changes(self, subject: Ref, with_hunks: bool = False) -> ChangeSet:
        """Of a worker, since the commit at which it started. Of a turn, what its own tool calls wrote."""

    def case_files(self, pane: Ref) -> Mapping[str, str]:
        """The text of each file that `save-case` writes, by the file's name."""

    def wait(
        self,
        turns: Sequence[Ref],
        timeout: float,
        for_any: bool = False,
        until_input: bool = False,
        follow: bool = False,
    ) -> WaitResult:
        """A pane stands for its newest open turn, else its last, and an order for the turn that it opens."""

    def pick(self, agent: str | None = None, model: str | None = None, timeout: float | None = 0) -> Credential:
        """The healthy credential with the least load. It waits `timeout` seconds for one, and with None for ever."""

    def why_not_runnable(self, credential: Ref) -> str | None:
        """None if `run` can start an agent under a credential."""

    # Changing the ledger

    def quarantine(self, credential: Ref, seconds: float | None, reason: str) -> Credential: ...

    def release(self, credential: Ref, reason: str) -> Credential: ...

    def settle(self, turn: Ref, outcome: Outcome, reason: str) -> Turn:
        """Force-settle a turn as `COMPLETED` or `FAILED`."""

    def acknowledge(self, pane: Ref) -> None:
        """It may also name a lost worker."""

    def mark_read(self, pane: Ref) -> None: ...

    def prune(self, before: float | None, confirmed: bool = False) -> PruneResult:
        """With no time, each host goes by its settings. Unless it is `confirmed`, nothing is changed."""

    # Giving orders

    def queue(self, request: SendRequest) -> Order:
        """Store a prompt, to be typed after those that its worker has already."""

    def cancel(self, orders: Sequence[Ref]) -> Sequence[Order]:
        """All of them or, if one has run, none."""

    def release_orders(self, worker: Ref) -> Sequence[Order]:
        """Let its held prompts go. Returns those that wait."""

    def edit_order(self, order: Ref, text: str) -> Order:
        """Give a waiting prompt another text."""

    def move_order(self, order: Ref, by: int) -> Order:
        """Move a waiting prompt so many places towards the end of its queue, or with a negative number the front."""

    def recover(
        self, workers: Sequence[Ref], dry_run: bool = False, after_limit: AfterLimit = AfterLimit.BEST
    ) -> RecoverResult:
        """Apply recovery once, to every worker if none is named. What is due soon is carried out before it returns."""

    # Acting on workers. Each of these may take many seconds.

    def start(self, request: StartRequest) -> WorkerResult: ...

    def restart(
        self, worker: Ref, credential: str | None = None, continues: bool = True, force: bool = False
    ) -> WorkerResult:
        """Replace its process in its own pane. A lost worker whose pane is gone gets a new one."""

    def restore(self, workers: Sequence[Ref], confirmed: bool = False, continues: bool = True) -> RestoreResult:
        """With none named, those that went with their tmux server. Unless it is `confirmed`, nothing is changed."""

    def reopen(self, turn: Ref, name: str | None = None, credential: str | None = None) -> WorkerResult:
        """Bring a turn's conversation back, as a new worker in a new pane."""

    def close_worker(self, worker: Ref, force: bool = False) -> Worker: ...

    def rename(self, worker: Ref, name: str) -> Worker: ...

    # Acting on panes

    def answer(self, pane: Ref, choice: str, dialog: str | None = None) -> AnswerResult:
        """`choice` is "yes", "no", a number from 1, or a label. Nothing is typed unless the screen shows `dialog`."""

    def type(self, pane: Ref, keys: str) -> None:
        """Write to that pane alone what a terminal would send for some keys, such as "y", "\\r" or "\\x1b[A"."""

    def interrupt(self, pane: Ref) -> InterruptResult: ...

    def send(self, request: SendRequest) -> WaitResult:
        """Deliver a prompt, which for a busy pane may take minutes. A command that starts no turn gives no turn."""

    def plan_launch(
        self, agent: str, arguments: Sequence[str], continues: Ref | None = None, timeout: float | None = 0
    ) -> LaunchPlan:
        """For an agent that this process is about to become. With `continues`, that conversation is copied over."""

    def go_to(self, pane: Ref) -> Sequence[str] | None:
        """Show the pane to the operator. Where that takes over the terminal, return the command to run for it."""


class Fleet(Requests, Protocol):
    """The agents of one or more tmux servers, on one or more hosts.

    An instance belongs to the thread that opened it, except for `wake`. Instances are cheap, and share their ledgers
    and their links to hosts, so open another for slow work.

    An instance on which `poll` or `events` is called goes on watching until it is closed. Any other watches only for
    the length of each call.
    """

    def close(self) -> None: ...

    def history(self, pane: Ref | None, wanted: TurnFilter) -> Iterator[Turn]:
        """As `turns`, with few of them in memory at once. Use it up before the fleet is closed."""

    # Following

    def poll(self) -> FleetView:
        """The latest view. It says so if it is stale."""

    def fetch(self, subscription: Subscription) -> Update:
        """The view of the last `poll`, with what is drawn. Cheap when nothing has changed.

        A part that cannot be fetched, or that has yet to arrive from its host, is left out.
        """

    def wait_for_change(self, at_most: float) -> None:
        """Block until another `poll` is due, `wake` is called, or `at_most` seconds have passed."""

    def wake(self) -> None: ...

    def alerts(self) -> Sequence[Alert]:
        """The notifications that this caller must show. No other console gets them, and the user's command has run."""

    def events(self, after: int | None = None, extended: bool = False) -> Iterator[Event]:
        """Never ends. It begins after the event with that number or, without one, with the state of every pane."""

    def serve(self) -> None:
        """Be the daemon, and never return. Fails if the server in the options has one already."""

    # Beyond one server

    def hosts(self) -> Sequence[HostReport]:
        """Check each host, this machine first. One that is not connected is tried again now, so it may be slow."""

    def warnings(self) -> Sequence[str]:
        """The last that this instance's calls have given, as of a host that is missing from an answer."""

    def elsewhere(self) -> Sequence[Pane]:
        """The panes that need the operator on this machine's other tmux servers. It writes nothing, and never fails."""
