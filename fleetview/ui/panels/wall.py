"""A grid of live mirrors."""

from functools import partial

from textual.geometry import Region

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.draw.badges import badge_of, chip_of
from fleetview.ui.draw.boxes import FOCUSED, RESTING, box, placard
from fleetview.ui.draw.inks import MUTED, STRONG, TITLE
from fleetview.ui.draw.lines import crop, gap, join, say, shorten
from fleetview.ui.draw.mirror import cited_row, telling_rows
from fleetview.ui.draw.phrases import time_in_state
from fleetview.ui.draw.table import keep_in_view
from fleetview.ui.frame import Layer
from fleetview.ui.panels.fleet import failures
from fleetview.ui.panels.panel import why_no_panes
from fleetview.ui.session import Session

TILE_WIDTH, TILE_HEIGHT = 48, 13


class Wall:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.shown: tuple[str, ...] = ()
        self.page = self._across = 1
        self._top = 0

    @property
    def _cursor(self) -> int:
        return next((n for n, pane in enumerate(self.session.roster.tiles) if pane.id == self.session.selected), 0)

    def move(self, by: int) -> None:
        self.pan(by * self._across)

    def pan(self, by: int) -> None:
        if panes := self.session.roster.tiles:
            self.session.selected = panes[max(0, min(self._cursor + by, len(panes) - 1))].id

    def layers(self, area: Region) -> list[Layer]:
        panes = self.session.roster.tiles
        if not panes:
            self.shown = ()
            why = placard(why_no_panes(self.session), area.width - 2, area.height - 2)
            return [Layer(area, box(why, area.width, area.height, FOCUSED, (Span("Wall", TITLE),)))]
        self._across = min(max(2 if area.width >= 80 else 1, area.width // TILE_WIDTH), int(len(panes) ** 0.5 + 0.99))
        rows = -(-len(panes) // self._across)
        self.page = min(rows, max(2 if area.height >= 16 else 1, area.height // TILE_HEIGHT))
        self._top = keep_in_view(self._top, self._cursor // self._across, self.page, rows)
        shown = panes[self._top * self._across :][: self.page * self._across]
        self.shown = tuple(pane.id for pane in shown)
        regions = _grid(area, self._across, self.page)
        spare = [Layer(region, [(gap(region.width),)] * region.height) for region in regions[len(shown) :]]
        return [*map(self._tile, shown, regions), *spare]

    def _tile(self, pane: Pane, region: Region) -> Layer:
        session, chosen = self.session, pane.id == self.session.selected
        border = FOCUSED if chosen else RESTING._replace(ink=badge_of(pane).ink) if pane.needs_operator else RESTING
        signs = Span("+ " * (pane.id in session.marked) + "• " * pane.unread, TITLE)
        name = shorten((signs, say(pane.name, TITLE if chosen else STRONG)), region.width - 27)
        title = (*name, gap(), chip_of(pane), Span(f" {time_in_state(pane, session.now)}", MUTED))
        place = f"{self._cursor + 1}/{len(session.roster.tiles)}" if chosen else None
        note = say(" · ".join(filter(None, (pane.agent, pane.credential, place))), MUTED)
        notes = join([(failures(pane),), (note,)], gap(2))
        lines = box(self._mirror(pane, region), region.width, region.height, border, title, notes)
        return Layer(region, lines, partial(self._choose, pane.id), self.move)

    def _mirror(self, pane: Pane, region: Region) -> list[Line]:
        if (picture := self.session.news.pictures.get(pane.id)) is None:
            return placard(self.session.news.trouble, region.width - 2, region.height - 2)
        rows = telling_rows(picture, region.height - 2, cited_row(pane))
        return [crop(picture.lines[row], 0, region.width - 2) for row in rows]

    def _choose(self, pane: str, x: int, y: int) -> None:
        self.session.selected = pane


def _grid(area: Region, across: int, down: int) -> list[Region]:
    xs = [area.x + area.width * column // across for column in range(across + 1)]
    ys = [area.y + area.height * row // down for row in range(down + 1)]
    return [Region.from_corners(xs[c], ys[r], xs[c + 1], ys[r + 1]) for r in range(down) for c in range(across)]
