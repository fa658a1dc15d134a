"""The usage of many servers as one report, in which nothing is summed twice."""

from collections.abc import Callable, Mapping, Sequence

from fleetview.core.model.ids import SourceId
from fleetview.core.model.usage import Grouping, UsageReport, UsageRow
from fleetview.engine.hosts.host import ServerFleet
from fleetview.engine.merged.base import Calls


class UsageCalls(Calls):
    """The servers of one host share a ledger, which charges a response once. Two hosts may each have charged it."""

    def usage(self, by: Grouping, since: float | None = None, zone: str | None = None) -> Sequence[UsageRow]:
        from fleetview.host.environment import own_zone_name

        zone = zone or (None if self._sources.is_single else own_zone_name())

        def report_of(fleet: ServerFleet, without: Sequence[int] = ()) -> UsageReport:
            return fleet.usage_report(by, since, zone, self._options.settings.prices, without)

        answers = self._sources.reported(self._sources.ask_everywhere(report_of, with_ended=True))
        return self._summed(answers, report_of, by)

    def _summed(
        self,
        answers: Mapping[SourceId, UsageReport],
        report_of: Callable[[ServerFleet, Sequence[int]], UsageReport],
        by: Grouping,
    ) -> Sequence[UsageRow]:
        from fleetview.core.usage.rows import qualified, summed

        reports = _once_each(answers)
        repeats = self._repeats(reports)
        if repeats:
            again = self._sources.ask_each(repeats, lambda source, fleet: report_of(fleet, repeats[source]))
            self._sources.warn_of(again.failures.values())
            reports = {source: report for source, report in reports.items() if source not in repeats}
            reports.update(again.results)
        return summed((qualified(row, by, source) for source, report in reports.items() for row in report.rows), by)

    def _repeats(self, reports: Mapping[SourceId, UsageReport]) -> dict[SourceId, list[int]]:
        """The responses that each source must leave out. Each stays with the host that made it, or else the first."""
        inherited = sorted({key for report in reports.values() for key in report.inherited})
        one_of_each_host = {source.host: source for source in reversed(list(reports))}.values()
        if not inherited or len(one_of_each_host) == 1:
            return {}
        made = self._sources.ask_each(one_of_each_host, lambda _, fleet: fleet.responses_made(inherited))
        self._sources.warn_of(made.failures.values())
        taken = {key for keys in made.results.values() for key in keys}
        repeats = {}
        for source, report in reports.items():
            repeated = [key for key in report.inherited if key in taken]
            if repeated:
                repeats[source] = repeated
            taken.update(report.inherited)
        return repeats


def _once_each(reports: Mapping[SourceId, UsageReport]) -> dict[SourceId, UsageReport]:
    """Settings that several machines share may name this one as a host."""
    first_with: dict[str, SourceId] = {}
    for source, report in reports.items():
        first_with.setdefault(report.origin, source)
    return {source: reports[source] for source in first_with.values()}
