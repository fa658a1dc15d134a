"""What every screen over the panels shares: the style sheet, and the live panels behind it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from textual import events
from textual.screen import ModalScreen

from fleetview.core.model.screen import Span
from fleetview.ui.lines.frame import Tile, flatten
from fleetview.ui.lines.styles import BORDER
from fleetview.ui.lines.surface import Surface
from fleetview.ui.lines.text import text_of

if TYPE_CHECKING:
    from fleetview.ui.app import ConsoleApp

ResultT = TypeVar("ResultT")


class Overlay(ModalScreen[ResultT]):
    """A modal screen that draws the panels itself, on a backdrop that its subclass must compose first.

    A translucent screen would do without one, but Textual then renders the whole screen below for each change in it.
    """

    CSS_PATH = Path(__file__).parent / "dialogs.tcss"
    DEFAULT_CLASSES = "overlay"
    COVERS_PANELS: ClassVar[bool] = True
    TAKES_SEVERAL_LINES: ClassVar[bool] = False

    @property
    def console_app(self) -> "ConsoleApp":
        return cast("ConsoleApp", self.app)

    @cached_property
    def backdrop(self) -> Surface:
        return Surface(self.console_app.painter)

    def show_frame(self, tiles: Sequence[Tile]) -> None:
        lines = flatten(tiles)
        if self.COVERS_PANELS:
            # The status line stays bright: a dialog must not hide that the picture has gone stale.
            lines[1:] = [(Span(text_of(line), BORDER),) for line in lines[1:]]
        self.backdrop.show(Tile(self.app.size.region, lines))

    def yield_to_panels(self, event: events.MouseEvent) -> bool:
        """Return whether the panels behind should get this event in place of this screen."""
        return False
