"""The calls that report on the usage of one tmux server."""

from collections.abc import Mapping, Sequence

from fleetview.core.model.usage import Grouping, Rates, UsageReport, UsageRow
from fleetview.engine.local.base import Calls

_PATIENCE = 10.0  # seconds for which a report first counts what is yet to be counted


class UsageCalls(Calls):
    """They change nothing, but for the watching and the counting that they do."""

    def usage(self, by: Grouping, since: float | None = None, zone: str | None = None) -> Sequence[UsageRow]:
        return self.usage_report(by, since, zone, {}).rows

    def usage_report(
        self,
        by: Grouping,
        since: float | None,
        zone: str | None,
        prices: Mapping[str, Rates],
        without: Sequence[int] = (),
    ) -> UsageReport:
        from fleetview.engine.usage.catching_up import catch_up
        from fleetview.engine.usage.report import usage_report

        with self._current(needs_history=True):
            pass  # the lease is given up before the counting, so that no verdict waits for that
        if not without:
            catch_up(self._monitor, _PATIENCE)
        return usage_report(self._monitor, by, since, zone, prices, without)

    def responses_made(self, keys: Sequence[int]) -> Sequence[int]:
        with self._current(needs_history=True):
            return [key for ledger in self._monitor.ledgers.both for key in ledger.usage.made_here(keys)]
