"""The real Textual app on a fake fleet, with no terminal and no threads, driven from synchronous tests.

Each input is followed by a poll and a frame.
"""

import asyncio
import time

from textual import events
from textual.geometry import Size
from textual.keys import key_to_character

from fleetview.settings.schema import ConsoleSettings, Settings
from fleetview.ui.app import ConsoleApp
from fleetview.ui.input_queue import wait_for_messages
from fleetview.ui.lines.colours import Depth
from fleetview.ui.lines.frame import flatten
from fleetview.ui.lines.text import text_of
from fleetview.ui.snapshot.capture import capture_screen
from tests.ui.fake_fleet import FakeFleet

running_operators = []


def key_event(name):
    """What Textual makes of a key, which is named as in the settings."""
    if len(name) == 1:
        return events.Key(name, name)
    name = name.replace("ctrl+]", "ctrl+right_square_bracket")
    return events.Key(name, key_to_character(name))


def mouse_event(kind, x, y):
    button = 1 if kind in (events.MouseDown, events.MouseUp) else 0
    return kind(None, x, y, 0, 0, button, shift=False, meta=False, ctrl=False, screen_x=x, screen_y=y)


def click_events(x, y):
    return [mouse_event(events.MouseDown, x, y), mouse_event(events.MouseUp, x, y)]


def wheel_event(x, y, by):
    return mouse_event(events.MouseScrollDown if by > 0 else events.MouseScrollUp, x, y)


class RecordingApp(ConsoleApp, inherit_bindings=False):
    """It notes what would take the terminal away, and goes on running."""

    has_left = False
    handed_to = None

    def leave(self):
        self.has_left = True

    def hand_over(self, command, hint=""):
        self.handed_to = command


class Operator:
    """A fixture in `conftest.py` closes every one at the end of its test."""

    def __init__(self, fleet=None, size=(200, 50), keys=None, read_only=False, depth=Depth.FULL, **console):
        self.fleet = fleet or FakeFleet()
        settings = Settings(keys=keys or {}, console=ConsoleSettings(**console))
        self.app = RecordingApp(settings, self._run_job, read_only, depth=depth)
        self.state = self.app.state
        self.controller = self.app.controller
        self._seconds = 0.0  # Only `wait` lets time pass.
        self.state.answer_guard.clock = lambda: self._seconds
        self._runner = asyncio.Runner()
        self._session = self.app.run_test(size=size)
        self._runner.run(self._session.__aenter__())
        running_operators.append(self)
        self.look()

    def close(self):
        with self._runner:
            self._runner.run(self._session.__aexit__(None, None, None))

    def _run_job(self, job):
        reply = job.run(lambda: self.fleet)
        reply()

    def _run(self, coroutine):
        """A crash of the app fails the test with its own traceback."""

        async def watch():
            task = asyncio.create_task(coroutine)
            deadline = time.monotonic() + 30
            while not task.done() and not self.app.crashed_with:
                assert time.monotonic() < deadline, "the console hangs"
                await asyncio.wait([task], timeout=0.05)
            if self.app.crashed_with:
                task.cancel()
                raise self.app.crashed_with
            return task.result()

        return self._runner.run(watch())

    def _call(self, function):
        async def inside_the_loop():
            function()

        self._run(inside_the_loop())
        return self

    def look(self):
        """Poll until the console has all that it asks for."""
        return self._call(self._poll)

    def _poll(self):
        for _ in range(500):
            subscription = self.controller.subscription
            self.fleet.poll()
            self.state.apply(self.fleet.fetch(subscription))
            self.app.redraw()
            if self.controller.subscription == subscription:
                return
        raise AssertionError("the console never stops asking")

    def send(self, *burst):
        """All the events arrive at once, as when they are typed ahead."""

        async def deliver():
            for event in burst:
                event.time = self._seconds
                event.set_sender(self.app)
                self.app.post_message(event)
            await wait_for_messages(self.app)
            while self.app.input_queue.unfinished:
                await asyncio.sleep(0)

        self._run(deliver())
        return self.look()

    def press(self, *keys):
        for key in keys:
            self.send(key_event(key))
        return self

    def write(self, text):
        return self.press(*("space" if char == " " else char for char in text))

    def paste(self, text):
        return self.send(events.Paste(text))

    def click(self, text):
        return self.send(*click_events(*self.find(text)))

    def scroll(self, text, by):
        return self.send(wheel_event(*self.find(text), by))

    def resize(self, width, height):
        return self.send(events.Resize(Size(width, height), Size(width, height)))

    def select(self, name):
        self.controller.navigation.reveal(next(pane.id for pane in self.state.roster if pane.name == name))
        return self.look()

    def wait(self, seconds):
        for _ in range(round(seconds * 2)):
            self._seconds += 0.5
            self._call(lambda: self.app.tick(0.5))
        return self

    def find(self, text):
        rows = self.rows
        assert any(text in row for row in rows), "\n".join(rows)
        y, row = next((y, row) for y, row in enumerate(rows) if text in row)
        return row.index(text), y

    @property
    def painted(self):
        """The lines in real colours, as Textual would send them to the terminal."""

        async def capture():
            # Textual passes a new size on after a short delay.
            while self.app.screen.outer_size != self.app.size:
                await asyncio.sleep(0.005)
            return await capture_screen(self.app)

        return self._run(capture())

    @property
    def rows(self):
        # Without a dialog the frame is the whole screen, and there is no need to wait for a paint.
        lines = self.painted if self.app.overlay else flatten(self.controller.tiles)
        return [text_of(line) for line in lines]

    @property
    def screen(self):
        return "\n".join(self.rows)

    @property
    def selected(self):
        return self.state.pane.name

    @property
    def listed(self):
        return [pane.name for pane in self.state.agents.panes]
