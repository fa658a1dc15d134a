"""What has become of a conversation since its last turn, which no transcript records until the next."""

import re

from fleetview.core.model.enums import Activity, Outcome, Witness
from fleetview.core.model.observation import Observation
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.text.match import letters, screen_matches

_REMARK = re.compile(r"\(.*?\)|\[.*?\]")  # as in "Sonnet 4.5 (latest)" or "claude-opus-5[1m]"
_DATE = re.compile(r"\d{8}$")


def is_undone(turn: Turn, observation: Observation) -> bool:
    """Whether the operator has since cleared the conversation or its screen, or rewound it to before this turn."""
    parsed = observation.parsed
    if parsed is None or parsed.activity is not Activity.READY:
        return False
    # The account is as spent as it was, whatever is done to the conversation.
    if turn.is_open or turn.outcome is Outcome.BACKEND_EXHAUSTED:
        return False
    is_other_session = bool(turn.session_id and observation.session_id) and turn.session_id != observation.session_id
    is_recorded_answer = turn.answer is not None and turn.source is Witness.TRANSCRIPT
    if not is_other_session and not (is_recorded_answer and _may_show_earlier_point(parsed)):
        return False
    # A fork has a new session too, and goes on with the same turns.
    if _is_shown(turn, parsed):
        return False
    if is_other_session or _is_cleared(parsed) or _ends_in_another_turn(parsed):
        return True
    return screen_matches(parsed.draft, turn.prompt)  # A rewind puts the undone prompt into the input box.


def _may_show_earlier_point(parsed: ParsedScreen) -> bool:
    return _is_cleared(parsed) or bool(parsed.draft) or _ends_in_another_turn(parsed)


def _is_cleared(parsed: ParsedScreen) -> bool:
    return parsed.is_empty and not parsed.may_be_scrolled


def _ends_in_another_turn(parsed: ParsedScreen) -> bool:
    return bool(parsed.prompts and parsed.reply) and not parsed.may_be_scrolled


def _is_shown(turn: Turn, parsed: ParsedScreen) -> bool:
    if parsed.prompts and screen_matches(parsed.prompts[-1], turn.prompt):
        return True
    return bool(parsed.reply and turn.answer and screen_matches(parsed.reply, turn.answer))


def newly_chosen_model(last_used: str | None, observation: Observation) -> str | None:
    """The model that the screen says will answer next, if that is another than answered last."""
    chosen = observation.parsed.next_model if observation.parsed else None
    if chosen is None or last_used is None or observation.is_at_work:
        return None
    return None if _is_same_model(chosen, last_used) else chosen


def _is_same_model(shown: str, recorded: str) -> bool:
    """A screen says "Opus 5.6" where a transcript says "claude-opus-5-6". But "gpt-5" is not "gpt-5-mini"."""
    shorter, longer = sorted((_bare_name(shown), _bare_name(recorded)), key=len)
    return longer.endswith(shorter)


def _bare_name(model: str) -> str:
    return _DATE.sub("", letters(_REMARK.sub("", model))).removesuffix("latest")
