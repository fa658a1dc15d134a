"""The subagents of an agent's turns, while a step applies records to them.

A turn is frozen, so to change one of its subagents is to copy them all. With hundreds of them, that cannot be done for
each record. They are changed here instead, and go back into their turns once, after the last record.
"""

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Subagent
from fleetview.core.turns.settlement import cut_partial
from fleetview.core.turns.tracker import TurnTracker


class Roster:
    """The subagents of one turn, in the order of their starts."""

    def __init__(self, subagents: tuple[Subagent, ...]) -> None:
        self._by_id = {child.id: child for child in subagents}
        self.awaited = {child.id for child in subagents if child.awaited}

    def __contains__(self, child_id: str | None) -> bool:
        return child_id in self._by_id

    @property
    def subagents(self) -> tuple[Subagent, ...]:
        return tuple(self._by_id.values())

    def has_report_of(self, child_id: str | None) -> bool:
        return child_id in self._by_id and child_id not in self.awaited

    def take_report(self, child_id: str) -> None:
        self._by_id[child_id] = replace(self._by_id[child_id], awaited=False)
        self.awaited.remove(child_id)

    def take_update(self, update: Subagent) -> None:
        child = _updated(self._by_id.get(update.id), update)
        self._by_id[child.id] = child
        if child.awaited:
            self.awaited.add(child.id)


class Rosters:
    """Until `put_back`, ask this for the subagents of a turn that the tracker holds, and not the turn itself."""

    def __init__(self, tracker: TurnTracker) -> None:
        self._tracker = tracker
        self._tracked: dict[str, Roster] = {}
        self._stored: dict[int, Roster] = {}

    def of(self, turn: Turn) -> Roster:
        if turn.id not in self._tracked:
            self._tracked[turn.id] = Roster(turn.subagents)
        return self._tracked[turn.id]

    def as_stored(self, turn: Turn) -> Roster:
        """For a turn of the step's inputs. It goes by identity, since there may be several versions of one turn."""
        if id(turn) not in self._stored:
            self._stored[id(turn)] = Roster(turn.subagents)
        return self._stored[id(turn)]

    def clear(self, turn: Turn) -> None:
        self._tracked[turn.id] = Roster(())

    def put_back(self) -> None:
        for turn_id, roster in self._tracked.items():
            turn = self._tracker.turns[turn_id]
            if roster.subagents != turn.subagents:
                self._tracker.put(replace(turn, subagents=roster.subagents))


def _updated(known: Subagent | None, update: Subagent) -> Subagent:
    """The empty fields of an update leave what is known as it is."""
    if known is None:
        return replace(update, partial=cut_partial(update.partial or "", update.transcript))

    transcript = update.transcript or known.transcript
    # An update that was read before the subagent's report must not make its parent wait again.
    starts_wait = update.awaited and known.outcome is Outcome.OPEN
    return Subagent(
        id=known.id,
        description=update.description or known.description,
        model=update.model or known.model,
        outcome=known.outcome if update.outcome is Outcome.OPEN else update.outcome,
        answer=update.answer or known.answer,
        partial=cut_partial(update.partial or "", transcript) or known.partial,
        error=update.error or known.error,
        diagnostics=update.diagnostics or known.diagnostics,
        transcript=transcript,
        awaited=starts_wait or known.awaited,
    )
