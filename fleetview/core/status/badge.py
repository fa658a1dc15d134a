"""Which badge a pane has: its state, made more exact by the outcome of its latest turn."""

from enum import Enum, auto

from fleetview.core.model.enums import Outcome, State


class BadgeKind(Enum):
    """The one word that sums up a pane or a turn. The members are in order of need, the most pressing first."""

    BLOCKED = auto()
    EXHAUSTED = auto()
    ERROR = auto()
    DEAD = auto()
    STALLED = auto()
    EMPTY = auto()
    CUT_OFF = auto()
    BUDGET = auto()
    FAILED = auto()
    WORKING = auto()
    DONE = auto()
    STOPPED = auto()
    IDLE = auto()
    UNKNOWN = auto()


_BY_STATE = {
    State.WORKING: BadgeKind.WORKING,
    State.NEEDS_INPUT: BadgeKind.BLOCKED,
    State.STALLED: BadgeKind.STALLED,
    State.IDLE: BadgeKind.IDLE,
    State.EXHAUSTED: BadgeKind.EXHAUSTED,
    State.ERROR: BadgeKind.ERROR,
    State.DEAD: BadgeKind.DEAD,
    State.UNKNOWN: BadgeKind.UNKNOWN,
}
_BY_OUTCOME = {
    Outcome.OPEN: BadgeKind.WORKING,
    Outcome.COMPLETED: BadgeKind.DONE,
    Outcome.BACKEND_EXHAUSTED: BadgeKind.EXHAUSTED,
    Outcome.BACKEND_ERROR: BadgeKind.ERROR,
    Outcome.EMPTY_RESULT: BadgeKind.EMPTY,
    Outcome.CUT_OFF: BadgeKind.CUT_OFF,
    Outcome.TURN_BUDGET: BadgeKind.BUDGET,
    Outcome.INTERRUPTED: BadgeKind.STOPPED,
    Outcome.WORKER_EXITED: BadgeKind.DEAD,
    Outcome.FAILED: BadgeKind.FAILED,
}
# The outcomes that say more than the state does. A spent allowance is not among them, because a pane that is idle
# after one has been restarted since.
_REFINING_OUTCOMES = {
    State.IDLE: {Outcome.COMPLETED, Outcome.INTERRUPTED, Outcome.CUT_OFF, Outcome.TURN_BUDGET, Outcome.FAILED},
    State.ERROR: {Outcome.EMPTY_RESULT, Outcome.CUT_OFF, Outcome.TURN_BUDGET, Outcome.FAILED},
}


def pane_badge_kind(state: State, latest_outcome: Outcome | None) -> BadgeKind:
    """`latest_outcome` is None for a pane that has had no turn."""
    if latest_outcome is not None and latest_outcome in _REFINING_OUTCOMES.get(state, ()):
        return _BY_OUTCOME[latest_outcome]
    return _BY_STATE[state]


def outcome_badge_kind(outcome: Outcome) -> BadgeKind:
    """The badge of a turn, or of a subagent's run, taken by itself."""
    return _BY_OUTCOME[outcome]
