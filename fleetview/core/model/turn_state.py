"""All that the turn logic remembers about one agent between two steps. Only `turns.step` makes a new one."""

from msgspec import Struct, field
from msgspec.structs import replace

from fleetview.core.model.enums import Activity, Cause
from fleetview.core.model.observation import SECOND_LOOK, STILL, Observation, ProcessStatus
from fleetview.core.model.records import Gap
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Fault

_REDRAW = 2.0  # seconds within which a CLI has drawn its screen again at a new size


class TurnPointers(Struct):
    """Where an agent stands in its conversation."""

    current: str | None = None  # the id of the turn that the transcript's next records belong to
    latest: str | None = None  # the id of the turn with the newest prompt
    predates_process: bool = False  # the newest records are older than the agent's process
    gap: Gap | None = None  # rows were lost, and nothing has shown yet whose turn goes on


class ScreenError(Struct, frozen=True):
    """A limit or an error that has been the last thing on the screen, at every capture since it appeared."""

    fault: Fault
    since: float
    confirmed_at: float  # the latest fresh capture that showed it
    stale_reason: str = ""  # why it is not about the present

    def is_confirmed(self, observation: Observation) -> bool:
        """An error waits for the transcript's better word. A limit must stop work going to its credential soon."""
        if self.stale_reason:
            return False
        held_for = self.confirmed_at - self.since
        if self.fault.cause is Cause.SPENT:
            return held_for >= SECOND_LOOK
        if observation.is_bound:
            return held_for >= STILL
        return held_for >= 0


class ScreenHistory(Struct):
    """What earlier screens showed. It is stored, so that timers run on from one watcher to the next."""

    has_looked: bool = False
    size: tuple[int, int] = (0, 0)
    checksum: int = 0  # of the conversation on the screen
    progress_at: float = 0.0  # when the screen or the transcript last showed progress
    moved_at: float | None = None  # when the screen was last seen to change
    idle_since: float | None = None
    prompt: str = ""  # the newest on screen that a turn has accounted for
    prompt_count: int = 0  # how often it stood there, so that a deliberate repeat is noticed
    failed_prompts: tuple[int, ...] = ()  # checksums, to know an old failure when it is drawn again
    work_has_turn: bool = False  # the work that the screen shows already has its turn
    error: ScreenError | None = None
    dialog_call: str = ""  # the id of the tool call that the dialog on screen is about
    dialog_question: str = ""  # the most of its words that any screen has shown
    dialogs_replaced: int = 0  # how often one dialog has followed another, with no other screen seen between
    dialog_since: float | None = None  # when the first of those was seen
    dialog_choices: tuple[str, ...] = ()
    dialog_size: tuple[int, int] = (0, 0)  # of the screen that `dialog_question` and `dialog_choices` are from
    dialog_checksum: int = 0  # of the conversation above the dialog
    dialog_turn: str = ""
    last_size: tuple[int, int] = (0, 0)  # unlike `size`, also of a screen that no rule knows
    dialog_resized_at: float | None = None
    earlier_dialog_call: str = ""

    def is_redrawing_dialog(self, now: float) -> bool:
        if self.dialog_since is None or self.dialog_resized_at is None:
            return False
        return 0 <= now - self.dialog_resized_at < _REDRAW

    def has_dialog(self, observation: Observation) -> bool:
        """Also for the moment after a resize in which a CLI has cleared its screen."""
        if observation.activity is Activity.UNKNOWN and observation.process is ProcessStatus.ALIVE:
            return self.is_redrawing_dialog(observation.now)
        return observation.activity is Activity.DIALOG

    @property
    def dialog_occasion(self) -> str:
        """Differs for each dialog of one agent."""
        return f"dialog {self.dialog_since} {self.dialogs_replaced}"

    @property
    def current_error(self) -> ScreenError | None:
        """The error on screen, unless it is an old one."""
        if self.error is None or self.error.stale_reason:
            return None
        return self.error


class TurnState(Struct, frozen=True):
    """One agent's turns that can still change, and what is needed to judge them."""

    turns: tuple[Turn, ...] = ()  # oldest first
    pointers: TurnPointers = field(default_factory=TurnPointers)
    history: ScreenHistory = field(default_factory=ScreenHistory)
    foreign_turn: Turn | None = None  # the latest turn, where another agent's state holds it
    model: str | None = None  # of the latest response
    provider: str | None = None

    def turn(self, turn_id: str | None) -> Turn | None:
        for turn in self.turns:
            if turn.id == turn_id:
                return turn
        return None

    @property
    def current(self) -> Turn | None:
        return self.turn(self.pointers.current)

    @property
    def latest(self) -> Turn | None:
        own = self.turn(self.pointers.latest)
        if own is None and self.foreign_turn and self.foreign_turn.id == self.pointers.latest:
            return self.foreign_turn
        return own

    @property
    def open_turns(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.is_open]

    def with_stored(self, stored: list[Turn]) -> "TurnState":
        """The same state, with the revisions that the ledger gave to the turns that a step wrote."""
        if not stored:
            return self
        by_id = {turn.id: turn for turn in stored}
        return replace(self, turns=tuple(by_id.get(turn.id, turn) for turn in self.turns))
