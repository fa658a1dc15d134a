"""Why a verdict was reached: each witness, the rules that nearly matched, and the turn."""

from collections.abc import Mapping, Sequence

from fleetview.core.model.ids import HERE
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Explanation, Pane
from fleetview.core.text.format import count
from fleetview.ui.dialogs.report import ReportDialog, section
from fleetview.ui.format.badges import CHIP_WIDTH, outcome_badge, pane_chip
from fleetview.ui.format.evidence import citation, stance
from fleetview.ui.format.phrases import excerpt, join_present, short_path
from fleetview.ui.format.reasons import reason_text
from fleetview.ui.format.turns import screen_lines
from fleetview.ui.lines.styles import BORDER, MUTED, STRONG, WARNING
from fleetview.ui.lines.text import fit, gap, indent, safe_span, width_of, wrap
from fleetview.ui.roster import bare_credential

LABEL_WIDTH = 12
STANCE_WIDTH = 13


class ExplanationDialog(ReportDialog):
    """What `fleetview explain` prints, for a pane or a turn."""

    def __init__(self, subject: str, now: float) -> None:
        super().__init__(f"Why: {subject}")
        self._now = now

    def show_explanation(self, explanation: Explanation) -> None:
        self.show(lambda width: [*_report(explanation, width), *screen_lines(explanation, self._now)])


def _report(explanation: Explanation, width: int) -> list[Line]:
    pane = explanation.pane
    badge = fit((pane_chip(pane),), CHIP_WIDTH + 1)
    diagnostics = [line for diagnostic in pane.diagnostics for line in wrap(diagnostic, width, WARNING)]
    return [
        *_hanging(badge, wrap(reason_text(pane), width - width_of(badge), STRONG)),
        *section("WITNESSES", _witnesses(explanation, width)),
        *section("RULES THAT NEARLY MATCHED", _near_misses(explanation, width)),
        *section("TROUBLE WATCHING IT", diagnostics),
        *section("TURN" if explanation.is_past else "LATEST TURN", _turn(pane.turn, width) if pane.turn else []),
        *section("WHERE", _location(pane, width)),
    ]


def _witnesses(explanation: Explanation, width: int) -> list[Line]:
    lines = []
    for evidence in explanation.pane.evidence:
        label = (*_label(evidence.witness), *fit((stance(evidence),), STANCE_WIDTH))
        cited = citation(evidence)
        says = f"{evidence.says} ({cited})" if cited else evidence.says
        lines += _hanging(label, wrap(says, width - width_of(label)))
        lines += _quoted_row(explanation.rows, evidence.row)
    return lines


def _near_misses(explanation: Explanation, width: int) -> list[Line]:
    lines = []
    for miss in explanation.near_misses:
        lines += wrap(f"{miss.rule}: {miss.why}", width)
        lines += _quoted_row(explanation.rows, miss.row)
    return lines


def _quoted_row(rows: Sequence[str], row: int | None) -> list[Line]:
    if row is None or not 0 <= row < len(rows):
        return []
    number = Span(str(row + 1).rjust(LABEL_WIDTH + 3), MUTED)
    return [(number, Span(" │ ", BORDER), safe_span(rows[row], MUTED))]


def _turn(turn: Turn, width: int) -> list[Line]:
    outcome = f"{turn.outcome}, by the {turn.source}"
    if turn.forced_by:
        outcome += f", forced by {turn.forced_by.by}: {turn.forced_by.reason or 'no reason given'}"
    facts = {
        "outcome": f"{outcome}  (turn {turn.ref.name}, {count(turn.steps, 'step')})",
        "continues": turn.continues,
        "prompt": turn.prompt,
        "error": turn.error,
        "partial": turn.partial,
        "late answer": turn.late_answer,
        "diagnostics": ", ".join(turn.diagnostics),
    }
    lines = _labelled({label: excerpt(text) for label, text in facts.items() if text}, width)
    for subagent in turn.subagents:
        badge = outcome_badge(subagent.outcome).span()
        lines.append((*_label("subagent"), badge, gap(2), safe_span(subagent.description or subagent.id)))
        if subagent.error:
            lines += indent(wrap(excerpt(subagent.error), width - LABEL_WIDTH, MUTED), gap(LABEL_WIDTH))
    return lines


def _location(pane: Pane, width: int) -> list[Line]:
    branch = f"  on {pane.branch}" if pane.branch else ""
    size = f"{pane.width}x{pane.height}" if pane.width else ""
    facts = {
        "pane": f"{pane.ref.name}  {pane.target}  {size}",
        "agent": join_present("  ", (pane.agent, pane.model, bare_credential(pane))),
        "folder": short_path(pane.cwd, pane.host) + branch,
        "transcript": short_path(pane.transcript or "none is bound, so the screen alone is read", pane.host),
    }
    host = {} if pane.source_id == HERE else {"host": str(pane.source_id)}
    return _labelled(host | facts, width)


def _labelled(facts: Mapping[str, str], width: int) -> list[Line]:
    lines = []
    for label, text in facts.items():
        lines += _hanging(_label(label), wrap(text, width - LABEL_WIDTH))
    return lines


def _label(text: str) -> Line:
    return fit((Span(text, MUTED),), LABEL_WIDTH)


def _hanging(label: Line, lines: Sequence[Line]) -> list[Line]:
    """The label before the first line, and as much space before each of the others."""
    first, *others = lines
    return [(*label, *first), *indent(others, gap(width_of(label)))]
