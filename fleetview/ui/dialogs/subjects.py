"""How a dialog lists the panes or the credentials that it will act on."""

from collections.abc import Callable, Sequence

from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.core.text.format import count
from fleetview.ui.accounts import Account
from fleetview.ui.format.badges import CHIP_WIDTH, pane_chip
from fleetview.ui.format.credentials import account_chip, health_lines, where_it_is
from fleetview.ui.format.reasons import reason_text
from fleetview.ui.format.sources import name_line
from fleetview.ui.lines.styles import MUTED, QUIET, STRONG
from fleetview.ui.lines.text import BLANK, fit, gap, indent, safe_span, width_of

_WIDEST_LABEL = 28
_FEW = 3


def pane_lines(panes: Sequence[Pane], detail: Callable[[Pane], str] = reason_text) -> list[Line]:
    labels = [(*name_line(pane, STRONG), gap(), safe_span(pane.ref.name, MUTED)) for pane in panes]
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


def account_lines(accounts: Sequence[Account], now: float, width: int) -> list[Line]:
    """Each account comes after a blank line."""
    lines: list[Line] = []
    for account in accounts:
        agents = safe_span(f"{count(len(account.credential.panes), 'agent')} {where_it_is(account)}", MUTED)
        lines.append(BLANK)
        lines.append((safe_span(account.bare_name, STRONG), gap(2), account_chip(account), gap(2), agents))
        lines += indent(health_lines(account.credential, now, width - 2), gap(2))
    return lines
