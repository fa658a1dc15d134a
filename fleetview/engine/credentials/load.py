"""How many agents each credential has, here and on the other hosts that share its account."""

from collections.abc import Iterable

from fleetview.core.credentials.names import Credentials
from fleetview.core.credentials.ranking import Load
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.fact import AccountLoad
from fleetview.host.liveness import is_alive
from fleetview.host.processes import ProcessTable
from fleetview.ledger.ledger import Ledger


def load_here(ledger: Ledger, credentials: Credentials, candidates: Iterable[CredentialState]) -> Load:
    """The living agents on every tmux server, and those that were launched and show in no pane yet."""
    load = Load()
    counted = set()
    for occupant in ledger.runs.occupants():
        name = credentials.present_name(occupant.credential)
        process = occupant.process
        if name and process and is_alive(process):
            counted.add(process.pid)
            load.count(name, occupant.state)

    table = ProcessTable()
    for state in candidates:
        for launched in filter(is_alive, state.launched):
            # It may be a wrapper, whose agent is its child.
            if not any(process.pid in counted for process in table.family(launched.pid)):
                load.agents[state.name] += 1
    return load


def load_elsewhere(ledger: Ledger, now: float) -> list[AccountLoad]:
    """Containers that share a ledger also keep each other's reports in it, so this host's own may be there."""
    reports = [report for report in ledger.loads.current(now) if report.host_id != ledger.host_id]
    return [account for report in reports for account in report.accounts]


def load_everywhere(ledger: Ledger, credentials: Credentials, now: float) -> Load:
    here = load_here(ledger, credentials, credentials.by_name.values())
    return here.over_accounts(credentials.by_name, load_elsewhere(ledger, now))
