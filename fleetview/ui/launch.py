"""Running the console in the user's terminal, and leaving that terminal as it was."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.engine.fleet import Fleet
from fleetview.settings.schema import Settings
from fleetview.ui.crash import catch_task_crashes, catching_thread_crashes, crash_message
from fleetview.ui.live_app import LiveApp
from fleetview.ui.terminal import is_connected, silence_output

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)
# By default, a key would wait 5 ms at a time for the interpreter while the poller is busy.
SWITCH_INTERVAL = 0.0005


def run_console(
    open_fleet: Callable[[], Fleet], settings: Settings, *, read_only: bool = False, simulated: bool = False
) -> int:
    """Return the exit code, once the operator has quit, a signal has come or the terminal has gone.

    A crash is logged and told in one line, and its code is 1. A fleet that cannot be opened raises its own error.
    """
    app = LiveApp(open_fleet, settings, read_only, simulated)
    if not (is_connected() and sys.stderr.isatty()):
        raise UsageError(
            "the console needs a terminal: use `ssh -t`, or try `fleetview status` or `fleetview snapshot`"
        )
    # Otherwise each full collection would walk all that was imported, and a key would wait for it.
    gc.freeze()
    with _process_settings_restored(), catching_thread_crashes(app.crash):
        sys.setswitchinterval(SWITCH_INTERVAL)
        try:
            asyncio.run(_run(app))
        except Exception as error:
            app.crash(error)
        finally:
            if not is_connected():
                silence_output()
            app.close_fleets()
    failure = app.poller.failure
    if failure and not isinstance(failure, FleetviewError) and app.crashed_with is None:
        # The fleet failed as it was closed, when the app was not there to hear of it.
        app.crash(failure)
    if app.crashed_with:
        print(f"fleetview: {crash_message(app.crashed_with)}", file=sys.stderr)
        return 1
    if failure:
        raise failure
    return 0


@contextmanager
def _process_settings_restored() -> Iterator[None]:
    handlers = {number: signal.getsignal(number) for number in ENDING_SIGNALS}
    switch_interval = sys.getswitchinterval()
    try:
        yield
    finally:
        sys.setswitchinterval(switch_interval)
        for number, handler in handlers.items():
            signal.signal(number, handler)


async def _run(app: LiveApp) -> None:
    loop = asyncio.get_running_loop()
    catch_task_crashes(loop, app.crash)

    def end(*_: object) -> None:
        # The loop stands still while a tmux client has the terminal, so this cannot be one of the loop's handlers.
        if app.tmux_client:
            app.tmux_client.terminate()
        if not loop.is_closed():
            loop.call_soon_threadsafe(app.leave)

    for number in ENDING_SIGNALS:
        signal.signal(number, end)
    await app.run_async()
