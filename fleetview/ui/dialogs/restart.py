"""Confirms a restart, and asks under which credential the conversations go on."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from fleetview.core.model.errors import UsageError
from fleetview.core.model.ids import SourceId
from fleetview.core.model.recovery import Destination
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Credential, FleetView, Pane
from fleetview.ui.accounts import Accounts
from fleetview.ui.dialogs.dialog import Choice
from fleetview.ui.dialogs.list_dialog import ListDialog
from fleetview.ui.dialogs.subjects import few_pane_lines
from fleetview.ui.format.credentials import credential_chip
from fleetview.ui.format.meters import age, current_meters, gauge
from fleetview.ui.format.phrases import name_panes, release_time
from fleetview.ui.lines import table
from fleetview.ui.lines.styles import ACCENT, BAD, MUTED, PLAIN, QUIET, WARNING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import BLANK, gap, indent, join, safe_span, width_of, wrap

_CONSEQUENCE = "The conversation stays. Unfinished work goes on, unless it is left idle."
_AUTOMATIC = "automatic"
_STATE_WIDTH = 15
_GAUGE_LENGTH = 6
_MOST_REMARK_LINES = 3


class Restart(NamedTuple):
    """What the operator chose."""

    panes: Sequence[Pane]
    credential: str | None  # None leaves the choice to fleetview.
    continues: bool


class RestartDialog(ListDialog[Destination | None, Restart]):
    """Its first item, None, is there from the start, so keys that are typed ahead need not wait for the others."""

    WIDTH = 96

    def __init__(
        self, chosen: Sequence[Pane], rest_of_incident: Sequence[Pane], view: FleetView, accounts: Accounts
    ) -> None:
        self._panes = chosen
        self._accounts = accounts
        self._view = view
        everyone = [*chosen, *rest_of_incident]
        choices = [Choice("Restart", "y", lambda: self._restart(chosen))]
        if rest_of_incident:
            choices.append(Choice(f"All {len(everyone)}", "a", lambda: self._restart(everyone)))
        choices.append(Choice("Restart idle", "i", lambda: self._restart(chosen, continues=False)))
        scope = ", or its whole incident" if rest_of_incident else ""
        super().__init__(f"Restart {name_panes(chosen)}{scope}?", choices, when_empty="")
        self.items = [None]

    def show_destinations(self, destinations: Sequence[Destination]) -> None:
        self.show_items([None, *sorted(destinations, key=self._by_promise)])

    def follow(self, view: FleetView) -> None:
        has_changed = view.credentials != self._view.credentials
        self._view = view
        if has_changed:
            self.lay_out()

    def key_of(self, item: Destination | None) -> str:
        return item.credential if item else ""

    def lines_above(self, width: int) -> list[Line]:
        return [*wrap(_CONSEQUENCE, width), BLANK, *few_pane_lines(self._panes), BLANK]

    def header(self, width: int) -> Line:
        return table.header(self._columns(width))

    def item_lines(self, item: Destination | None, width: int) -> list[Line]:
        columns = self._columns(width)
        if item is None:
            name = table.row(columns[:1], {"CREDENTIAL": (Span(_AUTOMATIC, ACCENT),)})
            return [(*name, gap(3), Span("its own if that is healthy, or else the best other", MUTED))]
        credential = self._credential(item)
        name_style = MUTED if self._obstacle(item) else PLAIN
        own = Span(" (own)" if self._is_own(item) else "", MUTED)
        cells: dict[str, Line] = {
            "CREDENTIAL": (safe_span(self._label(item), name_style), own),
            " STATE": (credential_chip(credential, _STATE_WIDTH),),
            "AGENTS": (Span(str(self._load(item)), MUTED),),
            "HEADROOM": _headroom(credential, self._view.at, columns[-1].width),
        }
        remark = self._remark(item)
        remarks = wrap(remark.text, width - 4, remark.ink)[:_MOST_REMARK_LINES] if remark else []
        return [table.row(columns, cells), *indent(remarks, gap(2))]

    def _columns(self, width: int) -> tuple[Column, ...]:
        names = [f"{self._label(item)[:40]} (own)" for item in self.items if item]
        widest = max(map(cell_len, ["CREDENTIAL", *names]))
        columns = (
            Column("CREDENTIAL", min(widest, width // 3)),
            Column(" STATE", _STATE_WIDTH),
            Column("AGENTS", 6, expendable=2, align_right=True),
            Column("HEADROOM", 24, expendable=1),
        )
        return table.columns_that_fit(columns, width)

    def _credential(self, destination: Destination) -> Credential:
        name = destination.credential
        return next((credential for credential in self._view.credentials if credential.name == name), Credential(name))

    def _label(self, destination: Destination) -> str:
        """Destinations are named as on the first agent's host."""
        return SourceId(self._panes[0].host).bare(destination.credential)

    def _load(self, destination: Destination) -> int:
        """The agents on its account, over all hosts."""
        account = self._accounts.get(destination.credential)
        if account and len(account.copies) > 1:
            return len(account.credential.panes)
        return len(self._credential(destination).panes)

    def _is_own(self, destination: Destination) -> bool:
        name = destination.credential
        return all(pane.credential == self._accounts.name_on(pane.host, name) for pane in self._panes)

    def _obstacle(self, destination: Destination) -> str | None:
        """Why it cannot be taken. A quarantine of one model may not concern these agents, so the engine judges that."""
        quarantine = self._credential(destination).quarantine
        if destination.obstacle or quarantine is None or quarantine.model:
            return destination.obstacle
        return f"quarantined until {release_time(quarantine, self._view.at)}"

    def _remark(self, destination: Destination) -> Span | None:
        obstacle = self._obstacle(destination)
        if obstacle:
            return Span(f"✗ {obstacle}", BAD)
        credential = self._credential(destination)
        quarantine = credential.quarantine
        doubts = [
            f"{quarantine.model} is quarantined until {release_time(quarantine, self._view.at)}" if quarantine else "",
            destination.objection,
            None if destination.is_in_pool else "it is outside this conversation's pool",
            credential.suspect,
        ]
        text = "; ".join(doubt for doubt in doubts if doubt)
        return Span(f"▲ {text}", WARNING) if text else None

    def _by_promise(self, destination: Destination) -> tuple[bool, bool, int, str]:
        load = self._load(destination)
        return (bool(self._obstacle(destination)), bool(self._remark(destination)), load, destination.credential)

    def _restart(self, panes: Sequence[Pane], continues: bool = True) -> Restart:
        destination = self.selected
        if destination is None:
            return Restart(panes, None, continues)
        obstacle = self._obstacle(destination)
        if obstacle:
            raise UsageError(f"{self._label(destination)} cannot be taken: {obstacle}")
        return Restart(panes, destination.credential, continues)


def _headroom(credential: Credential, now: float, width: int) -> Line:
    """As many meters as fit whole, the tightest first, and the age of the oldest."""
    meters = current_meters(credential, now)
    if not meters:
        return (Span("not recorded", QUIET),)
    gauges = [
        (*gauge(meter, _GAUGE_LENGTH, now, shows_headroom=True), gap(), safe_span(meter.window, MUTED))
        for meter in meters
    ]
    oldest = (age(min(meters, key=lambda meter: meter.as_of), now),)
    while len(gauges) > 1 and width_of(join([*gauges, oldest], gap(2))) > width:
        gauges.pop()
    return join([*gauges, oldest], gap(2))
