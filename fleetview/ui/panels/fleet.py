"""The list of agents, with those who need the operator first."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from rich.cells import cell_len

from fleetview.core.model.ids import SourceId
from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.agent_list import AgentList, Row
from fleetview.ui.format.badges import CHIP_WIDTH, pane_chip, timeline
from fleetview.ui.format.changes import changes_cell
from fleetview.ui.format.orders import plan_span, queue_span
from fleetview.ui.format.phrases import name_panes, time_in_state
from fleetview.ui.format.reasons import reason_line
from fleetview.ui.format.sources import STALE_SIGN, name_sources, silence_span, source_label
from fleetview.ui.lines import table
from fleetview.ui.lines.boxes import placeholder
from fleetview.ui.lines.scrolling import clamp, keep_in_view
from fleetview.ui.lines.styles import BAD, BORDER, MUTED, PLAIN, STRONG, TITLE, WARNING, bold
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import crop, dimmed, fit, gap, join, join_spans, on_background, safe_span, width_of
from fleetview.ui.panels.panel import Contents, Panel, why_no_panes
from fleetview.ui.roster import bare_credential, bare_name, has_exited_cleanly, is_in_need, is_stale, will_go_on
from fleetview.ui.state import UiState

TIMELINE_LENGTH = 6
SIGNS_WIDTH = 3
CHANGES_WIDTH = 11
MOST_NAMES_IN_INCIDENT = 30
_measured_fields = attrgetter("host", "agent", "credential", "model", "cwd", "branch")


class _DrawnRow(NamedTuple):
    """A pane's line, with all that it was drawn from."""

    pane: Pane
    appearance: tuple[object, ...]
    line: Line


class FleetPanel(Panel):
    """A row is drawn again only when something in it has changed, which keeps a key quick in a large fleet."""

    def __init__(self, state: UiState) -> None:
        super().__init__(state)
        self._top = 0
        self._header_rows = 0
        self._columns: tuple[Column, ...] = ()
        self._columns_made_for: tuple[AgentList, int] | None = None
        self._drawn: dict[str, _DrawnRow] = {}

    def move(self, by: int) -> None:
        self.state.move_selection(by)

    def click(self, x: int, y: int) -> None:
        rows = self.state.agents.rows
        number = self._top + y - self._header_rows
        if y >= self._header_rows and number < len(rows):
            self.state.selected = rows[number].panes[0].id

    def draw(self, width: int, height: int) -> Contents:
        agents = self.state.agents
        if not agents.rows:
            return Contents(placeholder(why_no_panes(self.state), width, height), self._caption())
        if self._columns_made_for != (agents, width):
            self._columns_made_for = (agents, width)
            self._columns = _columns(agents, width - SIGNS_WIDTH - 1, self.state.sources.are_named)
        self._header_rows = 1 if height > 4 else 0
        self.page = height - self._header_rows
        cursor = agents.row_number.get(self.state.selected or "", 0)
        # The row above the cursor is kept in view too, since it may be the heading of the cursor's group.
        top = min(self._top, max(0, cursor - 1))
        self._top = keep_in_view(top, cursor, self.page, len(agents.rows))

        lines: list[Line] = []
        if self._header_rows:
            lines.append((gap(SIGNS_WIDTH), *table.header(self._columns)))
        previously_drawn = self._drawn
        self._drawn = {}
        for number, row in enumerate(agents.rows[self._top : self._top + self.page], self._top):
            if row.heading is None:
                lines.append(self._line(row, number == cursor, width, previously_drawn.get(row.panes[0].id)))
            else:
                lines.append(_heading(row, width, self.state))
        return Contents(lines, self._caption(), self._note())

    def _line(self, row: Row, is_selected: bool, width: int, previous: _DrawnRow | None) -> Line:
        pane = row.panes[0]
        is_marked = pane in self.state.marked
        now = self.state.now
        plans = [plan_span(member, now) for member in row.panes]
        times = (time_in_state(pane, now), silence_span(pane, now), plans)
        appearance = (is_selected, is_marked, times, self._columns, row.panes[1:])
        if previous and previous.pane == pane and previous.appearance == appearance:
            line = previous.line
        else:
            cells = _cells(row, now, is_selected, self.state.sources.are_named)
            line = fit((_signs(pane, is_selected, is_marked), *table.row(self._columns, cells)), width)
            if is_selected:
                line = on_background("selection", line)
        self._drawn[pane.id] = _DrawnRow(pane, appearance, line)
        return line

    def _caption(self) -> Line:
        state = self.state
        total = len(state.roster)
        listed = len(state.agents.panes)
        parts = [Span(f"({total})" if listed == total else f"({listed} of {total})", MUTED)]
        if state.filter:
            parts.append(safe_span(f"/{state.filter}", WARNING))
        if state.grouping:
            parts.append(Span(f"by {state.grouping}", MUTED))
        if state.marked:
            parts.append(Span(f"+{len(state.marked)} marked", TITLE))
        return join_spans(parts, gap(2))

    def _note(self) -> Line:
        agents = self.state.agents
        if len(agents.rows) <= self.page:
            return ()
        position = Span(f"{self.state.position + 1}/{len(agents.selectable_rows)}", MUTED)
        below = agents.rows[self._top + self.page :]
        in_need = [row for row in below if row.heading is None and is_in_need(row.panes[0])]
        if not in_need:
            return (position,)
        return (Span(f"↓ {len(in_need)} more in need  ", WARNING), position)


def _columns(agents: AgentList, width: int, names_hosts: bool) -> tuple[Column, ...]:
    # In a large fleet most panes are alike in these, and one of each kind is enough to measure.
    samples = list({_measured_fields(pane): pane for pane in agents.panes}.values())

    def sized_to_fit(title: str, text_of: Callable[[Pane], str | None], most: int, expendable: int) -> Column:
        """The column is left out if no pane has anything to put in it."""
        texts = {text_of(pane) or "" for pane in samples}
        widest = max(cell_len(text[:most]) for text in texts)
        return Column(title, min(most, max(len(title), widest)) if widest else 0, expendable)

    widest_name = max(cell_len(_row_name(row, names_hosts)[:40]) for row in agents.selectable_rows)
    widest_host = max(map(cell_len, _host_labels(agents))) if names_hosts else 0
    columns = (
        Column("AGENT", clamp(widest_name, 5, min(28, width // 5))),
        Column("HOST", clamp(widest_host, 4, min(20, width // 7)) if names_hosts else 0),
        Column(" STATE", CHIP_WIDTH),
        Column("FOR", 6, align_right=True),
        sized_to_fit("CLI", lambda pane: pane.agent, most=8, expendable=2),
        sized_to_fit("CREDENTIAL", bare_credential, most=16, expendable=1),
        sized_to_fit("MODEL", _short_model, most=18, expendable=5),
        sized_to_fit("FOLDER", lambda pane: _folder_name(pane) + _branch(pane), most=26, expendable=4),
        Column("CHANGES", _changes_width(agents), expendable=1),
        Column("TURNS", TIMELINE_LENGTH, expendable=3),
        Column("REASON", max(28, width // 5 if names_hosts else width * 3 // 10)),
    )
    return table.columns_that_fit(columns, width)


def _changes_width(agents: AgentList) -> int:
    """The column is left out while nothing has changed. Its least width holds most counts, so that it seldom grows."""
    widest = max(width_of(changes_cell(changes)) for changes in {pane.changes for pane in agents.panes})
    return max(widest, CHANGES_WIDTH) if widest else 0


def _row_name(row: Row, names_hosts: bool) -> str:
    return bare_name(row.panes[0]) if names_hosts and len(row.panes) == 1 else name_panes(row.panes)


def _row_hosts(row: Row) -> str:
    return name_sources({pane.source_id for pane in row.panes})


def _host_labels(agents: AgentList) -> set[str]:
    sources = {(pane.host, pane.server) for pane in agents.panes}
    labels = {source_label(SourceId(*source)) for source in sources}
    return labels | {_row_hosts(row) for row in agents.selectable_rows if len(row.panes) > 1}


def _short_model(pane: Pane) -> str:
    without_provider = (pane.model or "").rpartition("/")[2]
    return without_provider.removeprefix("claude-")


def _folder_name(pane: Pane) -> str:
    return pane.cwd.rstrip("/").rpartition("/")[2] or pane.cwd


def _branch(pane: Pane) -> str:
    return f"@{pane.branch}" if pane.branch else ""


def _signs(pane: Pane, is_selected: bool, is_marked: bool) -> Span:
    cursor = "▸" if is_selected else " "
    if is_marked:
        sign = "+"
    elif is_stale(pane):
        sign = STALE_SIGN
    elif pane.unread:
        sign = "•"
    else:
        sign = " "
    return Span(f"{cursor}{sign} ", MUTED if sign == STALE_SIGN and not is_selected else TITLE)


def _cells(row: Row, now: float, is_selected: bool, names_hosts: bool) -> dict[str, Line]:
    pane = row.panes[0]
    cells: dict[str, Line] = {
        "AGENT": (safe_span(_row_name(row, names_hosts), _name_style(pane, is_selected)),),
        "HOST": (safe_span(_row_hosts(row), MUTED),),
        " STATE": (pane_chip(pane, CHIP_WIDTH),),
        "FOR": (Span(time_in_state(pane, now), MUTED),),
        "CLI": (safe_span(pane.agent, MUTED),),
        "CREDENTIAL": (safe_span(bare_credential(pane), BAD if pane.incident else MUTED),),
        "MODEL": (safe_span(_short_model(pane), MUTED),),
        "FOLDER": (safe_span(_folder_name(pane)), safe_span(_branch(pane), MUTED)),
        "CHANGES": changes_cell(pane.changes),
        "TURNS": timeline(pane.recent, TIMELINE_LENGTH),
        "REASON": reason_line(pane, now),
    }
    if len(row.panes) > 1:
        cells.update(_incident_cells(row.panes, now))
    if is_stale(pane):
        cells = {title: dimmed(cell) for title, cell in cells.items()}
        cells["REASON"] = reason_line(pane, now)
    return cells


def _name_style(pane: Pane, is_selected: bool) -> CellStyle:
    if is_selected or pane.needs_operator:
        return STRONG
    return MUTED if has_exited_cleanly(pane) else PLAIN


def _incident_cells(panes: Sequence[Pane], now: float) -> dict[str, Line]:
    names = ", ".join(pane.name for pane in panes[:MOST_NAMES_IN_INCIDENT])
    first = min(panes, key=_goes_on_at)
    is_planned = will_go_on(first)
    waiting = sum(pane.waiting_prompts for pane in panes)
    queue = queue_span(waiting, any(pane.is_queue_held for pane in panes))
    incident = (Span("one incident: ", MUTED if is_planned else bold(BAD)), safe_span(names))
    plan = (plan_span(first, now),) if is_planned else ()
    reason = join([(queue,), plan, incident], Span(" · ", MUTED))
    return {"MODEL": (), "FOLDER": (), "CHANGES": (), "TURNS": (), "REASON": reason}


def _goes_on_at(pane: Pane) -> float:
    return (pane.planned.due_at if pane.planned else pane.resumes_at) or math.inf


def _heading(row: Row, width: int, state: UiState) -> Line:
    first = row.panes[0]
    spans = [Span(" ▾ ", MUTED), safe_span(row.heading or "", TITLE), Span(f"  {len(row.panes)}", MUTED)]
    if state.grouping == "session" and state.sources.are_named:
        spans[2:2] = [gap(), safe_span(f"on {source_label(first.source_id)}", MUTED)]
    if state.grouping == "host" and is_stale(first):
        spans += [gap(2), silence_span(first, state.now)]
    in_need = [pane for pane in row.panes if is_in_need(pane)]
    if in_need:
        spans.append(Span(f"  {len(in_need)} in need", WARNING))
    spans.append(Span(" " + "─" * width, BORDER))
    return crop(tuple(spans), 0, width - 1)
