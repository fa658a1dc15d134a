"""The engine inside the test's own process, for tests that must control each of its passes."""

from contextlib import closing

from fleetview.engine.connect import FleetOptions, open_fleet
from fleetview.engine.context import Context
from fleetview.engine.local import LocalFleet
from fleetview.engine.monitor import Monitor
from fleetview.host.tmux import Server
from fleetview.settings.schema import load_settings


def monitor_of(tmux, settings=None, read_only=False):
    return closing(Monitor(Context(Server(tmux.socket), settings or load_settings(), read_only)))


def fleet_of(tmux, settings=None, **options):
    return closing(open_fleet(FleetOptions(Server(tmux.socket), settings or load_settings(), **options)))


def one_server_of(tmux, is_console=False):
    """Unlike a fleet it has no thread, so its view stays as it is between two polls."""
    return closing(LocalFleet(Context(Server(tmux.socket), load_settings()), is_console))
