"""Comparing one look at a screen with the earlier ones: what moved, what came to rest, and which notice is news."""

from collections.abc import Callable

from fleetview.core.docket import Docket
from fleetview.core.doubts import doubt, remember_failures
from fleetview.core.model.enums import Activity
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.values import Fault
from fleetview.core.prompts import account_for_prompt, has_new_prompt
from fleetview.core.sight import Memory, Sight, Sighting
from fleetview.core.text.match import letters

_DIGITS = str.maketrans("", "", "0123456789")


def observe(memory: Memory, docket: Docket, sight: Sight, interpret: Callable[[Fault, float], Fault]) -> None:
    remember_failures(memory, docket)
    reading = sight.reading
    if reading is None:
        memory.rest_since = None
        return
    has_failed = docket.latest is not None and docket.latest.fault is not None
    # A prompt that has only come into view above a known notice is no new one.
    if not memory.looked or (has_failed and reading.fault and (sight.size != memory.size or not memory.prompt)):
        account_for_prompt(memory, reading)
    _watch_motion(memory, sight, reading)
    _watch_notice(memory, docket, sight, reading, interpret)
    memory.looked, memory.progress = True, reading.progress
    memory.size = sight.size if reading.activity is not Activity.UNKNOWN else memory.size


def _watch_motion(memory: Memory, sight: Sight, reading: ParsedScreen) -> None:
    if not memory.looked:
        memory.progress_at = memory.progress_at or sight.now
    elif reading.progress != memory.progress:
        memory.progress_at, memory.moved_at, memory.rest_since = sight.now, sight.now, None
    if sight.activity is Activity.DIALOG:
        memory.progress_at = sight.now  # the wait is the operator's
    if sight.activity is not Activity.READY:
        memory.rest_since = None
    elif memory.rest_since is None:
        memory.rest_since, memory.at_work = sight.now, False


def _watch_notice(
    memory: Memory, docket: Docket, sight: Sight, reading: ParsedScreen, interpret: Callable[[Fault, float], Fault]
) -> None:
    fault, notice = reading.fault, memory.notice
    if fault is None:
        memory.notice = None
        return
    is_repeated = notice is not None and has_new_prompt(memory, reading) and not _awaits_turn(docket, notice)
    if notice is None or is_repeated or not _same_notice(notice.fault, fault):
        memory.notice = notice = Sighting(interpret(fault, sight.now), sight.now, sight.now)
    elif sight.looked:
        notice.confirmed_at = sight.now
    if not notice.dismissed:
        notice.dismissed = doubt(notice.fault, memory, docket, sight, reading)
        if notice.dismissed:
            account_for_prompt(memory, reading)


def _awaits_turn(docket: Docket, notice: Sighting) -> bool:
    """Whether it appeared after the last turn's end, and so already belongs to the new prompt."""
    latest = docket.latest
    return not notice.dismissed and (latest is None or latest.is_open or (latest.settled_at or 0) < notice.since)


def _same_notice(one: Fault, other: Fault) -> bool:
    """Digits are left out, because a retry notice counts down."""
    return letters(one.text).translate(_DIGITS) == letters(other.text).translate(_DIGITS)
