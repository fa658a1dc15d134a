"""The life of a turn, as one table.

Why it looks as it does:

- Only the CLI's own record of an end settles a running turn at once. A screen that looks idle proves nothing, because
  it looks so between tool calls too, so `WENT_IDLE` moves only a turn whose model has already stopped.
- A paused turn has a recorded stop. Whatever else ends it, even the death of its process, that stop decides.
- A waiting turn outlives later prompts and ignores the screen, which by then is about them.
- A sent turn has not been seen by the agent, so the ends of other turns are not its own.
- Nothing leaves `SETTLED`. That is what "exactly once" means.
"""

from enum import Enum, auto

from fleetview.core.model.turn import Phase


class Signal(Enum):
    """Something that a witness, a timer or an operator says about a turn."""

    PROGRESSED = auto()  # the agent took its prompt, produced output, or woke for its subagent's report
    PAUSED = auto()  # the model stopped, and the CLI may yet retry or call a tool
    STOPPED = auto()  # the CLI recorded its end
    AWAITS_SUBAGENTS = auto()  # it would end, but subagents of its own have yet to report
    WENT_IDLE = auto()  # the screen is ready for a prompt
    SCREEN_ERROR = auto()  # the last thing on the screen is the CLI's own limit or error
    CANCELLED = auto()  # the screen shows that someone interrupted it
    TIMED_OUT = auto()  # the pane has been idle for the whole grace period
    SUPERSEDED = auto()  # the next turn opened
    PROCESS_GONE = auto()  # the process that ran it is gone
    BUDGET_SPENT = auto()  # it has used its last step without answering
    FORCED = auto()  # an operator settled it


class CloseReason(Enum):
    """A way into `Phase.SETTLED`. `settlement` derives the outcome from it."""

    BY_STOP = auto()  # the model's own stop decides
    SCREEN_ERROR = auto()
    INTERRUPTED = auto()
    NO_END = auto()
    NOT_TAKEN = auto()
    EXITED = auto()
    BUDGET = auto()
    FORCED = auto()


_SENT = Phase.SENT
_RUNNING = Phase.RUNNING
_PAUSED = Phase.PAUSED
_WAITING = Phase.WAITING
_Close = CloseReason

_COLUMNS = (_SENT, _RUNNING, _PAUSED, _WAITING)

# fmt: off
_TABLE: dict[Signal, tuple[Phase | CloseReason, ...]] = {
    #                         sent                 running              paused               waiting
    Signal.PROGRESSED:       (_RUNNING,            _RUNNING,            _RUNNING,            _RUNNING),
    Signal.PAUSED:           (_SENT,               _PAUSED,             _PAUSED,             _WAITING),
    Signal.STOPPED:          (_SENT,               _Close.BY_STOP,      _Close.BY_STOP,      _Close.BY_STOP),
    Signal.AWAITS_SUBAGENTS: (_SENT,               _WAITING,            _WAITING,            _WAITING),
    Signal.WENT_IDLE:        (_SENT,               _RUNNING,            _Close.BY_STOP,      _WAITING),
    Signal.SCREEN_ERROR:     (_Close.SCREEN_ERROR, _Close.SCREEN_ERROR, _Close.SCREEN_ERROR, _WAITING),
    Signal.CANCELLED:        (_SENT,               _Close.INTERRUPTED,  _Close.INTERRUPTED,  _WAITING),
    Signal.TIMED_OUT:        (_Close.NOT_TAKEN,    _Close.NO_END,       _Close.BY_STOP,      _Close.NO_END),
    Signal.SUPERSEDED:       (_SENT,               _Close.INTERRUPTED,  _Close.BY_STOP,      _WAITING),
    Signal.PROCESS_GONE:     (_Close.EXITED,       _Close.EXITED,       _Close.BY_STOP,      _Close.EXITED),
    Signal.BUDGET_SPENT:     (_SENT,               _Close.BUDGET,       _Close.BUDGET,       _Close.BUDGET),
    Signal.FORCED:           (_Close.FORCED,       _Close.FORCED,       _Close.FORCED,       _Close.FORCED),
}
# fmt: on


def transition(phase: Phase, signal: Signal) -> Phase | CloseReason:
    if phase is Phase.SETTLED:
        return phase
    return _TABLE[signal][_COLUMNS.index(phase)]
