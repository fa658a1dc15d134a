"""Checking this machine, for `hosts`."""

import shutil
from importlib.metadata import version
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fleetview.core.model.ids import LOCAL_HOST
from fleetview.core.model.source import HostReport, SourceState
from fleetview.core.model.view import FleetView
from fleetview.core.status.remarks import unrecorded_words
from fleetview.engine.options import FleetOptions
from fleetview.host.machine import this_machine
from fleetview.host.threads import for_each

if TYPE_CHECKING:
    from fleetview.engine.hosts.local_host import LocalHost

_INSTALL_TMUX = "run `brew install tmux` or `sudo apt install tmux` there"


def report_on(host: "LocalHost", options: FleetOptions) -> HostReport:
    report = HostReport(LOCAL_HOST, release=version("fleetview"), read_only=options.read_only)
    if not shutil.which("tmux"):
        return replace(report, state=SourceState.ATTENTION, error="tmux is not on the PATH", advice=_INSTALL_TMUX)

    def look(server: str | None) -> FleetView:
        with host.fleet(server, warn=lambda _warning: None) as fleet:
            return fleet.view()

    views, failures = for_each(host.servers(), look)
    warnings = [str(failure) for failure in failures.values()]
    for view in views.values():
        warnings += _warnings_about(view, options)
    database_trouble = host.sharing.database_trouble()
    if database_trouble:
        warnings.append(database_trouble)
    machine = this_machine()
    panes = [pane for view in views.values() for pane in view.panes]
    return replace(
        report,
        sockets=tuple(view.socket for view in views.values() if not view.no_server),
        agents=len(panes),
        need_operator=len([pane for pane in panes if pane.needs_operator]),
        has_database=options.settings.shared.database is not None,
        database_trouble=database_trouble,
        machine=f"{machine.boot} {machine.namespace}",
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _warnings_about(view: FleetView, options: FleetOptions) -> list[str]:
    warnings = []
    if view.stale:
        warnings.append(f"{view.socket}: {view.stale}")
    if view.ledger_trouble:
        warnings.append(unrecorded_words(view.ledger_trouble))
    has_work = bool(view.panes or view.lost) or view.socket == options.server.socket
    if options.settings.recovery.switches and has_work and not view.has_daemon:
        warnings.append("recovery is on, but no daemon runs, so it stops with the console: run `fleetview daemon`")
    return warnings
