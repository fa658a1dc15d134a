"""The dialogs that give an agent work: a prompt, or a stopped conversation carried to another credential."""

from collections.abc import Callable, Sequence
from typing import Any

from fleetview.core.model.enums import State
from fleetview.core.model.errors import UsageError
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import CarryResult, Fleet
from fleetview.ui.dialogs.dialog import Button, Dialog
from fleetview.ui.dialogs.field import Field
from fleetview.ui.dialogs.orders import about_panes, still_there
from fleetview.ui.draw.inks import WORKING
from fleetview.ui.draw.phrases import names
from fleetview.ui.errands import Errand
from fleetview.ui.keys import Key
from fleetview.ui.session import Session


class PromptBox(Dialog):
    """It opens on its text. What is not delivered, whether cancelled or refused, is there again the next time."""

    def __init__(self, session: Session, panes: Sequence[Pane]) -> None:
        self._session, self._panes = session, panes
        self._text = Field(text=session.draft, hint="enter sends, ctrl+j starts a new line", rows=6)
        buttons = [Button("Send", "enter", self._send_to_all)]
        super().__init__(f"Prompt {names(panes)}", about_panes(panes, ""), buttons, [self._text], width=96)
        self.focus = self._text

    def press(self, key: Key, action: str | None) -> None:
        super().press(key, action)
        if self.is_open:
            self._session.draft = self._text.text

    def paste(self, text: str) -> None:
        super().paste(text)
        self._session.draft = self._text.text

    def _send_to_all(self) -> None:
        if not self._text.text.strip():
            raise UsageError("The prompt is empty.")
        self._session.tell(f"Sending to {names(self._panes)}", WORKING)
        present = [pane for pane in self._panes if still_there(self._session, pane)]
        self._session.draft = "" if present else self._text.text
        for pane in present:
            self._send(pane, self._text.text)

    def _send(self, pane: Pane, text: str) -> None:
        session = self._session

        def failed(why: str) -> None:
            session.draft = session.draft or text
            session.fail(f"Could not prompt {pane.name}: {why}")

        _start(session, lambda fleet: fleet.send(pane.id, text), lambda _: f"{pane.name} took the prompt", failed)


def prompt(session: Session) -> None:
    if session.targets:
        session.dialog = PromptBox(session, session.targets)


def is_stranded(pane: Pane) -> bool:
    stopped = pane.state in (State.EXHAUSTED, State.ERROR, State.DEAD)
    return stopped or bool(pane.incident) or (pane.state is State.IDLE and pane.needs_operator)


def carry_over(session: Session) -> None:
    if not (panes := list(filter(is_stranded, session.targets))):
        session.refuse("Only a conversation that a limit, an error or an exit has stopped can be carried over")
        return
    incidents = {pane.incident for pane in panes if pane.incident}
    others = [pane for pane in session.view.panes if pane.incident in incidents and pane not in panes]

    def carry(pane: Pane) -> None:
        _start(
            session,
            lambda fleet: fleet.carry_over(pane.id),
            lambda carried: _whereabouts(pane, carried),
            lambda why: session.fail(f"Could not carry {pane.name} over: {why}"),
        )

    def carry_all(chosen: Sequence[Pane]) -> None:
        session.tell(f"Carrying {names(chosen)} over", WORKING)
        for pane in chosen:
            if still_there(session, pane):
                carry(pane)

    some = ("Only this one" if len(panes) == 1 else f"Only these {len(panes)}") if others else "Carry over"
    buttons = [Button(some, "y", lambda: carry_all(panes))]
    buttons += [Button(f"All {len(panes + others)}", "a", lambda: carry_all(panes + others))] if others else []
    consequence = "Each conversation resumes in a new window, under a healthy credential. The old pane's pending "
    body = about_panes(panes + others, consequence + "continuation is cancelled first.")
    whole = ", or its whole incident" if others else ""
    session.dialog = Dialog(f"Carry over {names(panes)}{whole}?", body, buttons, width=86)


def _whereabouts(pane: Pane, carried: CarryResult) -> str:
    if carried.is_prompted:
        return f"{pane.name} goes on under {carried.credential}, in a new window"
    return f"{pane.name} is resumed under {carried.credential}, and waits for a prompt: it may lack options that it had"


def _start(
    session: Session, job: Callable[[Fleet], Any], success: Callable[[Any], str], failed: Callable[[str], None]
) -> None:
    def ended(report: Callable[[Any], None]) -> Callable[[Any], None]:
        def reply(result: Any) -> None:
            session.under_way -= 1
            report(result)

        return reply

    session.under_way += 1
    session.submit(Errand(job, ended(lambda result: session.tell(success(result))), ended(failed), slow=True))
