"""What one witness makes of a verdict, in a few words."""

from fleetview.core.model.screen import Span
from fleetview.core.model.view import Evidence
from fleetview.ui.draw.inks import ACCENT, GOOD, MUTED, WARNING


def stance(evidence: Evidence) -> Span:
    if evidence.decided:
        return Span("▶ decided", ACCENT)
    words = {True: ("✓ agrees", GOOD), False: ("≠ disagrees", WARNING), None: ("· neutral", MUTED)}
    return Span(*words[evidence.agrees])


def citation(evidence: Evidence) -> str:
    row = None if evidence.row is None else f"row {evidence.row + 1}"
    return ", ".join(filter(None, (evidence.rule and f"rule {evidence.rule}", row)))
