"""Keys, pastes and clicks, handled strictly one after another.

Each of Textual's widgets has a message queue of its own, so a key that is typed ahead could overtake the key before
it. It might arrive before its dialog has opened, or go to a dialog that is about to close. So input waits here until
the previous event has had all of its effects.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

# No event's effects take nearly so many steps. The limit keeps a stream of updates from holding the keys up for ever.
_MOST_ROUNDS = 50
_WORKER_POLL_SECONDS = 0.002


class InputQueue:
    """Hands each event to `handle`, and waits for that to return before the next."""

    def __init__(self, handle: Callable[[events.Event], Awaitable[None]]) -> None:
        self._handle = handle
        self._events: asyncio.Queue[events.Event] = asyncio.Queue()
        self.unfinished = 0

    def put(self, event: events.Event) -> None:
        self.unfinished += 1
        self._events.put_nowait(event)

    async def run(self) -> None:
        while True:
            await self._handle(await self._events.get())
            self.unfinished -= 1


async def wait_for_messages(app: App[Any]) -> None:
    """Wait until neither the app nor anything on its top screen has a message left to handle."""
    for _ in range(_MOST_ROUNDS):
        screen = app.screen
        # The app and the screen are always asked, since they may be in the middle of opening or closing a dialog.
        await _flush([*_busy_widgets(app), screen, app])
        is_quiet = not (app.message_queue_size or screen.message_queue_size or _busy_widgets(app))
        if is_quiet and app.screen is screen:
            return


def _busy_widgets(app: App[Any]) -> list[MessagePump]:
    return [widget for widget in app.screen.walk_children() if widget.is_running and widget.message_queue_size]


async def _flush(pumps: list[MessagePump]) -> None:
    """Wait for each in turn to handle what it has been sent so far."""
    for pump in pumps:
        reached = asyncio.Event()
        if pump.call_later(reached.set):
            await reached.wait()


async def wait_for_workers(app: App[Any]) -> None:
    """Wait for the top screen's background work, which is the palette's search."""
    while any(worker.node is app.screen and not worker.is_finished for worker in app.workers):
        await asyncio.sleep(_WORKER_POLL_SECONDS)
