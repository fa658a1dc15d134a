"""The dialogs that change something. Each names what it affects, and acts on that and nothing else."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Credential, Pane
from fleetview.core.text.format import parse_duration
from fleetview.ui.dialogs.dialog import Body, Button, Dialog
from fleetview.ui.dialogs.field import Field
from fleetview.ui.dialogs.reports import credential_report, standing
from fleetview.ui.draw.badges import BADGE_WIDTH, chip_of, credential_chip
from fleetview.ui.draw.inks import MUTED, STRONG
from fleetview.ui.draw.lines import fit, gap, indent, say, width_of, wrap
from fleetview.ui.draw.markdown import reason_of
from fleetview.ui.draw.phrases import count, names
from fleetview.ui.session import Session

T = TypeVar("T")


def about_panes(panes: Sequence[Pane], consequence: str, detail: Callable[[Pane], str] = reason_of) -> Body:
    labels = [(say(pane.name, STRONG), Span(f" {pane.id}", MUTED)) for pane in panes]
    widest = min(28, max(map(width_of, labels)))
    rows = [
        (*fit(label, widest), gap(2), chip_of(pane, BADGE_WIDTH), gap(), say(detail(pane), MUTED))
        for label, pane in zip(labels, panes, strict=True)
    ]
    return lambda width: [*wrap(consequence, width), (), *rows] if consequence else rows


def still_there(session: Session, pane: Pane) -> bool:
    """A restarted tmux gives old ids to new panes."""
    present = session.panes.get(pane.id)
    if present and (present.name == pane.name or present.target == pane.target):
        return True
    session.fail(f"{pane.name} has gone, so nothing was done to it")
    return False


def _about_credentials(session: Session, credentials: Sequence[Credential], consequence: str) -> Body:
    def body(width: int) -> list[Line]:
        lines = wrap(consequence, width)
        for each in credentials:
            users = Span(f"  {count(len(each.panes), 'agent')}", MUTED)
            lines += [(), (say(each.name, STRONG), gap(2), credential_chip(each), users)]
            lines += indent(standing(each, session.now, width - 2), gap(2))
        return lines

    return body


def _named(credentials: Sequence[Credential]) -> str:
    return credentials[0].name if len(credentials) == 1 else count(len(credentials), "credential")


def quarantine(session: Session) -> None:
    if not (credentials := session.target_credentials):
        session.refuse("No credential is known for this agent")
        return
    length, reason = Field("For", hint="until released; or 30m, 2h, 1d"), Field("Reason", hint="optional")

    def bench(name: str, seconds: float | None) -> None:
        why, done = reason.text.strip(), f"Quarantined {name}"
        session.order(f"quarantine {name}", lambda f: f.quarantine(name, seconds, why), lambda _: session.tell(done))

    def confirm() -> None:
        seconds = parse_duration(length.text.strip()) if length.text.strip() else None
        for credential in credentials:
            bench(credential.name, seconds)

    body = _about_credentials(session, credentials, "No new work will be placed there. Running turns go on.")
    buttons = [Button("Quarantine", "y", confirm)]
    session.dialog = Dialog(f"Quarantine {_named(credentials)}?", body, buttons, [length, reason])


def review(session: Session, credential: Credential) -> None:
    """Whoever reads why a credential is benched may want to release it next."""
    can_release = credential.quarantine and not session.read_only
    buttons = [Button("Release…", "u", lambda: release(session, [credential]))] if can_release else []
    credential_report(session, credential, buttons)


def release(session: Session, named: Sequence[Credential] = ()) -> None:
    if not (credentials := [each for each in named or session.target_credentials if each.quarantine]):
        session.refuse("Nothing that is selected is quarantined")
        return
    reason = Field("Reason", hint="optional")

    def lift(name: str) -> None:
        why = reason.text.strip()
        session.order(f"release {name}", lambda f: f.release(name, why), lambda _: session.tell(f"Released {name}"))

    body = _about_credentials(session, credentials, "Work may go there again. Only a new limit will bench it.")
    buttons = [Button("Release", "y", lambda: _each(lift, [credential.name for credential in credentials]))]
    session.dialog = Dialog(f"Release {_named(credentials)}?", body, buttons, [reason])


def settle(session: Session) -> None:
    if not (panes := [pane for pane in session.targets if pane.open_turn]):
        session.refuse("There is no open turn to settle")
        return
    reason = Field("Reason", hint="optional")

    def close(outcome: Outcome, pane: Pane) -> None:
        turn, why, done = pane.open_turn or "", reason.text.strip(), f"Settled {pane.name}'s turn as {outcome}"
        session.order(f"settle {pane.name}", lambda f: f.settle(turn, outcome, why), lambda _: session.tell(done))

    buttons = [
        Button("Completed", "c", lambda: _each(partial(close, Outcome.COMPLETED), panes)),
        Button("Failed", "f", lambda: _each(partial(close, Outcome.FAILED), panes)),
    ]
    body = about_panes(panes, "The outcome is recorded in your name, for good. The pane is not touched.", _open_turn)
    session.dialog = Dialog(f"Force-settle the open turn of {names(panes)}?", body, buttons, [reason], width=86)


def _open_turn(pane: Pane) -> str:
    prompt = f": {pane.turn.prompt[:200]}" if pane.turn and pane.turn.id == pane.open_turn else ""
    return f"turn {pane.open_turn}{prompt}"


def can_interrupt(pane: Pane) -> bool:
    return bool(pane.open_turn or pane.resumes_at or pane.state in (State.WORKING, State.STALLED, State.NEEDS_INPUT))


def interrupt(session: Session) -> None:
    if not (panes := list(filter(can_interrupt, session.targets))):
        session.refuse("There is nothing to interrupt")
        return

    def stop(pane: Pane) -> None:
        if still_there(session, pane):
            done = f"Interrupted {pane.name}"
            session.order(f"interrupt {pane.name}", lambda f: f.interrupt(pane.id), lambda _: session.tell(done))

    body = about_panes(panes, "The agent's own key stops its turn, or cancels a pending continuation.")
    session.dialog = Dialog(f"Interrupt {names(panes)}?", body, [Button("Interrupt", "y", lambda: _each(stop, panes))])


def _each(act: Callable[[T], None], things: Sequence[T]) -> None:
    for thing in things:
        act(thing)
