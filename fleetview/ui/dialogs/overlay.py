"""What every screen over the panels shares: the style sheet, and the live panels behind it."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from rich.cells import cell_len, set_cell_size
from textual import events
from textual.screen import ModalScreen

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import FleetView
from fleetview.ui.lines.frame import Tile, flatten
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import BORDER
from fleetview.ui.lines.surface import Surface
from fleetview.ui.panels.layout import SMALLEST

if TYPE_CHECKING:
    from fleetview.ui.app import ConsoleApp

ResultT = TypeVar("ResultT")
_EMOJI_SELECTOR = "\ufe0f"


class Overlay(ModalScreen[ResultT]):
    """A modal screen that draws the panels itself, on a backdrop that its subclass must compose first.

    A translucent screen would do without one, but Textual then renders the whole screen below for each change in it.
    """

    CSS_PATH = Path(__file__).parent / "dialogs.tcss"
    DEFAULT_CLASSES = "overlay"
    COVERS_PANELS: ClassVar[bool] = True

    @property
    def console_app(self) -> "ConsoleApp":
        return cast("ConsoleApp", self.app)

    @property
    def takes_several_lines(self) -> bool:
        """Whether the field that has the focus does."""
        return False

    @cached_property
    def backdrop(self) -> Surface:
        return Surface(self.console_app.painter)

    def box_width(self, wanted: int) -> int:
        """A terminal that is too narrow cuts the box off. Textual's text fields fail if they are given no room."""
        return clamp(wanted, SMALLEST.width - 2, self.app.size.width - 2)

    def show_frame(self, tiles: Sequence[Tile]) -> None:
        lines = flatten(tiles)
        if self.COVERS_PANELS:
            # The status line stays bright: a dialog must not hide that the picture has gone stale.
            lines[1:] = map(_faded, lines[1:])
        self.backdrop.show(Tile(self.app.size.region, lines))

    def follow(self, view: FleetView) -> None:
        """It is given the latest view with each frame. Most show only what they were opened with."""

    def on_screen_suspend(self) -> None:
        # Textual keeps the rendered lines of its last thousand widgets, even of closed ones. A refresh drops them.
        for widget in self.query("*"):
            widget.refresh()

    def yield_to_panels(self, event: events.MouseEvent) -> bool:
        """Return whether the panels behind should get this event in place of this screen."""
        return False


@lru_cache(maxsize=256)
def _faded(line: Line) -> Line:
    """The spans stay apart, so that the backdrop can tell which end of a row has not changed."""
    spans = []
    for text, _ in line:
        if _EMOJI_SELECTOR in text:
            # Rich loses a cell when a dialog's edge cuts such an emoji in two, so it is shown as plain text.
            text = set_cell_size(text.replace(_EMOJI_SELECTOR, " "), cell_len(text))
        spans.append(Span(text, BORDER))
    return tuple(spans)
