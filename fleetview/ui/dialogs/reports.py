"""The dialogs that only tell: why a verdict was reached, a pane's turns, and a credential's standing."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeVar

from fleetview.core.screen.picture import Ink, Line, Span
from fleetview.core.turn import Turn
from fleetview.core.view import Credential, Evidence, Explanation
from fleetview.core.vocabulary import Subagent
from fleetview.core.wording import duration
from fleetview.engine.fleet import Fleet
from fleetview.ui.dialogs.dialog import Dialog
from fleetview.ui.draw import table
from fleetview.ui.draw.badges import BADGE_WIDTH, OF_OUTCOME, chip_of, credential_chip, gauge
from fleetview.ui.draw.inks import ACCENT, BAD, BORDER, GOOD, HEADING, MUTED, PLAIN, STRONG, TITLE, WARNING, WORKING
from fleetview.ui.draw.lines import fit, gap, indent, say, wrap
from fleetview.ui.draw.phrases import clock, count, folder, release_time
from fleetview.ui.errands import Errand
from fleetview.ui.session import Session

T = TypeVar("T")
MARGIN = 12
MOST_TURNS = 300


def _fetch(session: Session, title: str, job: Callable[[Fleet], T], draw: Callable[[T, int], list[Line]]) -> None:
    dialog = session.dialog = Dialog(title, partial(wrap, "Looking…", ink=MUTED), width=124)

    def done(result: T) -> None:
        dialog.body = lru_cache(maxsize=1)(partial(draw, result))

    def failed(why: str) -> None:
        dialog.body = partial(wrap, why, ink=BAD)

    session.submit(Errand(job, done, failed))


def _labelled(label: str, text: str, width: int, ink: Ink = PLAIN) -> list[Line]:
    first, *rest = wrap(text, width - MARGIN, ink)
    return [(*fit((say(label, MUTED),), MARGIN), *first), *indent(rest, gap(MARGIN))]


def _section(title: str, lines: Sequence[Line]) -> list[Line]:
    return [(), (Span(title, HEADING),), *lines] if lines else []


def stance(evidence: Evidence) -> Span:
    if evidence.decided:
        return Span("▶ decided", ACCENT)
    words = {True: ("✓ agrees", GOOD), False: ("≠ disagrees", WARNING), None: ("· neutral", MUTED)}
    return Span(*words[evidence.agrees])


def citation(evidence: Evidence) -> str:
    row = None if evidence.row is None else f"row {evidence.row + 1}"
    return ", ".join(filter(None, (evidence.rule and f"rule {evidence.rule}", row)))


def explain(session: Session) -> None:
    if pane := session.pane:
        _fetch(session, f"Why: {pane.name}", lambda fleet: fleet.explain(pane.id), _explanation)


def _explanation(explanation: Explanation, width: int) -> list[Line]:
    pane, turn = explanation.pane, explanation.pane.turn
    witnesses = [line for evidence in pane.evidence for line in _testimony(evidence, explanation.rows, width)]
    misses: list[Line] = []
    for miss in explanation.near_misses:
        misses += [*wrap(f"{miss.rule}: {miss.why}", width), *_quoted(explanation.rows, miss.row)]
    facts = {
        "pane": f"{pane.id}  {pane.target}  {pane.width}x{pane.height}",
        "agent": "  ".join(filter(None, (pane.agent, pane.model, pane.credential))),
        "folder": folder(pane.cwd) + (f"  on {pane.branch}" if pane.branch else ""),
        "transcript": folder(pane.transcript or "none is bound, so the screen alone is read"),
    }
    reason, *rest = wrap(pane.reason, width - BADGE_WIDTH - 1, STRONG)
    return [
        (*fit((chip_of(pane),), BADGE_WIDTH + 1), *reason),
        *indent(rest, gap(BADGE_WIDTH + 1)),
        *_section("WITNESSES", witnesses),
        *_section("RULES THAT NEARLY MATCHED", misses),
        *_section("TROUBLE WATCHING IT", [line for each in pane.diagnostics for line in wrap(each, width, WARNING)]),
        *_section("LATEST TURN", _turn_facts(turn, width) if turn else []),
        *_section("WHERE", [line for label, text in facts.items() for line in _labelled(label, text, width)]),
    ]


def _testimony(evidence: Evidence, rows: Sequence[str], width: int) -> list[Line]:
    cited = f" ({citation(evidence)})" if citation(evidence) else ""
    first, *rest = wrap(evidence.says + cited, width - MARGIN - 13)
    heading = (*fit((Span(evidence.witness, MUTED),), MARGIN), *fit((stance(evidence),), 13), *first)
    return [heading, *indent(rest, gap(MARGIN + 13)), *_quoted(rows, evidence.row)]


def _quoted(rows: Sequence[str], row: int | None) -> list[Line]:
    if row is None or not 0 <= row < len(rows):
        return []
    return [(Span(f"{row + 1:>{MARGIN + 3}}", MUTED), Span(" │ ", BORDER), say(rows[row], MUTED))]


def _turn_facts(turn: Turn, width: int) -> list[Line]:
    forced = f", forced by {turn.order.by}: {turn.order.reason or 'no reason given'}" if turn.order else ""
    facts = {
        "outcome": f"{turn.outcome}, by the {turn.source}{forced}  (turn {turn.id}, {count(turn.steps, 'step')})",
        "prompt": turn.prompt,
        "error": turn.error,
        "partial": turn.partial,
        "late answer": turn.late_answer,
        "diagnostics": ", ".join(turn.diagnostics),
    }
    lines = [line for label, text in facts.items() if text for line in _labelled(label, _brief(text), width)]
    return lines + [line for child in turn.subagents for line in _subagent(child, width)]


def _brief(text: str) -> str:
    return text if len(text) <= 600 else text[:600] + "…"


def _subagent(child: Subagent, width: int) -> list[Line]:
    heading = (Span("subagent".ljust(MARGIN), MUTED), OF_OUTCOME[child.outcome].plain(), gap(2))
    error = indent(wrap(_brief(child.error), width - MARGIN, MUTED), gap(MARGIN)) if child.error else []
    return [(*heading, say(child.description or child.id)), *error]


def turns(session: Session) -> None:
    if pane := session.pane:
        _fetch(session, f"Turns of {pane.name}", lambda fleet: fleet.turns(pane.id), partial(_turns, session.now))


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
        if result := (f"forced by {turn.order.by}" if turn.order else turn.error or turn.answer):
            lines.append((gap(width - columns[-1].width), Span("↳ ", MUTED), say(result, MUTED)))
    more = len(turns) - MOST_TURNS
    return lines + (wrap(f"`fleetview turns` lists the {more} before these.", width, MUTED) if more > 0 else [])


def standing(credential: Credential, now: float, width: int) -> list[Line]:
    """Who benched a credential, why, and until when."""
    lines: list[Line] = []
    for each in credential.quarantines:
        scope, guess = f" for {each.model}" if each.model else "", ", a guess" if each.until_is_guess else ""
        lines += wrap(f"by {each.by} at {clock(each.since, now)}{scope}, until {release_time(each, now)}{guess}", width)
        lines += wrap(_brief(each.reason), width, MUTED) if each.reason else []
    return lines + (wrap(f"suspect: {_brief(credential.suspect)}", width, WARNING) if credential.suspect else [])


def credential_report(session: Session, credential: Credential) -> None:
    panes = [session.panes[pane] for pane in credential.panes if pane in session.panes]
    now = session.now
    usage: list[Line] = [(Span(f"{credential.tokens:,} tokens", PLAIN),)]
    for meter in credential.meters:
        resets = f"  resets {clock(meter.resets_at, now)}" if meter.resets_at else ""
        usage.append((*fit((say(meter.window),), 5), *gauge(meter, 30), Span(resets, MUTED)))
    agents = [(*fit((say(p.name),), 18), chip_of(p, BADGE_WIDTH), gap(), say(p.reason, MUTED)) for p in panes]

    def body(width: int) -> list[Line]:
        heading = (say(credential.name, TITLE), gap(2), credential_chip(credential), gap(2))
        first = [(*heading, say(credential.agent or "", MUTED)), *standing(credential, now, width)]
        return [*first, *_section("USAGE", usage), *_section("AGENTS", agents)]

    session.dialog = Dialog("Credential", body, width=96)
