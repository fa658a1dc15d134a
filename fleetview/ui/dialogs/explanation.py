"""Why a verdict was reached: each witness, the rules that nearly matched, and the turn."""

from collections.abc import Sequence

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Subagent
from fleetview.core.model.view import Evidence, Explanation
from fleetview.ui.dialogs.reports import brief, fetch, section
from fleetview.ui.draw.badges import BADGE_WIDTH, OF_OUTCOME, chip_of
from fleetview.ui.draw.evidence import citation, stance
from fleetview.ui.draw.inks import BORDER, MUTED, PLAIN, STRONG, WARNING
from fleetview.ui.draw.lines import fit, gap, indent, say, wrap
from fleetview.ui.draw.markdown import reason_of
from fleetview.ui.draw.phrases import count, folder
from fleetview.ui.session import Session

MARGIN = 12


def explain(session: Session) -> None:
    if pane := session.pane:
        fetch(session, f"Why: {pane.name}", lambda fleet: fleet.explain(pane.id), _explanation)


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
    reason, *rest = wrap(reason_of(pane), width - BADGE_WIDTH - 1, STRONG)
    return [
        (*fit((chip_of(pane),), BADGE_WIDTH + 1), *reason),
        *indent(rest, gap(BADGE_WIDTH + 1)),
        *section("WITNESSES", witnesses),
        *section("RULES THAT NEARLY MATCHED", misses),
        *section("TROUBLE WATCHING IT", [line for each in pane.diagnostics for line in wrap(each, width, WARNING)]),
        *section("LATEST TURN", _turn_facts(turn, width) if turn else []),
        *section("WHERE", [line for label, text in facts.items() for line in _labelled(label, text, width)]),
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
    forced = f", forced by {turn.forced_by.by}: {turn.forced_by.reason or 'no reason given'}" if turn.forced_by else ""
    facts = {
        "outcome": f"{turn.outcome}, by the {turn.source}{forced}  (turn {turn.id}, {count(turn.steps, 'step')})",
        "prompt": turn.prompt,
        "error": turn.error,
        "partial": turn.partial,
        "late answer": turn.late_answer,
        "diagnostics": ", ".join(turn.diagnostics),
    }
    lines = [line for label, text in facts.items() if text for line in _labelled(label, brief(text), width)]
    return lines + [line for child in turn.subagents for line in _subagent(child, width)]


def _subagent(child: Subagent, width: int) -> list[Line]:
    heading = (Span("subagent".ljust(MARGIN), MUTED), OF_OUTCOME[child.outcome].plain(), gap(2))
    error = indent(wrap(brief(child.error), width - MARGIN, MUTED), gap(MARGIN)) if child.error else []
    return [(*heading, say(child.description or child.id)), *error]


def _labelled(label: str, text: str, width: int, ink: CellStyle = PLAIN) -> list[Line]:
    first, *rest = wrap(text, width - MARGIN, ink)
    return [(*fit((say(label, MUTED),), MARGIN), *first), *indent(rest, gap(MARGIN))]
