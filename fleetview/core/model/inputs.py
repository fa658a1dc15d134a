"""What can be put into `turns.step`, and what comes out of it."""

from collections.abc import Callable, Mapping

from msgspec import Struct, field

from fleetview.core.model.enums import BudgetAction, Outcome
from fleetview.core.model.observation import Observation, Timers
from fleetview.core.model.records import Record
from fleetview.core.model.turn import ForcedBy, Turn
from fleetview.core.model.values import Fault, Meter
from fleetview.core.model.view import EventType

Interpret = Callable[[Fault, float], Fault]
"""Adds to a fault, first seen at a given time, what its wording says: the cause, the model and the reset. Pure."""


class TranscriptPart(Struct, frozen=True):
    """Records that were read from one conversation, in order."""

    path: str
    session_id: str | None
    records: tuple[Record, ...]


class Witnessed(Struct, frozen=True):
    """What the three witnesses have said since the last step, with the facts that are needed to judge it."""

    observation: Observation
    template: Turn  # what every new turn starts from: the agent's pane, name, credential and transcript
    next_turn_number: int  # new turns are numbered from here
    interpret: Interpret
    timers: Timers
    parts: tuple[TranscriptPart, ...] = ()
    is_behind: bool = False  # the transcript has more than `parts`, so the screen and the process must wait
    known_turns: Mapping[str, Turn] = field(default_factory=dict)  # the stored turns with the keys that `keys_in` gave
    foreign_turn: Turn | None = None  # a fresh copy of the state's
    credentials: Mapping[str, str] = field(default_factory=dict)  # the credential's name for each provider
    process_started_at: float | None = None
    taken_over_at: float | None = None  # when another process took the transcript over


class Reloaded(Struct, frozen=True):
    """The agent's turns as the ledger has them, after another process has written one."""

    turns: tuple[Turn, ...]


class LostSight(Struct, frozen=True):
    """Nothing could be seen for a while. That is not time for which a pane is known to have been idle."""


class ClockJumped(Struct, frozen=True):
    """The clock was set, or the machine has slept."""

    now: float


class SendPrompt(Struct, frozen=True):
    """A prompt is about to be typed."""

    now: float
    template: Turn
    next_turn_number: int
    prompt: str
    max_steps: int | None = None


class AbandonPrompt(Struct, frozen=True):
    """A prompt that was about to be typed could not be."""

    now: float
    turn_id: str


class ForceSettle(Struct, frozen=True):
    """An operator settles a turn."""

    now: float
    turn_id: str
    outcome: Outcome
    forced_by: ForcedBy


Inputs = Witnessed | Reloaded | LostSight | ClockJumped | SendPrompt | AbandonPrompt | ForceSettle


class TurnEvent(Struct, frozen=True):
    """A turn started or settled."""

    type: EventType
    turn: Turn
    predates_process: bool = False  # it happened under an earlier process, and perhaps under another credential


class Changes(Struct, frozen=True):
    """What the caller of a step must store, announce and do."""

    turns: tuple[Turn, ...] = ()  # new or changed
    events: tuple[TurnEvent, ...] = ()
    late_faults: tuple[Turn, ...] = ()  # settled turns whose credential has to hear of a later failure
    meters: tuple[Meter, ...] | None = None  # the readings that the agent's own process has made, if any
    budget_action: BudgetAction | None = None
