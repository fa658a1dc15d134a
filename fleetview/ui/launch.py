"""Running the console in the user's terminal, and leaving that terminal as it was."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable

from fleetview.core.model.errors import UsageError
from fleetview.engine.fleet import Fleet
from fleetview.settings.schema import Settings
from fleetview.ui.app import FleetApp
from fleetview.ui.terminal import is_connected, silence_output

ENDINGS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)


def run_console(
    open_fleet: Callable[[], Fleet], settings: Settings, *, read_only: bool = False, simulated: bool = False
) -> int:
    """Return the exit code, once the operator has quit, a signal has come or the terminal has gone."""
    app = FleetApp(open_fleet, settings, read_only, simulated)
    if not (is_connected() and sys.stderr.isatty()):
        raise UsageError(
            "the console needs a terminal: use `ssh -t`, or try `fleetview status` or `fleetview snapshot`"
        )
    handlers = {number: signal.getsignal(number) for number in ENDINGS}
    interval = sys.getswitchinterval()
    # A key must not wait 5 ms at a time for the interpreter while the feed's thread is busy.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # or each full collection would walk all that was imported, and a key would wait for it
    try:
        asyncio.run(_run(app))
    finally:
        if not is_connected():
            silence_output()
        app.close_fleets()
        sys.setswitchinterval(interval)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if app.feed.failure:
        raise app.feed.failure
    return app.return_code or 0


async def _run(app: FleetApp) -> None:
    loop = asyncio.get_running_loop()

    def end(*_: object) -> None:
        if app.guest:
            app.guest.terminate()
        if not loop.is_closed():
            loop.call_soon_threadsafe(app.leave)

    for number in ENDINGS:
        signal.signal(number, end)
    await app.run_async()
