"""The actions that need no confirming, because they harm nothing."""

from collections.abc import Sequence
from functools import partial

from fleetview.core.model.view import Pane
from fleetview.core.text.format import printable
from fleetview.engine.fleet import Fleet
from fleetview.ui.desk import Desk
from fleetview.ui.dialogs.dialog import Button, Dialog
from fleetview.ui.draw.lines import wrap
from fleetview.ui.draw.phrases import count, names


def acknowledge(desk: Desk) -> None:
    session = desk.session
    if not (panes := [pane for pane in session.targets if pane.needs_operator or pane.unread]):
        session.refuse("There is nothing to acknowledge")
        return

    noted: list[Pane] = []

    def job(pane: Pane, fleet: Fleet) -> Pane:
        (fleet.acknowledge if pane.needs_operator else fleet.mark_read)(pane.id)
        return pane

    def done(pane: Pane) -> None:
        noted.append(pane)
        session.tell(f"Acknowledged {names(noted)}")

    for pane in panes:
        session.order(f"acknowledge {pane.name}", partial(job, pane), done)


def go_to_pane(desk: Desk) -> None:
    def arrived(command: Sequence[str] | None) -> None:
        if command:
            desk.terminal.hand_over(command)

    if pane := desk.session.pane:
        desk.session.order(f"go to {pane.name}", lambda fleet: fleet.go_to(pane.id), arrived)


def copy_answer(desk: Desk) -> None:
    pane = desk.session.pane
    turn = pane.turn if pane else None
    texts = {"answer": turn.answer, "late answer": turn.late_answer, "partial": turn.partial} if turn else {}
    kind, text = next(((kind, text) for kind, text in texts.items() if text), ("", ""))
    if not (pane and text):
        desk.session.refuse("The latest turn has no answer to copy")
        return
    # It will be pasted somewhere, so it is made as harmless as it is on screen.
    desk.terminal.copy_to_clipboard(printable(text))
    desk.session.tell(f"Sent {pane.name}'s {kind} to the terminal's clipboard ({count(len(text), 'character')})")


def leave(desk: Desk) -> None:
    if not desk.session.under_way:
        desk.terminal.leave()
        return
    warning = f"Quitting abandons {count(desk.session.under_way, 'order')} that no agent has taken yet."
    desk.session.dialog = Dialog(
        "Quit?", lambda width: wrap(warning, width), [Button("Quit", "y", desk.terminal.leave)]
    )
