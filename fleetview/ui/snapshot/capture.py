"""Reading back what an app without a terminal would show."""

import asyncio

from rich.color import Color

from fleetview.core.model.screen import Colour, Line
from fleetview.engine.fleet import Fleet
from fleetview.ui.app import ConsoleApp
from fleetview.ui.input_queue import wait_for_messages, wait_for_workers
from fleetview.ui.lines.segments import from_segments


def fetch_what_is_drawn(app: ConsoleApp, fleet: Fleet, most_rounds: int) -> None:
    """Do the poller's work. It takes rounds, because a short page of a conversation leads to a request for another."""
    state = app.state
    for _ in range(most_rounds):
        app.redraw()
        if app.controller.subscription == state.update.subscription:
            return
        state.apply(fleet.fetch(app.controller.subscription))
    app.redraw()


async def capture_screen(app: ConsoleApp) -> list[Line]:
    """The screen in real colours, once everything on it has been laid out."""
    await wait_for_messages(app)
    await wait_for_workers(app)
    # One layout can change a size and so ask for another.
    for _ in range(2):
        await wait_for_messages(app)
        refreshed = asyncio.Event()
        app.call_after_refresh(refreshed.set)
        await refreshed.wait()
    return screen_lines(app)


def screen_lines(app: ConsoleApp) -> list[Line]:
    """The screen as it is laid out at this moment."""
    # Textual's only public export is its own SVG, which needs a font from the network.
    return [from_segments(strip, _colour) for strip in app.screen._compositor.render_strips()]


def _colour(colour: Color) -> Colour:
    return colour.triplet.hex if colour.triplet else colour.number
