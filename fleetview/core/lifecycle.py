"""The life of a turn, as one table.

Why it looks as it does:

- Only the CLI's own record of an end settles a running turn at once. A screen that looks idle proves nothing, because
  it looks so between tool calls too, so `RESTED` moves only a turn whose model has already stopped.
- A paused turn has a durable last word. Whatever else ends it, even the death of its process, that word decides.
- A waiting turn outlives later prompts and ignores the screen, which by then is about them.
- A sent turn has not been seen by the agent, so the ends of other turns are not its own.
- Nothing leaves `SETTLED`. That is what "exactly once" means.
"""

from enum import Enum, auto

from fleetview.core.model.turn import Phase


class Signal(Enum):
    """Something that a witness, a timer or an operator says about a turn."""

    PROGRESSED = auto()  # the agent took its prompt, produced output, or woke for its subagent's notice
    PAUSED = auto()  # the model stopped, and the CLI may yet retry or call a tool
    STOPPED = auto()  # the CLI recorded its end
    DEFERRED = auto()  # it would end, but subagents of its own have yet to report
    RESTED = auto()  # the pane has come to rest
    NOTICED = auto()  # the screen's last word is the CLI's own limit or error
    CANCELLED = auto()  # the screen shows that someone interrupted it
    TIMED_OUT = auto()  # the pane has rested for the whole grace period
    SUPERSEDED = auto()  # the next turn opened
    ORPHANED = auto()  # the process that ran it is gone
    OVERSPENT = auto()  # it has used its last step without answering
    FORCED = auto()  # an operator settled it


class Close(Enum):
    """A way into `Phase.SETTLED`. `settlement` derives the outcome from it."""

    LAST_WORD = auto()
    NOTICE = auto()
    INTERRUPTED = auto()
    NO_END = auto()
    NOT_TAKEN = auto()
    EXITED = auto()
    BUDGET = auto()
    ORDER = auto()


_SENT, _RUNNING, _PAUSED, _WAITING = Phase.SENT, Phase.RUNNING, Phase.PAUSED, Phase.WAITING
_PHASES = (_SENT, _RUNNING, _PAUSED, _WAITING)

# fmt: off
_TABLE: dict[Signal, tuple[Phase | Close, ...]] = {
    #                   sent             running            paused             waiting
    Signal.PROGRESSED: (_RUNNING,        _RUNNING,          _RUNNING,          _RUNNING),
    Signal.PAUSED:     (_SENT,           _PAUSED,           _PAUSED,           _WAITING),
    Signal.STOPPED:    (_SENT,           Close.LAST_WORD,   Close.LAST_WORD,   Close.LAST_WORD),
    Signal.DEFERRED:   (_SENT,           _WAITING,          _WAITING,          _WAITING),
    Signal.RESTED:     (_SENT,           _RUNNING,          Close.LAST_WORD,   _WAITING),
    Signal.NOTICED:    (Close.NOTICE,    Close.NOTICE,      Close.NOTICE,      _WAITING),
    Signal.CANCELLED:  (_SENT,           Close.INTERRUPTED, Close.INTERRUPTED, _WAITING),
    Signal.TIMED_OUT:  (Close.NOT_TAKEN, Close.NO_END,      Close.LAST_WORD,   Close.NO_END),
    Signal.SUPERSEDED: (_SENT,           Close.INTERRUPTED, Close.LAST_WORD,   _WAITING),
    Signal.ORPHANED:   (Close.EXITED,    Close.EXITED,      Close.LAST_WORD,   Close.EXITED),
    Signal.OVERSPENT:  (_SENT,           Close.BUDGET,      Close.BUDGET,      Close.BUDGET),
    Signal.FORCED:     (Close.ORDER,     Close.ORDER,       Close.ORDER,       Close.ORDER),
}
# fmt: on


def transition(phase: Phase, signal: Signal) -> Phase | Close:
    return phase if phase is Phase.SETTLED else _TABLE[signal][_PHASES.index(phase)]
