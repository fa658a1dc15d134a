"""The words that verdicts are made of. Most appear in JSON and in the ledger, so their values never change."""

from enum import StrEnum


class State(StrEnum):
    """What a pane is doing."""

    WORKING = "working"
    NEEDS_INPUT = "needs_input"
    STALLED = "stalled"
    IDLE = "idle"
    EXHAUSTED = "exhausted"
    ERROR = "error"
    DEAD = "dead"
    UNKNOWN = "unknown"


class Outcome(StrEnum):
    """How a turn, or a subagent's run, ended."""

    OPEN = "open"
    COMPLETED = "completed"
    BACKEND_EXHAUSTED = "backend_exhausted"
    BACKEND_ERROR = "backend_error"
    EMPTY_RESULT = "empty_result"
    CUT_OFF = "cut_off"
    TURN_BUDGET = "turn_budget"
    INTERRUPTED = "interrupted"
    WORKER_EXITED = "worker_exited"
    FAILED = "failed"


class Witness(StrEnum):
    """Where a piece of evidence comes from."""

    TRANSCRIPT = "transcript"
    SCREEN = "screen"
    PROCESS = "process"
    OPERATOR = "operator"


class Activity(StrEnum):
    """What an agent's screen, or its own status file, says about this moment."""

    BUSY = "busy"
    DIALOG = "dialog"
    READY = "ready"
    DISCONNECTED = "disconnected"  # the interface has lost the process that runs its turns
    UNKNOWN = "unknown"


class Cause(StrEnum):
    """Why a model call failed, as far as it matters to the credential."""

    SPENT = "spent"  # an allowance or credit: quarantines
    DOUBTFUL = "doubtful"  # spent or throttled, and the evidence cannot tell: suspect
    LOGIN = "login"  # refused or missing: suspect
    THROTTLED = "throttled"
    CONTEXT = "context"
    OTHER = "other"  # from a transcript, the agent's wording rules may still name a better cause


class BudgetAction(StrEnum):
    """What must be typed into a pane to hold its turn to a step budget."""

    NUDGE = "nudge"
    INTERRUPT = "interrupt"
