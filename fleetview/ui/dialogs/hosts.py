"""Every source, how things stand with it, and how to mend one that fails."""

from collections import Counter
from collections.abc import Callable, Sequence

from rich.cells import cell_len

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.source import HostReport, Source, SourceState
from fleetview.core.model.view import FleetView
from fleetview.ui.dialogs.dialog import Choice
from fleetview.ui.dialogs.list_dialog import ListDialog
from fleetview.ui.dialogs.report import remark_lines
from fleetview.ui.format.phrases import coarse_duration, excerpt, join_present
from fleetview.ui.format.sources import source_badge, source_label
from fleetview.ui.lines import table
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import ACCENT, BAD, MUTED, PLAIN, STRONG, WARNING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import gap, indent, safe_span
from fleetview.ui.sources import Sources, is_connecting

_STATE_WIDTH = 16
_MOST_WARNINGS = 3


class HostsDialog(ListDialog[Source, str]):
    """It follows the view, and adds what the last check found. Its result names the source whose agents to show."""

    WIDTH = 100
    WAY_OUT = "Back"

    def __init__(self, view: FleetView, start_check: Callable[[], None]) -> None:
        choices: list[Choice[str]] = [
            Choice("Its agents", "f", self._selected_label),
            Choice("Check and retry", "r", self.check, closes=False),
        ]
        super().__init__("Hosts", choices, when_empty="")
        self._start_check = start_check
        self._is_checking = False
        self._reports: dict[str, HostReport] = {}
        self._take(view)
        # The cursor starts on what is most in need of mending.
        states = [source.state for source in self.items]
        worst = max(states, key=list(SourceState).index)
        self.cursor = states.index(worst)

    def _selected_label(self) -> str:
        """A word of the filter ends at a space, and the beginning of a name will do there."""
        return source_label(self.selected.id).split()[0]

    def check(self) -> None:
        if not self._is_checking:
            self._is_checking = True
            self.lay_out()
            self._start_check()

    def show_reports(self, reports: Sequence[HostReport]) -> None:
        self._is_checking = False
        self._reports = {report.name: report for report in reports}
        self.lay_out()

    def show_failed_check(self, why: str) -> None:
        self._is_checking = False
        self.show_failure(why)

    def follow(self, view: FleetView) -> None:
        if view is not self._view:
            self._take(view)

    def _take(self, view: FleetView) -> None:
        self._view = view
        self._agents = Counter(pane.source_id for pane in view.panes)
        self._in_need = Counter(pane.source_id for pane in view.panes if pane.needs_operator)
        self.show_items(Sources(view).all)

    def key_of(self, item: Source) -> str:
        return str(item.id)

    def subtitle(self) -> str:
        return join_present("  ", ("checking…" if self._is_checking else None, super().subtitle()))

    def header(self, width: int) -> Line:
        return table.header(self._columns(width))

    def item_lines(self, item: Source, width: int) -> list[Line]:
        report = self._reports.get(item.id.host, HostReport(item.id.host))
        in_need = self._in_need[item.id]
        has_been_reached = item.is_live or item.socket is not None
        cells: dict[str, Line] = {
            "HOST": (safe_span(source_label(item.id), STRONG),),
            " STATE": (source_badge(item).chip(item.state is SourceState.ATTENTION, _STATE_WIDTH),),
            "FOR": (Span(coarse_duration(self._view.at - item.since) if item.since else "", MUTED),),
            "AGENTS": (Span(str(self._agents[item.id]) if has_been_reached else "", PLAIN if item.is_live else MUTED),),
            "IN NEED": (Span(str(in_need or ""), WARNING if item.is_live else MUTED),),
            "ROUND TRIP": (Span(_round_trip(report) if item.is_live else "", MUTED),),
            "RELEASE": (safe_span(join_present(", ", (report.release, "read-only" * report.read_only)), MUTED),),
        }
        return [table.row(self._columns(width), cells), *indent(self._remarks(item, report, width - 2), gap(2))]

    def _remarks(self, source: Source, report: HostReport, width: int) -> list[Line]:
        lines = []
        if source.error and not is_connecting(source):
            lines += remark_lines("✗", [excerpt(source.error)], width, BAD)
        if source.advice:
            lines += remark_lines("→", [excerpt(source.advice)], width, ACCENT)
        first_of_host = next(other for other in self.items if other.id.host == source.id.host)
        if source is first_of_host:
            lines += remark_lines("▲", list(map(excerpt, report.warnings[:_MOST_WARNINGS])), width, WARNING)
        return lines

    def _columns(self, width: int) -> tuple[Column, ...]:
        widest = max(cell_len(source_label(source.id)[:40]) for source in self.items)
        columns = (
            Column("HOST", clamp(widest, 4, width // 4)),
            Column(" STATE", _STATE_WIDTH),
            Column("FOR", 5, expendable=1, align_right=True),
            Column("AGENTS", 6, expendable=2, align_right=True),
            Column("IN NEED", 7, expendable=5, align_right=True),
            Column("ROUND TRIP", 10, expendable=3, align_right=True),
            Column("RELEASE", 7, expendable=4),
        )
        return table.columns_that_fit(columns, width)


def _round_trip(report: HostReport) -> str:
    return "" if report.round_trip is None else f"{report.round_trip * 1000:.0f} ms"
