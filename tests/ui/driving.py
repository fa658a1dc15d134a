"""A console on a fake fleet, with no terminal and no threads: each key is followed by a look and a frame."""

from textual.geometry import Size

from fleetview.ui.actions import load_keymap
from fleetview.ui.console import Console
from fleetview.ui.desk import Desk
from fleetview.ui.draw.lines import text_of
from fleetview.ui.feed import gather
from fleetview.ui.frame import flatten
from fleetview.ui.keys import Key
from fleetview.ui.session import Session
from tests.ui.fake_fleet import FakeFleet


class Operator:
    def __init__(self, fleet=None, size=(200, 50), keys=None, read_only=False):
        self.fleet, self.size = fleet or FakeFleet(), Size(*size)
        self.clipboard = self.guest = None
        self.has_left = False
        self.session = Session(load_keymap(keys or {}), self._run, read_only, False)
        self.console = Console(Desk(self.session, self))
        self.look()

    def _run(self, errand):
        errand.run(lambda: self.fleet)()

    def copy_to_clipboard(self, text):
        self.clipboard = text

    def hand_over(self, command):
        self.guest = command

    def leave(self):
        self.has_left = True

    def look(self):
        """Go on until the console has all that it wishes for."""
        for _ in range(500):
            wish = self.console.wish
            self.session.take(gather(self.fleet, self.fleet.look(), wish, self.session.news))
            self.console.draw(self.size)
            if self.console.wish == wish:
                return self
        raise AssertionError("the console never stops asking")

    def press(self, *keys):
        for key in keys:
            self.console.press(Key(key))
            self.console.draw(self.size)
            self.look()
        return self

    def write(self, text):
        return self.press(*("space" if char == " " else char for char in text))

    def select(self, name):
        self.console.desk.reveal(next(pane.id for pane in self.fleet.view.panes if pane.name == name))
        return self.look()

    def find(self, text):
        y, row = next((y, row) for y, row in enumerate(self.rows) if text in row)
        return row.index(text), y

    def click(self, text):
        self.console.click(*self.find(text))
        return self.look()

    def wait(self, seconds):
        for _ in range(seconds * 2):
            self.console.tick(0.5)
        self.console.draw(self.size)
        return self

    @property
    def lines(self):
        return flatten(self.console.layers, *self.size)

    @property
    def rows(self):
        return list(map(text_of, self.lines))

    @property
    def screen(self):
        return "\n".join(self.rows)

    @property
    def selected(self):
        return self.session.pane.name

    @property
    def listed(self):
        return [pane.name for pane in self.session.roster.panes]
