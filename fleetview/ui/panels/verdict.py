"""The selected pane's verdict, what each witness says of it, and what can be done. Notices borrow its last rows."""

from fleetview.core.model.enums import State
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Evidence, Pane
from fleetview.ui.draw.badges import chip_of
from fleetview.ui.draw.evidence import citation, stance
from fleetview.ui.draw.inks import BAD, GOOD, MUTED, PLAIN, STRONG, WARNING, bold
from fleetview.ui.draw.lines import fit, gap, join, say, shorten, spread, width_of, wrap
from fleetview.ui.draw.phrases import clock, folder, release_time
from fleetview.ui.panels.fleet import reason
from fleetview.ui.panels.status import staleness
from fleetview.ui.session import Session


def verdict_lines(session: Session, width: int, height: int) -> list[Line]:
    pane = session.pane
    lines = [_verdict(pane, width), _witnesses(pane, width - 1), _outlook(session, pane)] if pane else []
    urgent = _urgent(session, width - 4)[:height]
    kept = [*lines, *[()] * height][: height - len(urgent)]
    return [fit((gap(), *line), width) for line in (*kept, *urgent)]


def _verdict(pane: Pane, width: int) -> Line:
    verdict = (chip_of(pane), gap(), say(pane.name, STRONG), gap(2), *reason(pane))
    where = folder(pane.cwd) + (f"@{pane.branch}" if pane.branch else "")
    place = (say(" · ".join(filter(None, (where, pane.model, pane.target))), MUTED),)
    # An answer runs to any length, but what an agent in need says is never cut for the sake of its whereabouts.
    room = width if pane.needs_operator else max(width * 3 // 5, width - 5 - width_of(place))
    return spread(shorten(verdict, room) if width_of(place) + room <= width - 3 else verdict, place, width - 2)


def _witnesses(pane: Pane, width: int) -> Line:
    ordered = sorted(pane.evidence, key=lambda each: (not each.decided, each.agrees is not False))
    whole = (gap(), *join(map(_witness, ordered), gap(3)))
    return whole if width_of(whole) <= width else (gap(), *join(map(_terse_witness, ordered), gap(3)))


def _terse_witness(evidence: Evidence) -> Line:
    is_mere_assent = evidence.agrees and not evidence.decided
    return (Span(evidence.witness, PLAIN), Span(" ✓", GOOD)) if is_mere_assent else _witness(evidence)


def _witness(evidence: Evidence) -> Line:
    name = Span(evidence.witness, PLAIN)
    if evidence.agrees is None and not evidence.decided:
        return (name, gap(), say(evidence.says[:70], MUTED))
    detail = citation(evidence) or (evidence.says if evidence.decided or not evidence.agrees else "")
    return (name, gap(), stance(evidence), Span(": " if detail else "", MUTED), say(detail[:70], MUTED))


def _outlook(session: Session, pane: Pane) -> Line:
    now, key = session.now, session.keymap.label
    facts = [f"! {trouble}" for trouble in pane.diagnostics]
    for credential in session.view.credentials:
        if credential.name == pane.credential and (quarantine := credential.quarantine):
            scope = f" for {quarantine.model}" if quarantine.model else ""
            facts.append(f"{credential.name} is quarantined{scope} until {release_time(quarantine, now)}.")
    if pane.resumes_at:
        facts.append(f"It continues by itself at {clock(pane.resumes_at, now)}.")
    if not pane.transcript:
        facts.append("No transcript is bound: the screen alone is read.")
    stall = f"{key('settle')} settles the turn" if pane.open_turn else f"{key('acknowledge')} acknowledges it"
    advice = {
        State.NEEDS_INPUT: f"{key('type')} types your answer into the pane.",
        State.STALLED: f"{key('interrupt')} interrupts it, {stall}.",
        State.EXHAUSTED: f"{key('carry_over')} carries the work over to another credential.",
    }.get(pane.state, f"{key('acknowledge')} acknowledges it." if pane.needs_operator else "")
    hint = "" if session.read_only or session.typing else advice
    return (gap(), *join([(say(" ".join(facts)),), (Span(hint, MUTED),)], gap()))


def _urgent(session: Session, width: int) -> list[Line]:
    view = session.view
    if notice := session.notice:
        text, ink = notice.text, notice.ink
    elif (why := staleness(session)) and view.panes:
        text, ink = f"Stale: {why}. This is how things stood at {clock(view.at, view.at, seconds=True)}.", WARNING
    elif view.ledger_trouble:
        text, ink = f"Nothing is being recorded: {view.ledger_trouble}", BAD
    else:
        return []
    sign = {GOOD: "✓", BAD: "✗", WARNING: "▲"}.get(ink, "●")
    lines = wrap(text[:1000], width, bold(ink))
    return [(Span(f" {' ' if number else sign} ", ink), *line) for number, line in enumerate(lines)]
