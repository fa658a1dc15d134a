"""Keeping track of which dialog a screen shows. One can follow another between two captures."""

from fleetview.core.model.enums import Activity
from fleetview.core.model.observation import Observation
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.turn_state import ScreenHistory
from fleetview.core.screen.sameness import has_same_choices, has_same_words
from fleetview.core.text.match import letters


def note_dialog(history: ScreenHistory, turn: Turn | None, observation: Observation, parsed: ParsedScreen) -> None:
    if history.dialog_since is not None and observation.size != history.last_size:
        history.dialog_resized_at = observation.now
    history.last_size = observation.size
    if observation.activity is Activity.UNKNOWN:
        return  # A CLI clears its screen for a moment to draw the same dialog at a new size.
    if observation.activity is not Activity.DIALOG:
        _forget(history)
        history.dialog_since = None
        history.dialogs_replaced = 0
        return

    turn_id = turn.id if turn and turn.is_open else ""
    call = turn.progress.tool_id if turn and turn.is_open else ""
    if history.dialog_since is None:
        history.dialog_since = observation.now
    elif _is_another(history, turn_id, call, observation, parsed):
        history.dialogs_replaced += 1
        _forget(history)

    # The transcript may be behind the screen, and still name the call of the dialog before.
    if call and call != history.earlier_dialog_call:
        history.dialog_call = call
    history.dialog_turn = turn_id or history.dialog_turn
    if not parsed.hides_question:
        history.dialog_checksum = parsed.progress
    _keep_fullest_words(history, observation, parsed)


def _forget(history: ScreenHistory) -> None:
    history.earlier_dialog_call = history.dialog_call or history.earlier_dialog_call
    history.dialog_call = ""
    history.dialog_turn = ""
    history.dialog_question = ""
    history.dialog_choices = ()


def _is_another(
    history: ScreenHistory, turn_id: str, call: str, observation: Observation, parsed: ParsedScreen
) -> bool:
    if _differ(call, history.dialog_call) or _differ(turn_id, history.dialog_turn):
        return True
    is_redrawing = history.is_redrawing_dialog(observation.now)
    if not _asks_the_same(history, parsed, is_resized=is_redrawing or observation.size != history.dialog_size):
        return True
    # While a known call waits, others may be printing above its dialog.
    has_known_call = bool(history.dialog_call) or (bool(call) and call == history.earlier_dialog_call)
    if has_known_call or is_redrawing or parsed.hides_question:
        return False
    return parsed.progress != history.dialog_checksum


def _differ(now: str, before: str) -> bool:
    return bool(now and before) and now != before


def _asks_the_same(history: ScreenHistory, parsed: ParsedScreen, is_resized: bool) -> bool:
    if not parsed.asks:
        return True
    # An id that was given out with no question must not approve the one that comes into view.
    if not history.dialog_question or not has_same_words(history.dialog_question, parsed.asks, is_resized):
        return False
    if is_resized or not history.dialog_choices or parsed.menu is None:
        return True
    return has_same_choices(history.dialog_choices, parsed.menu.labels)


def _keep_fullest_words(history: ScreenHistory, observation: Observation, parsed: ParsedScreen) -> None:
    """Later screens are compared with the one that showed the most."""
    if len(letters(parsed.asks)) >= len(letters(history.dialog_question)):
        history.dialog_question = parsed.asks
        history.dialog_choices = parsed.menu.labels if parsed.menu else ()
        history.dialog_size = observation.size
