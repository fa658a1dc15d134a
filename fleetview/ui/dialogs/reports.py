"""The dialogs that only tell: a pane's turns, and a credential's standing."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeVar

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Credential
from fleetview.core.text.format import duration
from fleetview.engine.fleet import Fleet
from fleetview.ui.dialogs.dialog import Button, Dialog
from fleetview.ui.draw import table
from fleetview.ui.draw.badges import BADGE_WIDTH, OF_OUTCOME, chip_of, credential_chip, gauge
from fleetview.ui.draw.inks import BAD, HEADING, MUTED, PLAIN, TITLE, WARNING, WORKING
from fleetview.ui.draw.lines import fit, gap, say, wrap
from fleetview.ui.draw.markdown import gist, reason_of
from fleetview.ui.draw.phrases import clock, release_time
from fleetview.ui.errands import Errand
from fleetview.ui.session import Session

T = TypeVar("T")
MOST_TURNS = 300


def fetch(session: Session, title: str, job: Callable[[Fleet], T], draw: Callable[[T, int], list[Line]]) -> None:
    dialog = session.dialog = Dialog(title, partial(wrap, "Looking…", ink=MUTED), width=124)

    def done(result: T) -> None:
        dialog.body = lru_cache(maxsize=1)(partial(draw, result))

    def failed(why: str) -> None:
        dialog.body = partial(wrap, why, ink=BAD)

    session.submit(Errand(job, done, failed))


def section(title: str, lines: Sequence[Line]) -> list[Line]:
    return [(), (Span(title, HEADING),), *lines] if lines else []


def brief(text: str) -> str:
    return text if len(text) <= 600 else text[:600] + "…"


def turns(session: Session) -> None:
    if pane := session.pane:
        fetch(session, f"Turns of {pane.name}", lambda fleet: fleet.turns(pane.id), partial(_turns, session.now))


def _turns(now: float, turns: Sequence[Turn], width: int) -> list[Line]:
    if not turns:
        return wrap("No turn has been recorded for this pane.", width, MUTED)
    sizes = (("STARTED", 12, 0), ("OUTCOME", 11, 0), ("TOOK", 6, 0, True), ("STEPS", 5, 1, True))
    columns = table.choose([*(table.Column(*size) for size in sizes), table.Column("PROMPT", 40)], width)
    lines = [table.header(columns)]
    for turn in reversed(turns[-MOST_TURNS:]):
        cells = {
            "STARTED": Span(clock(turn.started_at, now, seconds=True), MUTED),
            "OUTCOME": Span("● OPEN", WORKING) if turn.is_open else OF_OUTCOME[turn.outcome].plain(),
            "TOOK": Span(duration(max(0.0, (turn.settled_at or now) - turn.started_at)), PLAIN),
            "STEPS": Span(str(turn.steps), MUTED),
            "PROMPT": say(turn.prompt),
        }
        lines.append(table.row(columns, {title: (span,) for title, span in cells.items()}))
        if result := (f"forced by {turn.forced_by.by}" if turn.forced_by else turn.error or gist(turn.answer or "")):
            lines.append((gap(width - columns[-1].width), Span("↳ ", MUTED), say(result, MUTED)))
    more = len(turns) - MOST_TURNS
    return lines + (wrap(f"`fleetview turns` lists the {more} before these.", width, MUTED) if more > 0 else [])


def standing(credential: Credential, now: float, width: int) -> list[Line]:
    """Who benched a credential, why, and until when."""
    lines: list[Line] = []
    for each in credential.quarantines:
        scope, guess = f" for {each.model}" if each.model else "", ", a guess" if each.until_is_guess else ""
        lines += wrap(f"by {each.by} at {clock(each.since, now)}{scope}, until {release_time(each, now)}{guess}", width)
        lines += wrap(brief(each.reason), width, MUTED) if each.reason else []
    return lines + (wrap(f"suspect: {brief(credential.suspect)}", width, WARNING) if credential.suspect else [])


def credential_report(session: Session, credential: Credential, buttons: Sequence[Button]) -> None:
    panes = [session.panes[pane] for pane in credential.panes if pane in session.panes]
    now = session.now
    usage: list[Line] = [(Span(f"{credential.tokens:,} tokens", PLAIN),)]
    for meter in credential.meters:
        resets = f"  resets {clock(meter.resets_at, now)}" if meter.resets_at else ""
        usage.append((*fit((say(meter.window),), 5), *gauge(meter, 30), Span(resets, MUTED)))
    agents = [(*fit((say(p.name),), 18), chip_of(p, BADGE_WIDTH), gap(), say(reason_of(p), MUTED)) for p in panes]

    def body(width: int) -> list[Line]:
        heading = (say(credential.name, TITLE), gap(2), credential_chip(credential), gap(2))
        first = [(*heading, say(credential.agent or "", MUTED)), *standing(credential, now, width)]
        return [*first, *section("USAGE", usage), *section("AGENTS", agents)]

    session.dialog = Dialog("Credential", body, buttons, width=96)
