"""The list of agents, those who need the operator first."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.draw import table
from fleetview.ui.draw.badges import BADGE_WIDTH, chip_of, timeline
from fleetview.ui.draw.boxes import placard
from fleetview.ui.draw.inks import ACCENT, BAD, BORDER, MUTED, PLAIN, STRONG, TITLE, WARNING, bold
from fleetview.ui.draw.lines import crop, fit, gap, join, on, say
from fleetview.ui.draw.markdown import reason_of
from fleetview.ui.draw.phrases import count, time_in_state
from fleetview.ui.draw.table import Column
from fleetview.ui.panels.panel import Contents, Panel, why_no_panes
from fleetview.ui.roster import Roster, Row
from fleetview.ui.session import Session

TIMELINE = 6
MARGIN = 3


class FleetPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._top = self._header_rows = 0
        self._measured: tuple[Roster, int] | None = None
        self._columns: tuple[Column, ...] = ()
        self._drawn: dict[tuple[object, ...], tuple[Pane, Line]] = {}

    def move(self, by: int) -> None:
        self.session.step(by)

    def click(self, x: int, y: int) -> None:
        rows, number = self.session.roster.rows, self._top + y - self._header_rows
        if y >= self._header_rows and number < len(rows):
            self.session.selected = rows[number].panes[0].id

    def draw(self, width: int, height: int) -> Contents:
        session, roster = self.session, self.session.roster
        if not roster.rows:
            return Contents(placard(why_no_panes(session), width, height), caption(session))
        if self._measured != (roster, width):
            self._measured, self._columns = (roster, width), _columns(roster, width - MARGIN - 1)
        self._header_rows = int(height > 4)
        self.page = height - self._header_rows
        cursor = roster.row_of.get(session.selected or "", 0)
        self._top = table.keep_in_view(min(self._top, max(0, cursor - 1)), cursor, self.page, len(roster.rows))
        before, self._drawn = self._drawn, {}
        shown = enumerate(roster.rows[self._top : self._top + self.page], self._top)
        lines = [self._line(row, number == cursor, width, before) for number, row in shown]
        header = [(gap(MARGIN), *table.header(self._columns))] * self._header_rows
        return Contents([*header, *lines], caption(session), self._position())

    def _position(self) -> Line:
        roster = self.session.roster
        if len(roster.rows) <= self.page:
            return ()
        hidden = roster.rows[self._top + self.page :]
        waiting = sum(row.heading is None and row.panes[0].needs_operator for row in hidden)
        place = f"{roster.stop_of.get(self.session.selected or '', 0) + 1}/{len(roster.stops)}"
        return (Span(f"↓ {waiting} more in need  " if waiting else "", WARNING), Span(place, MUTED))

    def _line(self, row: Row, chosen: bool, width: int, before: dict[tuple[object, ...], tuple[Pane, Line]]) -> Line:
        if row.heading is not None:
            return _heading(row, width)
        pane = row.panes[0]
        marked, waited = pane.id in self.session.marked, time_in_state(pane, self.session.now)
        # The entry holds its pane, so that the id cannot be another object's.
        key = (id(pane), len(row.panes), chosen, marked, waited, self._columns)
        if key in before and len(row.panes) == 1:
            line = before[key][1]
        else:
            signs = Span(("▸" if chosen else " ") + ("+ " if marked else "• " if pane.unread else "  "), TITLE)
            line = fit((signs, *table.row(self._columns, _cells(row, waited, chosen))), width)
            line = on("selection", line) if chosen else line
        self._drawn[key] = (pane, line)
        return line


def caption(session: Session) -> Line:
    total, shown = len(session.view.panes), len(session.roster.panes)
    parts = (
        Span(f"({total})" if shown == total else f"({shown} of {total})", MUTED),
        say(f"/{session.filter.text}" if session.filter.text else "", WARNING),
        Span(f"by {session.grouping}" if session.grouping else "", MUTED),
        Span(f"+{len(session.marked)} marked" if session.marked else "", TITLE),
    )
    return join(((part,) for part in parts), gap(2))


def _columns(roster: Roster, width: int) -> tuple[Column, ...]:
    def column(title: str, text: Callable[[Pane], str | None], most: int, expendable: int) -> Column:
        widest = max(cell_len((each or "")[:most]) for each in set(map(text, roster.panes)))
        return Column(title, widest and min(most, max(len(title), widest)), expendable)

    widest_name = max(cell_len(_name(row)[:40]) for row in roster.stops)
    columns = (
        Column("AGENT", max(5, min(widest_name, 28, width // 5))),
        Column(" STATE", BADGE_WIDTH),
        Column("FOR", 6, right=True),
        column("CLI", lambda pane: pane.agent, 8, 2),
        column("CREDENTIAL", lambda pane: pane.credential, 16, 1),
        column("MODEL", _model, 18, 5),
        column("FOLDER", lambda pane: "".join(_place(pane.cwd, pane.branch)), 26, 4),
        Column("TURNS", TIMELINE, 3),
        Column("REASON", max(28, width * 3 // 10)),
    )
    return table.choose(columns, width)


def _name(row: Row) -> str:
    return row.panes[0].name if len(row.panes) == 1 else count(len(row.panes), "agent")


def _model(pane: Pane) -> str:
    return (pane.model or "").rpartition("/")[2].removeprefix("claude-")


def _place(cwd: str, branch: str | None) -> tuple[str, str]:
    return cwd.rstrip("/").rpartition("/")[2] or cwd, f"@{branch}" if branch else ""


def _cells(row: Row, waited: str, chosen: bool) -> dict[str, Line]:
    pane = row.panes[0]
    where, branch = _place(pane.cwd, pane.branch)
    cells: dict[str, Line] = {
        "AGENT": (say(_name(row), STRONG if chosen or pane.needs_operator else PLAIN),),
        " STATE": (chip_of(pane, BADGE_WIDTH),),
        "FOR": (Span(waited, MUTED),),
        "CLI": (say(pane.agent, MUTED),),
        "CREDENTIAL": (say(pane.credential or "", BAD if pane.incident else MUTED),),
        "MODEL": (say(_model(pane), MUTED),),
        "FOLDER": (say(where), say(branch, MUTED)),
        "TURNS": timeline(pane.recent, TIMELINE),
        "REASON": reason(pane),
    }
    return cells if len(row.panes) == 1 else cells | _incident_cells(row.panes)


def _incident_cells(panes: Sequence[Pane]) -> dict[str, Line]:
    members = ", ".join(pane.name for pane in panes[:30])
    return {"MODEL": (), "FOLDER": (), "TURNS": (), "REASON": (Span("one incident: ", bold(BAD)), say(members))}


def failures(pane: Pane) -> Span:
    failed = len(pane.turn.failed_subagents) if pane.turn else 0
    return Span(f"✗ {count(failed, 'subagent')} failed" if failed else "", BAD)


def reason(pane: Pane) -> Line:
    """The engine's reason, after whatever the badge alone would hide."""
    parts = (
        failures(pane),
        Span("≠ screen differs" if pane.answers_differ else "", WARNING),
        Span("acknowledged" if pane.acknowledged else "", ACCENT),
        say(reason_of(pane), PLAIN if pane.needs_operator or pane.unread else MUTED),
        say(f"! {pane.diagnostics[0]}" if pane.diagnostics else "", WARNING),
    )
    return join(((part,) for part in parts), Span(" · ", MUTED))


def _heading(row: Row, width: int) -> Line:
    needy = sum(pane.needs_operator for pane in row.panes)
    label = (Span(" ▾ ", MUTED), say(row.heading or "", TITLE), Span(f"  {len(row.panes)}", MUTED))
    return crop(
        (*label, Span(f"  {needy} in need" if needy else "", WARNING), Span(" " + "─" * width, BORDER)), 0, width - 1
    )
