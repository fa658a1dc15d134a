"""How a dialog lists the panes or the credentials that it will act on."""

from collections.abc import Callable, Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Credential, Pane
from fleetview.ui.format.badges import CHIP_WIDTH, pane_chip
from fleetview.ui.format.credentials import credential_chip, health_lines
from fleetview.ui.format.phrases import count
from fleetview.ui.format.reasons import reason_text
from fleetview.ui.lines.styles import MUTED, QUIET, STRONG
from fleetview.ui.lines.text import BLANK, fit, gap, indent, safe_span, width_of

_WIDEST_LABEL = 28
_FEW = 3


def pane_lines(panes: Sequence[Pane], detail: Callable[[Pane], str] = reason_text) -> list[Line]:
    labels = [(safe_span(pane.name, STRONG), Span(f" {pane.id}", MUTED)) for pane in panes]
    label_width = min(_WIDEST_LABEL, max(map(width_of, labels)))
    lines = []
    for label, pane in zip(labels, panes, strict=True):
        badge = pane_chip(pane, CHIP_WIDTH)
        lines.append((*fit(label, label_width), gap(2), badge, gap(), safe_span(detail(pane), MUTED)))
    return lines


def few_pane_lines(panes: Sequence[Pane]) -> list[Line]:
    """For a dialog that needs its rows for something else."""
    if len(panes) <= _FEW:
        return pane_lines(panes)
    others = ", ".join(pane.name for pane in panes[_FEW - 1 :])
    return [*pane_lines(panes[: _FEW - 1]), (safe_span(f"and {len(panes) - _FEW + 1} more: {others}", QUIET),)]


def credential_lines(credentials: Sequence[Credential], now: float, width: int) -> list[Line]:
    """Each credential comes after a blank line."""
    lines: list[Line] = []
    for credential in credentials:
        agents = Span(f"  {count(len(credential.panes), 'agent')}", MUTED)
        lines.append(BLANK)
        lines.append((safe_span(credential.name, STRONG), gap(2), credential_chip(credential), agents))
        lines += indent(health_lines(credential, now, width - 2), gap(2))
    return lines
