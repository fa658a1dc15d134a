"""One credential's health, usage and agents."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Credential, Pane
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.report import section
from fleetview.ui.format.badges import CHIP_WIDTH, pane_chip
from fleetview.ui.format.credentials import credential_chip, gauge, health_lines
from fleetview.ui.format.phrases import clock
from fleetview.ui.format.reasons import reason_text
from fleetview.ui.lines.styles import MUTED, PLAIN, TITLE
from fleetview.ui.lines.text import fit, gap, safe_span


class CredentialDialog(Dialog[bool]):
    """Its result is True if the operator wants to go on and release the credential."""

    WIDTH = 96

    def __init__(self, credential: Credential, panes: Sequence[Pane], now: float, can_release: bool) -> None:
        super().__init__("Credential", [Choice("Release…", "u", lambda: True)] if can_release else [])
        self._credential = credential
        self._panes = panes
        self._now = now

    def body_lines(self, width: int) -> list[Line]:
        credential = self._credential
        agent = safe_span(credential.agent or "", MUTED)
        return [
            (safe_span(credential.name, TITLE), gap(2), credential_chip(credential), gap(2), agent),
            *health_lines(credential, self._now, width),
            *section("USAGE", self._usage()),
            *section("AGENTS", [_agent_line(pane) for pane in self._panes]),
        ]

    def _usage(self) -> list[Line]:
        lines: list[Line] = [(Span(f"{self._credential.tokens:,} tokens", PLAIN),)]
        for meter in self._credential.meters:
            resets = f"  resets {clock(meter.resets_at, self._now)}" if meter.resets_at else ""
            lines.append((*fit((safe_span(meter.window),), 5), *gauge(meter, 30), Span(resets, MUTED)))
        return lines


def _agent_line(pane: Pane) -> Line:
    name = fit((safe_span(pane.name),), 18)
    return (*name, pane_chip(pane, CHIP_WIDTH), gap(), safe_span(reason_text(pane), MUTED))
