"""What one witness makes of a verdict, in a few words."""

from fleetview.core.model.screen import Span
from fleetview.core.model.view import Evidence, Pane
from fleetview.ui.lines.styles import ACCENT, GOOD, MUTED, WARNING


def stance(evidence: Evidence) -> Span:
    if evidence.decided:
        return Span("▶ decided", ACCENT)
    if evidence.agrees is None:
        return Span("· neutral", MUTED)
    return Span("✓ agrees", GOOD) if evidence.agrees else Span("≠ disagrees", WARNING)


def citation(evidence: Evidence) -> str:
    """The rule and the row that the evidence rests on, or nothing."""
    parts = []
    if evidence.rule:
        parts.append(f"rule {evidence.rule}")
    if evidence.row is not None:
        parts.append(f"row {evidence.row + 1}")
    return ", ".join(parts)


def cited_row(pane: Pane) -> int | None:
    """The screen's row that decided the verdict, or else one that agrees with it."""
    with_rows = [evidence for evidence in pane.evidence if evidence.row is not None]
    deciding = [evidence for evidence in with_rows if evidence.decided]
    agreeing = [evidence for evidence in with_rows if evidence.agrees]
    cited = deciding or agreeing
    return cited[0].row if cited else None
