"""The Textual app under its Pilot."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager, closing

from fleetview.settings.schema import Settings
from fleetview.ui.app import FleetApp


def piloted(test):
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


class Cockpit:
    def __init__(self, pilot, open_fleet):
        self.pilot, self.app, self.press, self._open_fleet = pilot, pilot.app, pilot.press, open_fleet

    @property
    def rows(self):
        """What Textual would send to the terminal, not what the console meant to draw."""
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    async def until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, "\n".join(self.rows)
            await asyncio.sleep(0.02)

    async def see(self, *words):
        await self.until(lambda: any(all(word in row for word in words) for row in self.rows))

    def ledger(self, read):
        with closing(self._open_fleet()) as fleet:
            return read(fleet)


@asynccontextmanager
async def running(open_fleet, settings=None):
    app = FleetApp(open_fleet, settings or Settings())
    try:
        async with app.run_test(size=(200, 50)) as pilot:
            yield Cockpit(pilot, open_fleet)
    finally:
        app.close_fleets()
    assert app.feed.failure is None
