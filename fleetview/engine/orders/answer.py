"""Answering the dialog that an operator was shown, and no other."""

from fleetview.core.choosing import choose
from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn_state import ScreenHistory
from fleetview.core.model.view import Dialog, Pane
from fleetview.core.screen.sameness import has_same_choices, has_same_words
from fleetview.core.text.format import one_line
from fleetview.engine.fleet import AnswerResult
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.dialog_keys import DialogKeys
from fleetview.engine.orders.input import PaneInput

_WAIT_FOR_A_PASS = 8.0  # seconds; the lease of a watcher that hangs runs out sooner


def answer_dialog(monitor: Monitor, pane: Pane, choice: str, dialog_id: str | None) -> AnswerResult:
    """With no `dialog_id`, it is the dialog that `pane` has."""
    wanted = dialog_id if dialog_id is not None else _dialog_of(pane, None).id
    pane_input = PaneInput(monitor.context, monitor.checkpoint(pane).run, pane.name)
    with pane_input.exclusively() as is_alone:
        if not is_alone:
            raise pane_input.refusal("is being typed into by another command, so nothing was typed")
        pane = _after_next_pass(monitor, pane)
        dialog = _dialog_of(pane, wanted)
        if not dialog.choices:
            raise pane_input.refusal("shows a dialog whose choices cannot be read. Answer it in the pane")
        index = choose(choice, dialog.choices)

        parsed = pane_input.parse_now()
        history = monitor.checkpoint(pane).history
        # The watcher may have stored the next dialog since the view was read.
        if parsed.menu is None or not _shows(parsed, dialog, history) or _has_gone_from_view(monitor, pane, dialog):
            raise pane_input.refusal("no longer shows that dialog, so nothing was typed")
        keys = DialogKeys(pane_input, parsed.asks or history.dialog_question, parsed.menu)
        keys.choose(index, has_been_replaced=lambda: _has_gone_from_view(monitor, pane, dialog))
    return AnswerResult(pane.name, dialog, dialog.choices[index])


def _dialog_of(pane: Pane, wanted: str | None) -> Dialog:
    if pane.dialog is None:
        raise FleetviewError(f"{pane.name} shows no dialog, so nothing was typed")
    if wanted is not None and pane.dialog.id != wanted:
        raise FleetviewError(
            f"{pane.name} no longer shows the dialog {one_line(wanted, 40)}, so nothing was typed."
            f" It now asks: {one_line(pane.dialog.question)}"
        )
    return pane.dialog


def _after_next_pass(monitor: Monitor, pane: Pane) -> Pane:
    """Only the watcher can tell two dialogs with the same words apart, and its last pass may be a second old."""
    clock = monitor.context.clock
    asked_at = clock.now()
    deadline = clock.deadline(_WAIT_FOR_A_PASS)
    view = monitor.refresh()
    while not monitor.leadership.is_watching and view.at < asked_at:
        if not monitor.advance(deadline):
            raise FleetviewError(f"the watcher has not looked at {pane.name} again, so nothing was typed")
        view = monitor.poll()
    for current in view.panes:
        if current.id == pane.id:
            return current
    raise FleetviewError(f"{pane.name} has just left the fleet")


def _shows(parsed: ParsedScreen, dialog: Dialog, history: ScreenHistory) -> bool:
    if parsed.activity is not Activity.DIALOG or parsed.menu is None:
        return False
    if not has_same_choices(dialog.choices, parsed.menu.labels):
        return False
    is_resized = history.size != history.dialog_size
    return parsed.hides_question or has_same_words(history.dialog_question, parsed.asks, is_resized)


def _has_gone_from_view(monitor: Monitor, pane: Pane, dialog: Dialog) -> bool:
    return not any(
        shown.id == pane.id and shown.dialog and shown.dialog.id == dialog.id for shown in monitor.poll().panes
    )
