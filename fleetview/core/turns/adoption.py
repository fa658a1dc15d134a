"""A turn that `send` or the screen has opened gets its key when the transcript comes to the same prompt."""

from collections.abc import Collection

from msgspec.structs import replace

from fleetview.core.model.enums import Witness
from fleetview.core.model.turn import NO_PROGRESS, Turn
from fleetview.core.text.match import same_but_for_masks, screen_matches

# A screen is captured a little after its transcript is written, and a busy pane may hold a prompt back for a while.
_LONGEST_LEAD = 120.0
_LONGEST_LAG = 2.0
_ROUNDING = 1.0  # some transcripts keep whole seconds


def find_adoptable(turns: Collection[Turn], prompt: str | None, at: float | None, now: float) -> Turn | None:
    """The oldest turn with no key that was opened for this very prompt. `prompt` is None if its row was lost.

    A prompt that was not taken and has been sent again is the later turn's.
    """
    for turn in turns:
        if prompt is not None and _was_sent_again(turn, turns) and _was_sent_as(turn, prompt, at):
            return turn
    for turn in turns:
        if turn.key is not None:
            continue
        if prompt is None and _was_overtaken(turn, turns):
            continue
        if turn.sent and _was_sent_as(turn, prompt, at):
            return turn
        if not turn.sent and _was_seen_as(turn, prompt, at, now):
            return turn
    return None


def _was_sent_again(turn: Turn, turns: Collection[Turn]) -> bool:
    if turn.key is not None or not turn.sent or not turn.is_open:
        return False
    return any(other.key is None and not other.is_open and other.prompt == turn.prompt for other in turns)


def _was_overtaken(turn: Turn, turns: Collection[Turn]) -> bool:
    """The transcript has come to a later prompt, so a row that was lost after that one was not this turn's."""
    return any(other.key is not None and other.started_at > turn.started_at for other in turns)


def _was_sent_as(turn: Turn, prompt: str | None, at: float | None) -> bool:
    if at is not None and at < turn.started_at - _ROUNDING:
        return False
    if prompt is None:
        return turn.is_open
    if same_but_for_masks(turn.prompt, prompt):
        return True
    return turn.is_open and screen_matches(prompt, turn.prompt)


def _was_seen_as(turn: Turn, prompt: str | None, at: float | None, now: float) -> bool:
    if turn.is_open and turn.prompt and prompt is not None and screen_matches(turn.prompt, prompt):
        return True  # however long it had been running when the screen was first seen
    # With no prompt to compare, only the time shows whose output this is.
    earliest = turn.started_at - (_ROUNDING if prompt is None else _LONGEST_LEAD)
    latest = (turn.settled_at or now) + _LONGEST_LAG
    if at is not None and not earliest <= at <= latest:
        return False
    if turn.is_open or not turn.prompt:
        return True
    if prompt is None:
        return at is not None and at <= (turn.settled_at or now)
    return screen_matches(turn.prompt, prompt)


def adopted(turn: Turn, key: str, prompt: str | None, at: float, template: Turn) -> Turn:
    """The turn as the transcript of `template` has it. What was read off the screen gives way to the records."""
    turn = replace(turn, key=key, transcript=template.transcript, session_id=template.session_id, progress=NO_PROGRESS)
    if not turn.sent:
        turn = replace(turn, started_at=min(turn.started_at, at))
        if prompt is not None:
            turn = replace(turn, prompt=prompt)
    if turn.is_open:
        turn = replace(turn, source=Witness.TRANSCRIPT)
    return turn
