"""Which agents a fleet has, and with what rights."""

from collections.abc import Callable

from msgspec import Struct

from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings


class Scope(Struct, frozen=True):
    """Which sources a fleet has. A name that carries its host can be used in any scope."""

    every_server: bool = False  # of this machine, and not only the one in the options
    every_host: bool = False
    only_host: str | None = None

    @classmethod
    def of(cls, everything: bool, is_server_named: bool, only_host: str | None = None) -> "Scope":
        """From `--all`, whether there is `-S` or `-L`, and `--host`."""
        is_wide = everything or only_host is not None
        return cls(is_wide and not is_server_named, everything and only_host is None, only_host)


def _ignore(_warning: str) -> None:
    """For a caller that reads the view's own `stale`, `ledger_trouble` and `sources`."""


class FleetOptions(Struct, frozen=True):
    """All that a fleet is opened with."""

    server: Server
    settings: Settings
    read_only: bool = False
    is_console: bool = False  # its own pane is left out, and its view has the latest events
    warn: Callable[[str], object] = _ignore  # is told of trouble that does not stop a call, from any thread
    carries_out_orders: bool = False  # while it is polled, or its events are read
    is_server_named: bool = False  # by -S or -L, so that not even a name reaches this machine's other servers
    scope: Scope = Scope()
    waits_for_hosts: bool = False  # in `poll` and `fetch`, as a snapshot must and a console must not
