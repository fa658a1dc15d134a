"""Keeping the screen's history: what moved, what went idle, and which error is a new one."""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.model.enums import Activity
from fleetview.core.model.inputs import Interpret
from fleetview.core.model.observation import Observation
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Gap, Meters, Note, Record, SubagentUpdate
from fleetview.core.model.turn import Phase
from fleetview.core.model.turn_state import ScreenError, ScreenHistory
from fleetview.core.text.match import letters
from fleetview.core.turns.dialogs import note_dialog
from fleetview.core.turns.prompts import account_for_prompt, has_new_prompt
from fleetview.core.turns.stale_errors import remember_failed_prompts, stale_reason
from fleetview.core.turns.tracker import TurnTracker

_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


def note_records(history: ScreenHistory, records: Iterable[Record], now: float) -> None:
    """The transcript has grown, so whatever the screen showed before must be seen again."""
    for record in records:
        if isinstance(record, Note | Meters | Gap):
            continue
        if isinstance(record, SubagentUpdate):
            # A subagent's progress is its turn's, but does not show on the screen.
            history.progress_at = max(history.progress_at, min(now, record.at or 0))
            continue
        history.progress_at = max(history.progress_at, min(now, record.at or now))
        history.idle_since = None
        if history.current_error:
            history.error = None


def note_clock_jump(history: ScreenHistory, now: float) -> None:
    history.progress_at = now
    history.idle_since = None
    if history.error:
        since = min(now, history.error.since)
        history.error = replace(history.error, since=since, confirmed_at=since)


def note_screen(history: ScreenHistory, tracker: TurnTracker, observation: Observation, interpret: Interpret) -> None:
    remember_failed_prompts(history, tracker)
    parsed = observation.parsed
    if parsed is None:
        history.idle_since = None
        return

    if not history.has_looked or _has_old_prompt_come_into_view(history, tracker, observation, parsed):
        account_for_prompt(history, parsed)
    _note_motion(history, observation, parsed)
    _note_error(history, tracker, observation, parsed, interpret)
    note_dialog(history, tracker.current, observation, parsed)

    history.has_looked = True
    history.checksum = parsed.progress
    if parsed.activity is not Activity.UNKNOWN:
        history.size = observation.size


def _has_old_prompt_come_into_view(
    history: ScreenHistory, tracker: TurnTracker, observation: Observation, parsed: ParsedScreen
) -> bool:
    """A pane that is made larger shows the prompt above a known error, and that prompt is no new one."""
    latest = tracker.latest
    if latest is None or latest.fault is None or parsed.fault is None:
        return False
    return observation.size != history.size or not history.prompt


def _note_motion(history: ScreenHistory, observation: Observation, parsed: ParsedScreen) -> None:
    now = observation.now
    if not history.has_looked:
        history.progress_at = history.progress_at or now
    elif parsed.progress != history.checksum:
        history.progress_at = now
        history.moved_at = now
        history.idle_since = None

    activity = observation.activity
    if activity is Activity.DIALOG:
        history.progress_at = now  # a turn that waits for the operator has not stalled
    if activity is not Activity.READY:
        history.idle_since = None
    elif history.idle_since is None:
        history.idle_since = now
        history.work_has_turn = False


def _note_error(
    history: ScreenHistory, tracker: TurnTracker, observation: Observation, parsed: ParsedScreen, interpret: Interpret
) -> None:
    if parsed.fault is None:
        history.error = None
        return

    now = observation.now
    error = history.error
    if error is None or _is_another_error(error, history, tracker, parsed, now):
        error = ScreenError(interpret(parsed.fault, now), since=now, confirmed_at=now)
    elif observation.is_fresh:
        error = replace(error, confirmed_at=now)

    if not error.stale_reason:
        reason = stale_reason(error.fault, history, tracker, observation, parsed)
        if reason:
            error = replace(error, stale_reason=reason)
            account_for_prompt(history, parsed)
    history.error = error


def _is_another_error(
    known: ScreenError, history: ScreenHistory, tracker: TurnTracker, parsed: ParsedScreen, now: float
) -> bool:
    """It is if its words differ, or if a new prompt has met with the same words again."""
    if parsed.fault is None or not _same_but_for_digits(known.fault.text, parsed.fault.text):
        return True
    return has_new_prompt(history, parsed) and not _awaits_its_turn(known, tracker, now)


def _awaits_its_turn(error: ScreenError, tracker: TurnTracker, now: float) -> bool:
    """Whether it appeared after the last turn's end, and so already belongs to the new prompt."""
    if error.stale_reason:
        return False
    latest = tracker.latest
    if latest is None:
        return True
    # A time in the future is from before the clock was set back, and so from before the error.
    if latest.phase is Phase.SENT:
        return not error.since < latest.started_at <= now
    return latest.is_open or not error.since <= (latest.settled_at or 0) <= now


def _same_but_for_digits(first: str, second: str) -> bool:
    """Digits are left out, because a text on the screen may count down."""
    return letters(first).translate(_WITHOUT_DIGITS) == letters(second).translate(_WITHOUT_DIGITS)
