"""Each credential's health, and how near it is to a limit."""

from typing import NamedTuple

from rich.cells import cell_len

from fleetview.core.credentials.meters import is_nearly_spent
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Credential
from fleetview.core.text.format import count
from fleetview.ui.accounts import Account
from fleetview.ui.format.credentials import account_chip
from fleetview.ui.format.meters import age, current_meters, gauge, pace
from fleetview.ui.format.phrases import amount, clock, join_present, release_time
from fleetview.ui.lines import table
from fleetview.ui.lines.boxes import placeholder
from fleetview.ui.lines.scrolling import clamp, keep_in_view
from fleetview.ui.lines.styles import BAD, MUTED, PLAIN, STRONG, TITLE, WARNING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import dimmed, fit, gap, join_spans, on_background, safe_span, width_of
from fleetview.ui.panels.panel import Contents, Panel
from fleetview.ui.state import PanelId, UiState

STATE_WIDTH = 15
WIDEST_HOSTS = 12
WIDEST_USAGE = 28
_GAUGE_LENGTH = 4
_NARROWEST_WITH_GAUGE = 19


class _Row(NamedTuple):
    account: Account
    is_cause: bool  # One that is unhealthy or nearly spent has a second row, which says why.


class CredentialsPanel(Panel):
    """Quarantined credentials come first, and then suspect ones. An account that several hosts have takes one row."""

    def __init__(self, state: UiState) -> None:
        super().__init__(state)
        self._top = 0
        self._shown: list[_Row] = []

    @property
    def selected(self) -> Account | None:
        return self.state.accounts.get(self.state.selected_credential)

    @property
    def rows_wanted(self) -> int:
        return len(self._rows())

    def _accounts(self) -> list[Account]:
        return sorted(self.state.accounts.all, key=_by_health)

    def _rows(self) -> list[_Row]:
        rows = []
        for account in self._accounts():
            rows.append(_Row(account, is_cause=False))
            credential = account.credential
            if credential.quarantine or credential.suspect or _nearly_spent(credential, self.state.now):
                rows.append(_Row(account, is_cause=True))
        return rows

    def move(self, by: int) -> None:
        keys = [account.key for account in self._accounts()]
        if not keys:
            return
        selected = self.state.selected_credential
        position = keys.index(selected) if selected in keys else 0
        self.state.selected_credential = keys[clamp(position + by, 0, len(keys) - 1)]

    def click(self, x: int, y: int) -> None:
        if 0 < y <= len(self._shown):
            self.state.selected_credential = self._shown[y - 1].account.key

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

        columns = _columns(self.state.accounts.all, width - 3, len(self.state.sources.hosts) > 1, self.state.now)
        lines: list[Line] = [(gap(2), *table.header(columns))]
        for account, is_cause in self._shown:
            lines.append(self._cause(account) if is_cause else self._summary(account, columns, width))
        below = [row for row in rows[end:] if not row.is_cause]
        return Contents(lines, note=(Span(f"↓ {len(below)} more", MUTED),) if below else ())

    def _scroll_to_selected(self, rows: list[_Row]) -> None:
        """Its first row is brought into view last, so that it wins where only one row fits."""
        for number in reversed(range(len(rows))):
            if rows[number].account.key == self.state.selected_credential:
                self._top = keep_in_view(self._top, number, self.page, len(rows))

    def _summary(self, account: Account, columns: tuple[Column, ...], width: int) -> Line:
        state = self.state
        credential = account.credential
        is_selected = state.focus is PanelId.CREDENTIALS and account.key == state.selected_credential
        cells: dict[str, Line] = {
            "NAME": (safe_span(account.bare_name, STRONG if is_selected or credential.quarantine else PLAIN),),
            "HOSTS": (safe_span(_hosts(account), MUTED),),
            " STATE": (account_chip(account, STATE_WIDTH),),
            "AGENTS": (Span(str(len(credential.panes)), MUTED),),
            "TOKENS": (Span(amount(credential.tokens) if credential.tokens else "", MUTED),),
            "USAGE": _usage(credential, state.now, columns[-1].width),
        }
        cursor = "▸" if is_selected else " "
        mark = "+" if account.key in state.marked_credentials else " "
        row = table.row(columns, cells)
        line = fit((Span(cursor + mark, TITLE), *(dimmed(row) if account.is_stale else row)), width)
        return on_background("selection", line) if is_selected else line

    def _cause(self, account: Account) -> Line:
        line = _cause(account.credential, self.state.now)
        return dimmed(line) if account.is_stale else line


def _cause(credential: Credential, now: float) -> Line:
    arrow = Span("   ↳ ", MUTED)
    quarantine = credential.quarantine
    low = _nearly_spent(credential, now)
    if quarantine is None and credential.suspect is None and low:
        resets = Span(f"resets {clock(low.resets_at, now)}" if low.resets_at else "", MUTED)
        if low.used_percent >= 100:
            return (arrow, *join_spans((safe_span(f"{low.window} spent", BAD), resets), Span(", ", MUTED)))
        parts = (safe_span(f"{low.window} nearly spent", WARNING), pace(low, now), resets)
        return (arrow, *join_spans(parts, Span(", ", MUTED)))
    if quarantine is None:
        return (arrow, safe_span(credential.suspect or "", MUTED))
    until = Span(f"until {release_time(quarantine, now)} ", BAD)
    why = join_present(": ", (f"by {quarantine.by}", quarantine.model, quarantine.reason))
    return (arrow, until, safe_span(why, MUTED))


def _nearly_spent(credential: Credential, now: float) -> Meter | None:
    return next((meter for meter in current_meters(credential, now) if is_nearly_spent(meter, now)), None)


def _by_health(account: Account) -> tuple[bool, bool, str, str]:
    return (not account.credential.quarantine, not account.credential.suspect, account.bare_name, account.key)


def _hosts(account: Account) -> str:
    names = "+".join(account.hosts)
    return names if len(account.hosts) == 1 or len(names) <= WIDEST_HOSTS else count(len(account.hosts), "host")


def _usage(credential: Credential, now: float, width: int = WIDEST_USAGE) -> Line:
    """The fullest of the meters that have not been reset since they were read."""
    current = current_meters(credential, now)
    if not current:
        return ()
    fullest = current[0]
    length = _GAUGE_LENGTH if width >= _NARROWEST_WITH_GAUGE else 0
    return (*gauge(fullest, length, now), gap(), safe_span(fullest.window, MUTED), gap(), age(fullest, now))


def _columns(accounts: list[Account], width: int, names_hosts: bool, now: float) -> tuple[Column, ...]:
    widest_name = max(cell_len(account.bare_name[:40]) for account in accounts)
    widest_hosts = max(cell_len(_hosts(account)) for account in accounts)
    widest_usage = max(width_of(_usage(account.credential, now)) for account in accounts)
    columns = (
        Column("NAME", clamp(widest_name, 4, min(28, width // 3))),
        Column("HOSTS", clamp(widest_hosts, 5, min(WIDEST_HOSTS, width // 4)) if names_hosts else 0),
        Column(" STATE", STATE_WIDTH),
        Column("AGENTS", 6, expendable=2, align_right=True),
        Column("TOKENS", 6, expendable=3, align_right=True),
        Column("USAGE", min(widest_usage, WIDEST_USAGE), expendable=1),
    )
    fitting = table.columns_that_fit(columns, width)
    if widest_usage and fitting[-1].title != "USAGE":
        without_gauge = columns[-1]._replace(width=columns[-1].width - _GAUGE_LENGTH)
        return table.columns_that_fit((*columns[:-1], without_gauge), width)
    return fitting
