"""Where a front end gets its `Fleet`."""

from fleetview.engine.fleet import Fleet
from fleetview.engine.merged import MergedFleet
from fleetview.engine.options import FleetOptions, Scope

__all__ = ["FleetOptions", "Scope", "open_fleet", "serve_stdio"]


def open_fleet(options: FleetOptions) -> Fleet:
    """Fails at once if the user's screen rules have a mistake. Nothing else is touched until the first call."""
    return MergedFleet(options)


def serve_stdio(options: FleetOptions) -> None:
    """Be a host for whoever is at the other end of standard input and output, until they have gone."""
    from fleetview.engine.hosts.serve import serve

    serve(options)
