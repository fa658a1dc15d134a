"""This host's report of its load."""

from msgspec.structs import replace

from fleetview.core.model.fact import LOAD_LIFETIME, AccountLoad, HostLoad
from fleetview.engine.credentials.load import load_here
from fleetview.engine.credentials.reading import read_credentials
from fleetview.host.clock import Clock
from fleetview.ledger.ledger import Ledger
from fleetview.settings.schema import Settings

_RENEW_AFTER = LOAD_LIFETIME / 3


class OwnLoad:
    """It is not stored, so a host that may not write reports too.

    A serial is the time of its report, so that the reports of this host's several processes fall into one order.
    """

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._report: HostLoad | None = None
        self._reported_at = 0.0
        self._counted_at = 0.0
        self._mark: object = None

    @property
    def serial(self) -> int:
        return self._report.serial if self._report else 0

    def report(self) -> HostLoad | None:
        """None once it has run out, which is how a host with no agents stays silent."""
        seconds_left = round(LOAD_LIFETIME - abs(self._clock.now() - self._reported_at), 1)
        return replace(self._report, seconds_left=seconds_left) if self._report and seconds_left > 0 else None

    def refresh(self, ledger: Ledger) -> None:
        """Make a new report if the load has changed, or the last is growing old."""
        now = self._clock.now()
        mark = (ledger.host_id, ledger.runs.change_mark(), ledger.credentials.revisions())
        is_old = abs(now - self._reported_at) >= _RENEW_AFTER
        must_renew = is_old and self._report is not None and bool(self._report.accounts)
        if mark == self._mark and not must_renew and abs(now - self._counted_at) < _RENEW_AFTER:
            return
        accounts = self._count(ledger)
        self._mark = mark
        self._counted_at = now
        if must_renew or self._report is None or accounts != self._report.accounts:
            serial = max(self.serial + 1, int(now * 1000))
            self._report = HostLoad(ledger.host_id, serial, LOAD_LIFETIME, accounts)
            self._reported_at = now

    def _count(self, ledger: Ledger) -> tuple[AccountLoad, ...]:
        credentials = read_credentials(ledger, self._settings)
        if not any(state.account for state in credentials.by_name.values()):
            return ()
        sums = load_here(ledger, credentials, credentials.by_name.values()).of_accounts(credentials.by_name)
        return tuple(sums[account] for account in sorted(sums))
