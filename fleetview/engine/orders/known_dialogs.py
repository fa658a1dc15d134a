"""The two kinds of dialog that recovery deals with by itself. Every other one needs the operator.

The caller holds the pane's typing lock. Each function returns False, with nothing typed, for any other screen. It
raises `FleetviewError` if the dialog is the right one and does not go.
"""

import re

from fleetview.core.model.enums import Activity, Cause
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.engine.orders.dialog_keys import DialogKeys
from fleetview.engine.orders.input import PaneInput

_SUMMARY = re.compile(r"resume from summary\b.*", re.IGNORECASE)
_WHOLE_CONVERSATION = re.compile(r"resume full session\b.*", re.IGNORECASE)
_STOP = re.compile(r"stop(?: and wait for (?:the )?limit.*| - abort request)?", re.IGNORECASE)
_OFFERS_CHEAPER_MODEL = re.compile(r"approaching rate limits\b", re.IGNORECASE)
_KEEP_MODEL = re.compile(r"keep current model", re.IGNORECASE)


def keep_whole_conversation(pane_input: PaneInput, parsed: ParsedScreen) -> bool:
    """Where a resume is offered a summary. A dialog within a turn is the model's own question, whatever its words."""
    if parsed.in_turn or _index_of(_SUMMARY, parsed) is None:
        return False
    return _choose(_WHOLE_CONVERSATION, pane_input, parsed)


def close_limit_menu(pane_input: PaneInput, parsed: ParsedScreen) -> bool:
    """Close the CLI's own menu about a limit, with the choice that pays nothing and changes nothing."""
    if _OFFERS_CHEAPER_MODEL.match(parsed.dialog_text) and not parsed.in_turn:
        return _choose(_KEEP_MODEL, pane_input, parsed)
    if parsed.fault and parsed.fault.cause in (Cause.SPENT, Cause.DOUBTFUL):
        return _choose(_STOP, pane_input, parsed)
    return False


def _choose(label: re.Pattern[str], pane_input: PaneInput, parsed: ParsedScreen) -> bool:
    index = _index_of(label, parsed)
    if index is None or parsed.menu is None:
        return False
    keys = DialogKeys(pane_input, parsed.asks, parsed.menu)
    keys.choose(index)
    keys.await_input_box()
    return True


def _index_of(label: re.Pattern[str], parsed: ParsedScreen) -> int | None:
    if parsed.activity is not Activity.DIALOG or parsed.menu is None:
        return None
    return next((index for index, shown in enumerate(parsed.menu.labels) if label.fullmatch(shown)), None)
