"""An order: something that fleetview will do to a worker. `core/orders/lifecycle.py` has the table of its states."""

from enum import StrEnum

from msgspec import Struct

from fleetview.core.model.ids import LOCAL_HOST, ProcessId, Ref, SourceId

RECOVERY = "recovery"
"""Stands in place of a login for the orders that the policy gives."""


class OrderKind(StrEnum):
    """What an order does."""

    PROMPT = "prompt"
    CONTINUE = "continue"  # takes up work that was stopped
    RESTART = "restart"  # replaces the agent's process. If it has a text, a continuation follows it


class OrderState(StrEnum):
    """How far an order has come."""

    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Stage(StrEnum):
    """Where a running order stands. Each is stored before its work begins, so another process can take over."""

    NONE = ""
    TYPING = "typing"  # some or all of its keys may have been typed
    TYPED = "typed"  # all were, and the agent has yet to show that it took them
    STOPPING = "stopping"  # the old agent is being ended
    STARTING = "starting"  # the launcher may have been started


class Carrier(Struct, frozen=True):
    """Who carries an order out."""

    token: str  # one process may run several engines
    process: ProcessId | None = None


class Order(Struct, frozen=True):
    """A prompt, a continuation or a restart, from when it is given until it has ended."""

    kind: OrderKind
    worker: str
    by: str  # a login, or `RECOVERY`
    given_at: float
    id: str = ""  # the ledger gives it
    name: str = ""  # the worker's
    state: OrderState = OrderState.WAITING
    reason: str = ""
    text: str | None = None
    due_at: float | None = None  # None for as soon as its worker can take it
    attempt: int = 0  # for one piece of unfinished work, from 1. A prompt has none
    turn: str | None = None  # the one that it opened
    error: str | None = None
    key: str | None = None  # of `send --key`
    revision: int = 0

    # Of a prompt

    position: int = 0  # in its worker's queue, where an operator has moved it. With 0 it goes by its id
    max_steps: int | None = None
    allow_command: bool = False
    leave_copy_mode: bool = False
    held_since: float | None = None  # when the prompt before it failed, or its agent came back with something missing

    # Of a continuation or a restart

    continues: str | None = None  # the turn whose work it takes up
    credential: str | None = None  # on which the work will go on
    moved_from: str | None = None  # the credential that the conversation leaves, or has just left
    guesses: int = 0  # how many guessed resets have proved early
    guessing_since: float | None = None
    follows_restart: bool = False
    is_restore: bool = False  # it may make a new pane
    is_forced: bool = False
    notes: tuple[str, ...] = ()  # what a restart could not keep
    is_halted: bool = False  # for that reason no continuation follows it
    session_id: str | None = None  # the conversation in which the agent must come back

    # While it waits or runs

    waits_for: str = ""  # what keeps it from running although it is due
    needs_operator: bool = False  # nobody else can remove that obstacle
    carrier: Carrier | None = None
    stage: Stage = Stage.NONE
    stage_at: float = 0.0
    started_at: float | None = None
    ended_at: float | None = None
    process: ProcessId | None = None  # the agent that it types into, or ends
    pane_option: str | None = None  # the pane's own `remain-on-exit` before a restart set it. Empty if it had none

    # What is added when it is read

    is_held: bool = False  # behind unfinished work
    host: str = LOCAL_HOST
    server: str | None = None  # as in `SourceId`

    @property
    def source_id(self) -> SourceId:
        return SourceId(self.host, self.server)

    @property
    def ref(self) -> Ref:
        return self.source_id.ref(self.id)

    @property
    def is_live(self) -> bool:
        return self.state in (OrderState.WAITING, OrderState.RUNNING)

    @property
    def is_prompt(self) -> bool:
        return self.kind is OrderKind.PROMPT


def is_restoring_restart(order: Order) -> bool:
    """The continuation that follows one has `is_restore` too, and makes no pane."""
    return order.is_restore and order.kind is OrderKind.RESTART
