"""Waiting for turns to settle."""

from collections.abc import Sequence

from fleetview.core.model.enums import State
from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import WaitResult
from fleetview.engine.monitor import Monitor
from fleetview.host.clock import Deadline
from fleetview.ledger.leases import LATE
from fleetview.ledger.turns import Origin


class TurnLostError(LedgerError):
    """The ledger that knew a turn is gone, and the present one has no such turn."""


def wait_for_turns(
    monitor: Monitor, turns: Sequence[Turn], deadline: Deadline, for_any: bool = False, until_input: bool = False
) -> WaitResult:
    followed = [FollowedTurn(monitor, turn) for turn in turns]
    seen_writes: object = None
    result = WaitResult(tuple(turns))
    while True:
        try:
            ledger = monitor.ledgers.current
            writes = (ledger, ledger.database.write_count)
            if writes != seen_writes:
                result = _as_they_stand(monitor, followed, until_input)
                seen_writes = writes
        except TurnLostError:
            raise
        except LedgerError as error:
            monitor.leadership.give_up_on_stored(error)
            monitor.leadership.step()
            result = _as_they_stand(monitor, followed, until_input)

        settled = [not turn.is_open for turn in result.turns]
        is_over = any(settled) if for_any else all(settled)
        if is_over or result.asking or monitor.is_given_up or not monitor.advance(deadline):
            return result


class FollowedTurn:
    """One turn, through any change of ledger. Its id names it only in the ledger that gave that id out."""

    def __init__(self, monitor: Monitor, turn: Turn) -> None:
        self._ledgers = monitor.ledgers
        self._clock = monitor.context.clock
        self._turn = turn
        self._generation: object = None
        self._origin: Origin | None = None
        self._seen_open_at = self._clock.now()
        self._give_up: Deadline | None = None
        for ledger in self._ledgers.both:
            origin = ledger.turns.origin_of(turn.id)
            if origin is None:
                continue
            if turn.is_open and turn.pane and origin.socket != monitor.context.socket:
                raise UsageError(f"turn {turn.id} runs on another tmux server: pass -S {origin.socket}")
            self._generation = ledger.generation
            self._origin = origin
            break

    def current(self) -> Turn:
        if self._turn.is_open:
            self._turn = self._look_up() or self._turn
        return self._turn

    def _look_up(self) -> Turn | None:
        turn = self._turn
        ledgers = self._ledgers
        if turn.key:
            return ledgers.current.turns.with_keys([turn.key]).get(turn.key)
        if any(ledger.generation == self._generation for ledger in ledgers.both):
            self._seen_open_at = self._clock.now()
            return ledgers.turn(turn.id)
        return self._find_again()

    def _find_again(self) -> Turn | None:
        """A turn with no key is known by its pane, its prompt and its time. The new watcher may not have it yet."""
        ledger = self._ledgers.current
        origin = self._origin
        turns = ledger.turns.of_pane(origin.socket, origin.server, self._turn.pane) if origin else []
        for found in turns:
            has_ended_before = found.settled_at is not None and found.settled_at < self._seen_open_at
            has_begun_later = found.started_at > self._seen_open_at + LATE
            if found.prompt == self._turn.prompt and not has_ended_before and not has_begun_later:
                self._generation = ledger.generation
                self._give_up = None
                return found

        self._give_up = self._give_up or self._clock.deadline(LATE)
        if self._give_up.has_passed:
            cause = self._ledgers.trouble or f"the ledger {self._ledgers.path} does not have it"
            raise TurnLostError(f"turn {self._turn.id} can no longer be followed: {cause}")
        return None


def _as_they_stand(monitor: Monitor, followed: Sequence[FollowedTurn], until_input: bool) -> WaitResult:
    turns = tuple(turn.current() for turn in followed)
    return WaitResult(turns, _asking_panes(monitor, turns) if until_input else ())


def _asking_panes(monitor: Monitor, turns: Sequence[Turn]) -> tuple[Pane, ...]:
    ledger = monitor.ledgers.current
    origins = [ledger.turns.origin_of(turn.id) for turn in turns if turn.is_open]
    panes = ledger.runs.panes(origin.run for origin in origins if origin)
    return tuple(pane for pane in panes.values() if pane.state is State.NEEDS_INPUT)
