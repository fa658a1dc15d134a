"""Each credential's health, and how near it is to a limit."""

from typing import NamedTuple

from rich.cells import cell_len

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Credential
from fleetview.ui.format.credentials import credential_chip, current_meters, gauge
from fleetview.ui.format.phrases import amount, join_present, release_time
from fleetview.ui.lines import table
from fleetview.ui.lines.boxes import placeholder
from fleetview.ui.lines.scrolling import clamp, keep_in_view
from fleetview.ui.lines.styles import BAD, MUTED, PLAIN, STRONG, TITLE
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import fit, gap, on_background, safe_span
from fleetview.ui.panels.panel import Contents, Panel
from fleetview.ui.state import PanelId, UiState

STATE_WIDTH = 15


class _Row(NamedTuple):
    credential: Credential
    is_cause: bool  # An unhealthy credential has a second row, which says why.


class CredentialsPanel(Panel):
    """Quarantined credentials come first, and then suspect ones."""

    def __init__(self, state: UiState) -> None:
        super().__init__(state)
        self._top = 0
        self._shown: list[_Row] = []

    @property
    def selected(self) -> Credential | None:
        for credential in self.state.view.credentials:
            if credential.name == self.state.selected_credential:
                return credential
        return None

    @property
    def rows_wanted(self) -> int:
        return len(self._rows())

    def _credentials(self) -> list[Credential]:
        return sorted(self.state.view.credentials, key=_by_health)

    def _rows(self) -> list[_Row]:
        rows = []
        for credential in self._credentials():
            rows.append(_Row(credential, is_cause=False))
            if credential.quarantine or credential.suspect:
                rows.append(_Row(credential, is_cause=True))
        return rows

    def move(self, by: int) -> None:
        names = [credential.name for credential in self._credentials()]
        if not names:
            return
        selected = self.state.selected_credential
        position = names.index(selected) if selected in names else 0
        self.state.selected_credential = names[clamp(position + by, 0, len(names) - 1)]

    def click(self, x: int, y: int) -> None:
        if 0 < y <= len(self._shown):
            self.state.selected_credential = self._shown[y - 1].credential.name

    def draw(self, width: int, height: int) -> Contents:
        rows = self._rows()
        if not rows:
            return Contents(placeholder("A credential appears with the first agent that uses it.", width, height))
        # Moving by nothing selects the first credential if the selected one has gone.
        self.move(0)
        self.page = max(1, height - 1)
        self._scroll_to_selected(rows)
        end = self._top + self.page
        self._shown = rows[self._top : end]

        columns = _columns(self._credentials(), width - 3)
        lines: list[Line] = [(gap(2), *table.header(columns))]
        for credential, is_cause in self._shown:
            lines.append(self._cause(credential) if is_cause else self._summary(credential, columns, width))
        below = [row for row in rows[end:] if not row.is_cause]
        return Contents(lines, note=(Span(f"↓ {len(below)} more", MUTED),) if below else ())

    def _scroll_to_selected(self, rows: list[_Row]) -> None:
        """Its first row is brought into view last, so that it wins where only one row fits."""
        for number in reversed(range(len(rows))):
            if rows[number].credential.name == self.state.selected_credential:
                self._top = keep_in_view(self._top, number, self.page, len(rows))

    def _summary(self, credential: Credential, columns: tuple[Column, ...], width: int) -> Line:
        state = self.state
        is_selected = state.focus is PanelId.CREDENTIALS and credential.name == state.selected_credential
        cells: dict[str, Line] = {
            "NAME": (safe_span(credential.name, STRONG if is_selected or credential.quarantine else PLAIN),),
            " STATE": (credential_chip(credential, STATE_WIDTH),),
            "AGENTS": (Span(str(len(credential.panes)), MUTED),),
            "TOKENS": (Span(amount(credential.tokens) if credential.tokens else "", MUTED),),
            "USAGE": _usage(credential, state.now),
        }
        cursor = "▸" if is_selected else " "
        mark = "+" if credential.name in state.marked_credentials else " "
        line = fit((Span(cursor + mark, TITLE), *table.row(columns, cells)), width)
        return on_background("selection", line) if is_selected else line

    def _cause(self, credential: Credential) -> Line:
        arrow = Span("   ↳ ", MUTED)
        quarantine = credential.quarantine
        if quarantine is None:
            return (arrow, safe_span(credential.suspect or "", MUTED))
        until = Span(f"until {release_time(quarantine, self.state.now)} ", BAD)
        why = join_present(": ", (f"by {quarantine.by}", quarantine.model, quarantine.reason))
        return (arrow, until, safe_span(why, MUTED))


def _by_health(credential: Credential) -> tuple[bool, bool, str]:
    return (not credential.quarantine, not credential.suspect, credential.name)


def _usage(credential: Credential, now: float) -> Line:
    """The fullest of the meters that have not been reset since they were read."""
    current = current_meters(credential, now)
    if not current:
        return ()
    fullest = current[0]
    return (*gauge(fullest, 6), gap(), safe_span(fullest.window, MUTED))


def _columns(credentials: list[Credential], width: int) -> tuple[Column, ...]:
    widest_name = max(cell_len(credential.name[:40]) for credential in credentials)
    has_meters = any(credential.meters for credential in credentials)
    columns = (
        Column("NAME", clamp(widest_name, 4, min(28, width // 3))),
        Column(" STATE", STATE_WIDTH),
        Column("AGENTS", 6, expendable=2, align_right=True),
        Column("TOKENS", 6, expendable=3, align_right=True),
        Column("USAGE", 14 if has_meters else 0, expendable=1),
    )
    return table.columns_that_fit(columns, width)
