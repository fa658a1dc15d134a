"""Comparing one look at a screen with the earlier ones: what moved, what came to rest, and which notice is news."""

from collections.abc import Callable

from fleetview.core.docket import Docket
from fleetview.core.likeness import letters, same_message, shows
from fleetview.core.screen.reading import Reading
from fleetview.core.sight import Memory, Sight, Sighting, Transcript
from fleetview.core.turn import Phase, Turn
from fleetview.core.vocabulary import Activity, Cause, Fault, Outcome, Witness

_DIGITS = str.maketrans("", "", "0123456789")


def observe(memory: Memory, docket: Docket, sight: Sight, interpret: Callable[[Fault, float], Fault]) -> None:
    reading = sight.reading
    if reading is None:
        memory.rest_since = None
        return
    if not memory.looked:
        account_for_prompt(memory, reading)
        memory.progress_at = memory.progress_at or sight.now
    elif reading.progress != memory.progress:
        memory.progress_at, memory.rest_since = sight.now, None
    has_failed = docket.latest is not None and docket.latest.fault is not None
    if has_failed and reading.fault and (sight.size != memory.size or not memory.prompt):
        account_for_prompt(memory, reading)  # a prompt that has only come into view is no new one
    if sight.activity is Activity.DIALOG:
        memory.progress_at = sight.now  # the wait is the operator's
    if sight.activity is not Activity.READY:
        memory.rest_since = None
    elif memory.rest_since is None:
        memory.rest_since, memory.at_work = sight.now, False
    _watch_notice(memory, docket, sight, reading, interpret)
    memory.looked, memory.progress = True, reading.progress
    memory.size = sight.size if reading.activity is not Activity.UNKNOWN else memory.size


def newest_prompt(reading: Reading) -> str:
    return reading.prompts[-1] if reading.prompts else ""


def has_new_prompt(memory: Memory, reading: Reading) -> bool:
    prompt = newest_prompt(reading)
    if not prompt or prompt.startswith(("/", "!")):
        return False
    return not same_message(prompt, memory.prompt) or reading.prompts.count(prompt) > memory.prompt_count


def account_for_prompt(memory: Memory, reading: Reading) -> None:
    prompt = newest_prompt(reading)
    if prompt and not prompt.startswith(("/", "!")):
        memory.prompt, memory.prompt_count = prompt, reading.prompts.count(prompt)


def _watch_notice(
    memory: Memory, docket: Docket, sight: Sight, reading: Reading, interpret: Callable[[Fault, float], Fault]
) -> None:
    fault, known = reading.fault, memory.notice
    if fault is None:
        memory.notice = None
    elif known and _same_notice(known.fault, fault) and not has_new_prompt(memory, reading):
        known.confirmed_at = sight.now if sight.looked else known.confirmed_at
    elif known is None or not _same_notice(known.fault, fault) or known.dismissed or not _awaits_turn(docket, known):
        memory.notice = Sighting(interpret(fault, sight.now), sight.now, sight.now, not memory.looked)
    else:
        known.confirmed_at = sight.now if sight.looked else known.confirmed_at
    if memory.notice and not memory.notice.dismissed:
        memory.notice.dismissed = _doubt(memory, docket, sight, reading)
        if memory.notice.dismissed:
            account_for_prompt(memory, reading)


def _awaits_turn(docket: Docket, notice: Sighting) -> bool:
    """Whether it appeared after the last turn's end, and so already belongs to the new prompt."""
    latest = docket.latest
    return latest is None or latest.is_open or (latest.settled_at or 0) < notice.since


def _same_notice(one: Fault, other: Fault) -> bool:
    """Digits are left out, because a retry notice counts down."""
    return letters(one.text).translate(_DIGITS) == letters(other.text).translate(_DIGITS)


def _doubt(memory: Memory, docket: Docket, sight: Sight, reading: Reading) -> str:
    """Why a notice, although it is the screen's last word, is not about the present."""
    notice, latest = memory.notice, docket.latest
    assert notice is not None
    is_new_prompt = has_new_prompt(memory, reading)
    if latest is None or latest.key is None:
        is_history = sight.replays and latest is None and not memory.at_work and not _prompt_added(memory, reading)
        return "it was drawn again for a resumed conversation" if is_history else ""
    if _quotes(latest, notice.fault):
        return "the transcript has those words in the model's own text"
    is_same_turn = not is_new_prompt or shows(newest_prompt(reading), latest.prompt)
    if docket.place.inherited and not latest.is_open and (is_same_turn or notice.fault.cause is Cause.SPENT):
        return "it is older than the agent's process"
    if sight.transcript is Transcript.BOUND and _was_answered(latest):
        is_refusal = notice.fault.cause is not Cause.SPENT and not shows(newest_prompt(reading), latest.prompt)
        if notice.at_first_look and not is_refusal:
            return "the transcript's last turn has its answer"
    return ""


def _prompt_added(memory: Memory, reading: Reading) -> bool:
    return bool(memory.prompt) and has_new_prompt(memory, reading)


def _was_answered(turn: Turn) -> bool:
    return turn.late_answer is not None or (turn.outcome is Outcome.COMPLETED and turn.source is Witness.TRANSCRIPT)


def _quotes(turn: Turn, fault: Fault) -> bool:
    said = turn.answer or turn.late_answer or (turn.work.message if turn.phase is not Phase.SETTLED else "")
    return bool(said) and len(said) >= len(fault.text) * 0.9 and same_message(fault.text, said)
