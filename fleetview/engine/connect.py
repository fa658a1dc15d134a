"""Where a front end gets its `Fleet`."""

from collections.abc import Callable

from msgspec import Struct

from fleetview.engine.context import Context
from fleetview.engine.fleet import Fleet
from fleetview.engine.local import LocalFleet
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings


class Scope(Struct, frozen=True):
    """Which sources a fleet has. A name that carries its host can be used in any scope."""

    every_server: bool = False  # of this machine, and not only the one in the options
    every_host: bool = False
    only_host: str | None = None


class FleetOptions(Struct, frozen=True):
    """Which agents, and with what rights."""

    server: Server
    settings: Settings
    read_only: bool = False
    is_console: bool = False  # its own pane is left out, and its view has the latest events
    warn: Callable[[str], object] | None = None  # is told of trouble that does not stop a call
    carries_out_orders: bool = False  # while it is polled, or its events are read
    scope: Scope = Scope()
    waits_for_hosts: bool = False  # in `poll` and `fetch`, as a snapshot must and a console must not


def open_fleet(options: FleetOptions) -> Fleet:
    """Fails at once if the user's screen rules have a mistake. Nothing else is touched until the first call."""
    context = Context(options.server, options.settings, options.read_only, options.warn)
    context.rules.check()
    return LocalFleet(context, options.is_console, options.carries_out_orders)
