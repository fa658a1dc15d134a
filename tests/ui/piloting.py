"""The live app, with its threads, under Textual's Pilot."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager, closing

from fleetview.settings.schema import Settings
from fleetview.ui.input_queue import wait_for_messages
from fleetview.ui.lines.text import text_of
from fleetview.ui.live_app import LiveApp
from fleetview.ui.snapshot.capture import screen_lines
from tests.ui.driving import key_event


def piloted(test):
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


class LiveConsole:
    def __init__(self, pilot, open_fleet):
        self.pilot = pilot
        self.app = pilot.app
        self._open_fleet = open_fleet

    @property
    def rows(self):
        """What Textual would send to the terminal, not what the console meant to draw."""
        return [text_of(line) for line in screen_lines(self.app)]

    async def send(self, *burst):
        for event in burst:
            event.set_sender(self.app)
            self.app.post_message(event)
        await wait_for_messages(self.app)
        await self.until(lambda: not self.app.input_queue.unfinished)

    async def press(self, *keys):
        await self.send(*map(key_event, keys))

    async def until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert self.app.crashed_with is None
            assert time.monotonic() < deadline, "\n".join(self.rows)
            await asyncio.sleep(0.02)

    async def see(self, *words):
        await self.until(lambda: any(all(word in row for word in words) for row in self.rows))

    def ledger(self, read):
        with closing(self._open_fleet()) as fleet:
            return read(fleet)


@asynccontextmanager
async def running(open_fleet, settings=None):
    app = LiveApp(open_fleet, settings or Settings())
    try:
        async with app.run_test(size=(200, 50)) as pilot:
            yield LiveConsole(pilot, open_fleet)
    finally:
        app.close_fleets()
    assert (app.poller.failure, app.crashed_with) == (None, None)
