"""Keeping track of which dialog a screen shows. One can follow another between two captures."""

from fleetview.core.model.enums import Activity
from fleetview.core.model.observation import Observation
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.turn_state import ScreenHistory
from fleetview.core.screen.sameness import has_same_choices, has_same_words
from fleetview.core.text.match import letters

_REDRAW = 2.0  # seconds within which a CLI has drawn its screen again at a new size


def note_dialog(history: ScreenHistory, turn: Turn | None, observation: Observation, parsed: ParsedScreen) -> None:
    """Call it while `history` still has the size of the last screen."""
    if history.dialog_since is not None and observation.size != history.size:
        history.dialog_resized_at = observation.now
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
    is_redrawing = _is_redrawing(history, observation)
    if not _asks_the_same(history, parsed, is_resized=is_redrawing or observation.size != history.dialog_size):
        return True
    # A call's id is the better witness: while it waits for its approval, others may be printing above the dialog.
    if history.dialog_call or is_redrawing:
        return False
    return parsed.progress != history.dialog_checksum


def _is_redrawing(history: ScreenHistory, observation: Observation) -> bool:
    return history.dialog_resized_at is not None and 0 <= observation.now - history.dialog_resized_at < _REDRAW


def _differ(now: str, before: str) -> bool:
    return bool(now and before) and now != before


def _asks_the_same(history: ScreenHistory, parsed: ParsedScreen, is_resized: bool) -> bool:
    if history.dialog_question and parsed.asks and not has_same_words(history.dialog_question, parsed.asks, is_resized):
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
