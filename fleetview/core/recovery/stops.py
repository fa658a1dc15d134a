"""Why a turn stopped, as far as that decides whether its work can simply go on."""

import re
from enum import Enum, auto

from fleetview.core.model.enums import Cause, Outcome
from fleetview.core.model.turn import PROMPT_NOT_TAKEN, Turn
from fleetview.core.text.match import has_mask

STOPPING_OUTCOMES = (Outcome.BACKEND_EXHAUSTED, Outcome.BACKEND_ERROR, Outcome.WORKER_EXITED)

# A refusal of the request itself would come again, so an error that is not known to pass is not retried.
_OVERLOAD = r"overload|capacity|high (demand|load|traffic)|unavailable|server.?error|server (had|is busy)|bad gateway"
_SERVER_STATUS = r"(error|status|code|http)\W{0,4}5\d\d\b|^\W*5\d\d\b|\(5\d\d\)"
_DROP = (
    r"connection|disconnect|socket|network|timed? ?out|\bE(CONN[A-Z]+|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN)\b|fetch failed"
    r"|\bterminated\b|(stream|response) (error|ended|closed|stalled|interrupted)|unable to connect|cannot connect"
    r"|broke off|premature"
)
_PASSING = re.compile(f"{_OVERLOAD}|{_SERVER_STATUS}|{_DROP}", re.IGNORECASE)
_CLIENT_STATUS = r"invalid_request|(error|status|code|http)\W{0,4}4(0[0-79]|1\d|22)\b"
_FILTERED = r"content.?filter|\bsafety\b|\brefusal\b|\brecitation\b"
_BAD_REQUEST = re.compile(f"{_CLIENT_STATUS}|{_FILTERED}", re.IGNORECASE)

# A CLI that keeps no response headers reports a spent subscription in these words, which a throttle can have too.
_ACCOUNT_LIMIT = re.compile(r"account's\s+rate\s+limit|usage\s+limit", re.IGNORECASE)

# Providers seal a model's reasoning, and may tie the seal to the organisation that paid for it.
_FOREIGN_REASONING = re.compile(r"encrypted.content|invalid.{0,3}signature.{0,20}thinking", re.IGNORECASE)


class Stop(Enum):
    """What ended a turn before its work was done."""

    LIMIT = auto()
    PASSING = auto()  # an overload, a throttle or a dropped connection
    DEATH = auto()
    FOREIGN_REASONING = auto()  # the conversation has come from another account, and this one cannot read it
    OTHER = auto()  # it needs the operator


def is_unfinished(turn: Turn) -> bool:
    """Whether a limit, an error or a death stopped it, and no answer has come after all."""
    return turn.outcome in STOPPING_OUTCOMES and not turn.late_answer


def stop_of(turn: Turn) -> Stop:
    """For an unfinished turn."""
    fault = turn.fault
    if turn.outcome is Outcome.BACKEND_EXHAUSTED or (fault and fault.cause is Cause.SPENT):
        return Stop.LIMIT
    if turn.outcome is Outcome.WORKER_EXITED:
        return Stop.DEATH
    if fault is None or fault.cause in (Cause.LOGIN, Cause.CONTEXT):
        return Stop.OTHER
    if fault.cause in (Cause.THROTTLED, Cause.DOUBTFUL):
        return Stop.PASSING
    if _FOREIGN_REASONING.search(fault.text):
        return Stop.FOREIGN_REASONING
    return Stop.PASSING if _PASSING.search(fault.text) and not _BAD_REQUEST.search(fault.text) else Stop.OTHER


def may_be_limit(turn: Turn) -> bool:
    """Whether what is retried as a throttle may be a limit, which lasts for hours."""
    fault = turn.fault
    return fault is not None and fault.cause is Cause.DOUBTFUL and bool(_ACCOUNT_LIMIT.search(fault.text))


def has_progressed(turn: Turn) -> bool:
    """Whether the model has given a whole response in it. One that was refused or dropped is billed no tokens."""
    return turn.outcome is Outcome.COMPLETED or (turn.steps > 0 and turn.tokens > 0)


def continuation_of(turn: Turn, words: str) -> str | None:
    """What takes its work up: `words`, or its own prompt if the CLI never recorded that. None if that is not known."""
    was_never_recorded = turn.key is None and (turn.transcript is not None or PROMPT_NOT_TAKEN in turn.diagnostics)
    if not was_never_recorded:
        return words
    if turn.sent and not has_mask(turn.prompt):
        return turn.prompt
    return None
