"""The turns of one agent that can still change, and a note of what has become of them since the last commit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

from fleetview.core.lifecycle import Signal
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import EventType
from fleetview.core.settlement import Grounds, apply


class Register(Protocol):
    """What only the ledger knows."""

    def new_turn_id(self) -> str: ...

    def turn_with_key(self, key: str) -> Turn | None: ...


@dataclass(slots=True)
class Place:
    """Where an agent stands in its conversation. It is stored with the turns, so a restart changes nothing."""

    current: str | None = None  # the turn that the transcript's next records belong to
    latest: str | None = None  # the turn with the newest prompt
    inherited: bool = False  # the newest records are older than the agent's process


@dataclass(frozen=True, slots=True)
class Change:
    type: EventType
    turn: Turn
    inherited: bool = False  # it happened under an earlier process, and perhaps under another account


class Docket:
    def __init__(self, register: Register, place: Place, blank: Turn, turns: Iterable[Turn] = ()) -> None:
        """`blank` is what every new turn starts from: this agent's pane, name, credential and transcript."""
        self.register, self.place, self.blank = register, place, blank
        self.turns = {turn.id: turn for turn in turns}
        self.borrowed: Turn | None = None  # the latest turn, where another pane has it on its docket
        self.touched: set[str] = set()
        self.changes: list[Change] = []
        self.late_faults: list[Turn] = []  # settled turns whose credential has to hear of a later failure

    @property
    def current(self) -> Turn | None:
        return self.turns.get(self.place.current or "")

    @property
    def latest(self) -> Turn | None:
        borrowed = self.borrowed if self.borrowed and self.borrowed.id == self.place.latest else None
        return self.turns.get(self.place.latest or "", borrowed)

    @property
    def open_turns(self) -> list[Turn]:
        return [turn for turn in self.turns.values() if turn.is_open]

    def put(self, turn: Turn) -> Turn:
        if turn is not self.turns.get(turn.id):
            self.turns[turn.id] = turn
            self.touched.add(turn.id)
        return turn

    def open(self, **fields: Any) -> Turn:
        turn = self.put(replace(self.blank, id=self.register.new_turn_id(), **fields))
        self.place.latest = turn.id
        self.changes.append(Change(EventType.TURN_STARTED, turn, self.place.inherited))
        return turn

    def signal(self, turn: Turn, signal: Signal, grounds: Grounds) -> Turn:
        after = self.put(apply(turn, signal, grounds))
        if turn.is_open and not after.is_open:
            self.changes.append(Change(EventType.TURN_SETTLED, after, self.place.inherited))
        return after

    def forget_the_settled(self, keyless: int = 20) -> None:
        """Keep what can still change, and the last few turns that a transcript may yet adopt."""
        adoptable = [turn.id for turn in self.turns.values() if turn.key is None][-keyless:]
        kept = {self.place.current, self.place.latest, *adoptable}
        self.turns = {
            turn.id: turn for turn in self.turns.values() if turn.is_open or turn.running_subagents or turn.id in kept
        }
        self.touched, self.changes, self.late_faults = set(), [], []
