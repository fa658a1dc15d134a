"""Why an error, although it is the last thing on the screen, may not be about the present.

Scrolling back, rewinding and resuming all bring an old limit to the bottom of the screen again.
"""

from zlib import crc32

from fleetview.core.model.enums import Cause, Outcome, Witness
from fleetview.core.model.observation import Observation
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.turn_state import ScreenHistory
from fleetview.core.model.values import Fault
from fleetview.core.text.match import letters, same_message, screen_matches
from fleetview.core.turns.prompts import has_new_prompt, newest_prompt
from fleetview.core.turns.tracker import TurnTracker

_EARLIER_TURN = "it belongs to an earlier turn"
_FAILURES_KEPT = 16
_CHARACTERS_READ = 400
_LETTERS_COMPARED = 48  # about what a screen is sure to show of a prompt


def remember_failed_prompts(history: ScreenHistory, tracker: TurnTracker) -> None:
    for turn in (tracker.foreign_turn, *tracker.turns.values()):
        if turn is None or turn.fault is None or not letters(turn.prompt[:_CHARACTERS_READ]):
            continue
        checksum = _checksum(turn.prompt)
        if checksum not in history.failed_prompts:
            history.failed_prompts = (*history.failed_prompts, checksum)[-_FAILURES_KEPT:]


def _checksum(prompt: str) -> int:
    beginning = letters(prompt[:_CHARACTERS_READ])[:_LETTERS_COMPARED]
    return crc32(beginning.encode(errors="replace"))


def stale_reason(
    fault: Fault, history: ScreenHistory, tracker: TurnTracker, observation: Observation, parsed: ParsedScreen
) -> str:
    """The reason, or nothing if the error is to be believed."""
    latest = tracker.last_at_work
    if latest is None:
        was_prompted = bool(history.prompt) and has_new_prompt(history, parsed)
        if observation.is_resumed and not was_prompted:
            return "it was drawn again for a resumed conversation"
        return ""
    if latest.key and _is_quoted_in(latest, fault):
        return "the transcript has those words in the model's own text"
    if observation.headless:
        return ""
    if latest.is_open:
        return _EARLIER_TURN if _precedes_open_turn(latest, history, parsed) else ""

    if latest.key and tracker.pointers.predates_process and _may_belong_to(latest, fault, history, parsed):
        return "it is older than the agent's process"
    return _stale_after_settled_turn(latest, fault, history, observation, parsed)


def was_taken_back(turn: Turn, parsed: ParsedScreen) -> bool:
    """Interrupted before its first word, a prompt goes back into the input box and leaves the screen as it was."""
    return bool(parsed.draft) and not turn.steps and screen_matches(parsed.draft, turn.prompt)


def _precedes_open_turn(turn: Turn, history: ScreenHistory, parsed: ParsedScreen) -> bool:
    if was_taken_back(turn, parsed):
        return True
    prompt = newest_prompt(parsed)
    return _checksum(prompt) in history.failed_prompts and not screen_matches(prompt, turn.prompt)


def _may_belong_to(turn: Turn, fault: Fault, history: ScreenHistory, parsed: ParsedScreen) -> bool:
    if fault.cause is Cause.SPENT or not has_new_prompt(history, parsed):
        return True
    return screen_matches(newest_prompt(parsed), turn.prompt)


def _stale_after_settled_turn(
    latest: Turn, fault: Fault, history: ScreenHistory, observation: Observation, parsed: ParsedScreen
) -> str:
    is_below_latest = any(same_message(earlier, latest.prompt) for earlier in parsed.prompts[:-1])
    if is_below_latest:
        return ""

    prompt = newest_prompt(parsed)
    is_latest_failure = latest.fault is not None and same_message(prompt, latest.prompt)
    if _checksum(prompt) in history.failed_prompts and not is_latest_failure:
        return _EARLIER_TURN

    # A CLI can refuse a prompt without recording it, and then only the screen has that prompt.
    is_refusal = fault.cause is not Cause.SPENT and bool(prompt) and not screen_matches(prompt, latest.prompt)
    if observation.is_bound and _was_answered(latest) and not is_refusal:
        return "the transcript's last turn has its answer"
    return ""


def _was_answered(turn: Turn) -> bool:
    if turn.late_answer is not None:
        return True
    return turn.outcome is Outcome.COMPLETED and turn.source is Witness.TRANSCRIPT


def _is_quoted_in(turn: Turn, fault: Fault) -> bool:
    said = turn.answer or turn.late_answer or ""
    if not said and turn.is_open:
        said = turn.progress.message
    return len(said) >= len(fault.text) * 0.9 and same_message(fault.text, said)
