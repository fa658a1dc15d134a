"""A glance at the tmux servers that a command does not cover."""

from contextlib import closing

from msgspec.structs import replace

from fleetview.core.model.ids import LOCAL_HOST, SourceId
from fleetview.core.model.view import Pane
from fleetview.core.qualifying import Qualifier
from fleetview.engine.hosts.local_host import LocalHost
from fleetview.engine.options import FleetOptions
from fleetview.host.servers import is_listening
from fleetview.host.tmux import Server

_PATIENCE = 2.5


def needing_operator_elsewhere(options: FleetOptions) -> list[Pane]:
    with closing(LocalHost(replace(options, read_only=True), finds_servers=True)) as host:
        running = [server for server in host.servers() if server and is_listening(Server.called(server).socket)]
        if not running:
            return []
        from fleetview.host.threads import for_each

        def look(server: str) -> list[Pane]:
            with host.fleet(server, warn=lambda _warning: None) as fleet:
                view = fleet.view()
            qualifier = Qualifier(SourceId(LOCAL_HOST, server))
            return [qualifier.pane(pane) for pane in view.panes if pane.needs_operator and not view.stale]

        found, _ = for_each(running, look, _PATIENCE)
        return [pane for panes in found.values() for pane in panes]
