"""A grid of live mirrors."""

import math
from itertools import pairwise

from textual.geometry import Region

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.format.badges import pane_badge, pane_chip
from fleetview.ui.format.evidence import cited_row
from fleetview.ui.format.orders import plan_span, queue_span
from fleetview.ui.format.phrases import join_present, time_in_state
from fleetview.ui.format.reasons import failed_subagents
from fleetview.ui.format.sources import name_line, silence_span
from fleetview.ui.lines.boxes import FOCUSED, UNFOCUSED, Border, box, placeholder
from fleetview.ui.lines.frame import Tile
from fleetview.ui.lines.mirror import rows_to_show
from fleetview.ui.lines.scrolling import clamp, keep_in_view
from fleetview.ui.lines.styles import MUTED, STRONG, TITLE
from fleetview.ui.lines.text import crop, dimmed, gap, join_spans, safe_span, shorten
from fleetview.ui.panels.panel import why_no_panes, why_no_picture, why_no_screen
from fleetview.ui.roster import bare_credential, has_pane, is_in_need, is_stale
from fleetview.ui.state import UiState

TILE_WIDTH = 48
TILE_HEIGHT = 13
_BADGE_ROOM = 27  # What a tile's top edge needs besides the name.


class Wall:
    """It takes the place of all the panels, with one tile for each pane in view."""

    def __init__(self, state: UiState) -> None:
        self.state = state
        self.shown: tuple[str, ...] = ()  # The panes in view.
        self.page = 1  # The rows of tiles in view.
        self._columns = 1
        self._top = 0

    @property
    def _cursor(self) -> int:
        return self.state.agents.wall_position.get(self.state.selected or "", 0)

    def move(self, by: int) -> None:
        self.pan(by * self._columns)

    def pan(self, by: int) -> None:
        panes = self.state.agents.wall_order
        if panes:
            self.state.selected = panes[clamp(self._cursor + by, 0, len(panes) - 1)].id

    def tiles(self, area: Region, usual_area: Region) -> list[Tile]:
        """The grid is that of the usual area, so that a question below it moves no tile to another place."""
        panes = self.state.agents.wall_order
        if not panes:
            self.shown = ()
            why = placeholder(why_no_panes(self.state), area.width - 2, area.height - 2)
            return [Tile(area, box(why, area.width, area.height, FOCUSED, (Span("Wall", TITLE),)))]
        self._arrange(usual_area, len(panes))
        regions = _grid(area, self._columns, self.page)
        first = self._top * self._columns
        shown = panes[first : first + len(regions)]
        self.shown = tuple(pane.id for pane in shown if has_pane(pane))
        tiles = [self._pane_tile(pane, region) for pane, region in zip(shown, regions, strict=False)]
        for region in regions[len(shown) :]:
            tiles.append(Tile(region, [(gap(region.width),)] * region.height))
        return tiles

    def _arrange(self, area: Region, pane_count: int) -> None:
        """Choose a grid that is about square, and that is at least two by two on a terminal of 80x24."""
        most_columns = max(2 if area.width >= 80 else 1, area.width // TILE_WIDTH)
        most_rows = max(2 if area.height >= 16 else 1, area.height // TILE_HEIGHT)
        self._columns = min(most_columns, math.ceil(math.sqrt(pane_count)))
        rows = math.ceil(pane_count / self._columns)
        self.page = min(rows, most_rows)
        self._top = keep_in_view(self._top, self._cursor // self._columns, self.page, rows)

    def _pane_tile(self, pane: Pane, region: Region) -> Tile:
        def select(x: int, y: int) -> None:
            self.state.selected = pane.id

        is_selected = pane.id == self.state.selected
        title = self._title(pane, is_selected, region.width)
        note = self._note(pane, is_selected)
        lines = box(self._mirror(pane, region), region.width, region.height, _border(pane, is_selected), title, note)
        return Tile(region, lines, select, self.move)

    def _title(self, pane: Pane, is_selected: bool, width: int) -> Line:
        signs = ""
        if pane in self.state.marked:
            signs += "+ "
        if pane.unread and not is_stale(pane):
            signs += "• "
        name = (Span(signs, TITLE), *name_line(pane, _name_style(pane, is_selected)))
        waited = Span(f" {time_in_state(pane, self.state.now)}", MUTED)
        return (*shorten(name, width - _BADGE_ROOM), gap(), pane_chip(pane), waited)

    def _note(self, pane: Pane, is_selected: bool) -> Line:
        position = f"{self._cursor + 1}/{len(self.state.agents.wall_order)}" if is_selected else None
        facts = safe_span(join_present(" · ", (pane.agent, bare_credential(pane), position)), MUTED)
        if is_stale(pane):
            return join_spans([silence_span(pane, self.state.now), facts], gap(2))
        plan = plan_span(pane, self.state.now)
        queue = queue_span(pane.waiting_prompts, pane.is_queue_held)
        return join_spans([queue, plan, failed_subagents(pane), facts], gap(2))

    def _mirror(self, pane: Pane, region: Region) -> list[Line]:
        width = region.width - 2
        height = region.height - 2
        if not has_pane(pane):
            return placeholder(why_no_screen(self.state, pane), width, height)
        screen = self.state.update.screens.get(pane.id)
        if screen is None:
            return placeholder(why_no_picture(self.state, pane), width, height)
        lines = [crop(screen.lines[row], 0, width) for row in rows_to_show(screen, height, cited_row(pane))]
        return list(map(dimmed, lines)) if is_stale(pane) else lines


def _name_style(pane: Pane, is_selected: bool) -> CellStyle:
    if is_selected:
        return TITLE
    return MUTED if is_stale(pane) else STRONG


def _border(pane: Pane, is_selected: bool) -> Border:
    if is_selected:
        return FOCUSED
    if is_in_need(pane):
        return UNFOCUSED._replace(style=pane_badge(pane).style)
    return UNFOCUSED


def _grid(area: Region, columns: int, rows: int) -> list[Region]:
    column_edges = [area.x + area.width * column // columns for column in range(columns + 1)]
    row_edges = [area.y + area.height * row // rows for row in range(rows + 1)]
    regions = []
    for top, bottom in pairwise(row_edges):
        for left, right in pairwise(column_edges):
            regions.append(Region.from_corners(left, top, right, bottom))
    return regions
