"""The working copy of one agent's turns during a step, which notes all that becomes of them."""

from collections.abc import Mapping
from copy import copy

from msgspec.structs import replace

from fleetview.core.model.enums import BudgetAction, Witness
from fleetview.core.model.ids import turn_id, turn_number
from fleetview.core.model.inputs import Changes, TurnEvent
from fleetview.core.model.turn import KEYLESS_KEPT, Phase, Turn
from fleetview.core.model.turn_state import ScreenHistory, TurnState
from fleetview.core.model.values import Meter
from fleetview.core.model.view import EventType
from fleetview.core.turns.lifecycle import Signal
from fleetview.core.turns.settlement import SignalContext, apply_signal


class TurnTracker:
    """Every change to a turn goes through `put`, and every change of phase through `signal`."""

    template: Turn  # what a new turn starts from; set by `allow_new_turns`

    def __init__(self, state: TurnState) -> None:
        self.turns = {turn.id: turn for turn in state.turns}
        self.pointers = copy(state.pointers)
        self.foreign_turn = state.foreign_turn
        self.events: list[TurnEvent] = []
        self.late_faults: list[Turn] = []
        self._changed: dict[str, Turn] = {}
        self._next_number = 0

    def allow_new_turns(self, template: Turn, next_number: int) -> None:
        self.template = template
        self._next_number = next_number

    def use_transcript(self, path: str, session_id: str | None) -> None:
        """New turns are this conversation's from here on."""
        if self.template.transcript != path or self.template.session_id != session_id:
            self.template = replace(self.template, transcript=path, session_id=session_id)

    @property
    def current(self) -> Turn | None:
        return self.turns.get(self.pointers.current or "")

    @property
    def latest(self) -> Turn | None:
        own = self.turns.get(self.pointers.latest or "")
        if own is None and self.foreign_turn and self.foreign_turn.id == self.pointers.latest:
            return self.foreign_turn
        return own

    @property
    def last_at_work(self) -> Turn | None:
        """The turn that an error at the bottom of the screen is about: the latest, or one that was woken since."""
        current = self.current
        latest = self.latest
        if current is None or latest is None or latest.key is None:
            return latest
        has_model = current.phase in (Phase.RUNNING, Phase.PAUSED)
        return current if has_model or current.fault else latest

    @property
    def open_turns(self) -> list[Turn]:
        return [turn for turn in self.turns.values() if turn.is_open]

    def is_newer_than_latest(self, turn: Turn) -> bool:
        """By their ids, which rise whatever the clock does."""
        return (turn_number(turn.id) or 0) >= (turn_number(self.pointers.latest) or 0)

    def put(self, turn: Turn) -> Turn:
        if turn is not self.turns.get(turn.id):
            self.turns[turn.id] = turn
            self._changed[turn.id] = turn
        return turn

    def open(
        self,
        prompt: str,
        started_at: float,
        key: str | None = None,
        source: Witness = Witness.TRANSCRIPT,
        continues: str | None = None,
    ) -> Turn:
        new_id = turn_id(self._next_number)
        self._next_number += 1
        turn = replace(self.template, id=new_id, prompt=prompt, started_at=started_at, key=key, source=source)
        turn = self.put(replace(turn, continues=continues or turn.continues))
        self.template = replace(self.template, continues=None)  # only the first new turn takes earlier work up
        self.pointers.latest = turn.id
        self.events.append(TurnEvent(EventType.TURN_STARTED, turn, self.pointers.predates_process))
        return turn

    def signal(self, turn: Turn, signal: Signal, context: SignalContext) -> Turn:
        after = self.put(apply_signal(turn, signal, context))
        if turn.is_open and not after.is_open:
            self.events.append(TurnEvent(EventType.TURN_SETTLED, after, self.pointers.predates_process))
        return after

    def assign_credentials(self, by_provider: Mapping[str, str]) -> None:
        """Where a CLI has several providers, a turn's credential is known only once a model has answered."""
        announced = {event.turn.id for event in self.events}
        for turn in list(self._changed.values()):
            if turn.provider and (turn.is_open or turn.id in announced):
                self.put(replace(turn, credential=by_provider.get(turn.provider)))

    def changes(self, meters: tuple[Meter, ...] | None = None, budget_action: BudgetAction | None = None) -> Changes:
        events = tuple(self._as_announced(event) for event in self.events)
        return Changes(tuple(self._changed.values()), events, tuple(self.late_faults), meters, budget_action)

    def _as_announced(self, event: TurnEvent) -> TurnEvent:
        """A start shows the turn as it began, and a settlement as it stands at the end of the step."""
        turn = self.turns[event.turn.id]
        if event.type is EventType.TURN_STARTED:
            turn = replace(event.turn, credential=turn.credential)
        return replace(event, turn=turn.as_shown())

    def next_state(self, history: ScreenHistory, model: str | None, provider: str | None) -> TurnState:
        """It keeps only the turns that can still change."""
        keyless = [turn.id for turn in self.turns.values() if turn.key is None]
        kept_ids = {self.pointers.current, self.pointers.latest, *keyless[-KEYLESS_KEPT:]}
        kept = tuple(turn for turn in self.turns.values() if turn.id in kept_ids or turn.is_live)
        return TurnState(kept, self.pointers, history, self.foreign_turn, model, provider)
