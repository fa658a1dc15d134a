"""Why a notice, although it is the screen's last word, may not be about the present.

Scrolling back, rewinding and resuming all bring an old limit to the bottom of the screen again.
"""

from zlib import crc32

from fleetview.core.docket import Docket
from fleetview.core.model.enums import Cause, Outcome, Witness
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Fault
from fleetview.core.prompts import has_new_prompt, newest_prompt
from fleetview.core.sight import Memory, Sight, Transcript
from fleetview.core.text.match import letters, same_message, screen_matches

_EARLIER = "it belongs to an earlier turn"
_FAILURES_KEPT = 16
_OPENING = 48  # letters of a prompt, which is about what a screen is sure to show of it


def remember_failures(memory: Memory, docket: Docket) -> None:
    for turn in (docket.borrowed, *docket.turns.values()):
        if (
            turn
            and turn.fault
            and letters(turn.prompt[:400])
            and (mark := _mark(turn.prompt)) not in memory.failed_prompts
        ):
            memory.failed_prompts = (*memory.failed_prompts[1 - _FAILURES_KEPT :], mark)


def _mark(prompt: str) -> int:
    return crc32(letters(prompt[:400])[:_OPENING].encode(errors="replace"))


def doubt(fault: Fault, memory: Memory, docket: Docket, sight: Sight, reading: ParsedScreen) -> str:
    """The reason, or nothing if it is to be believed."""
    latest, prompt = docket.latest, newest_prompt(reading)
    is_new_prompt = has_new_prompt(memory, reading)
    if latest is None:
        is_replayed = sight.replays and not (memory.prompt and is_new_prompt)
        return "it was drawn again for a resumed conversation" if is_replayed else ""
    if latest.key and _quotes(latest, fault):
        return "the transcript has those words in the model's own text"
    if sight.headless:
        return ""
    if latest.is_open:
        # Interrupted before its first word, a prompt goes back into the input box and leaves the screen as it was.
        is_taken_back = bool(reading.draft) and not latest.steps and screen_matches(reading.draft, latest.prompt)
        is_earlier = _mark(prompt) in memory.failed_prompts and not screen_matches(prompt, latest.prompt)
        return _EARLIER if is_taken_back or is_earlier else ""
    may_be_its_own = not is_new_prompt or screen_matches(prompt, latest.prompt) or fault.cause is Cause.SPENT
    if latest.key and docket.place.inherited and may_be_its_own:
        return "it is older than the agent's process"
    if any(same_message(earlier, latest.prompt) for earlier in reading.prompts[:-1]):
        return ""
    if _mark(prompt) in memory.failed_prompts and (latest.fault is None or not same_message(prompt, latest.prompt)):
        return _EARLIER
    is_refusal = fault.cause is not Cause.SPENT and bool(prompt) and not screen_matches(prompt, latest.prompt)
    if sight.transcript is Transcript.BOUND and _was_answered(latest) and not is_refusal:
        return "the transcript's last turn has its answer"
    return ""


def _was_answered(turn: Turn) -> bool:
    return turn.late_answer is not None or (turn.outcome is Outcome.COMPLETED and turn.source is Witness.TRANSCRIPT)


def _quotes(turn: Turn, fault: Fault) -> bool:
    said = turn.answer or turn.late_answer or (turn.work.message if turn.is_open else "")
    return len(said) >= len(fault.text) * 0.9 and same_message(fault.text, said)
