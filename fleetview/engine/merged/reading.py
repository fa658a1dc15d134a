"""The calls that read from a merged fleet."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from fleetview.core.credentials.headroom import with_shared_meters
from fleetview.core.credentials.ranking import best_of_picks
from fleetview.core.merging import QualifiedViews, as_only_view, merged_view
from fleetview.core.model.changes import ChangeSet
from fleetview.core.model.errors import FleetviewError, NoCredentialError
from fleetview.core.model.ids import HERE, Ref, SourceId
from fleetview.core.model.order import Order
from fleetview.core.model.recovery import Destination
from fleetview.core.model.source import HostReport, Source, SourceState
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Credential, Explanation, FleetView, Pane
from fleetview.core.model.worker import Worker
from fleetview.core.qualifying import Qualifier, once_each
from fleetview.core.source_words import from_source
from fleetview.core.status.remarks import unrecorded_words
from fleetview.engine.fleet import Health, WaitResult
from fleetview.engine.hosts.host import ServerFleet
from fleetview.engine.merged.addresses import grouped, locate_credential
from fleetview.engine.merged.base import Calls
from fleetview.engine.merged.results import qualified_wait

T = TypeVar("T")

_BETWEEN_PICKS = 1.0


class ReadingCalls(Calls):
    """A list covers every source in scope, and names those that are missing from it in a warning."""

    def status(self, needs_usage: bool = True) -> FleetView:
        self._exchange(is_for_every_host=True)
        if self._sources.is_single:
            view = self._sources.ask(HERE, lambda fleet: fleet.status(needs_usage))
            return as_only_view(view, Source(HERE, view.socket, since=self._sources.local.link.since))

        answers = self._sources.ask_everywhere(lambda fleet: fleet.view(), is_quiet=True)
        self._sources.warn_of(answers.failures.values())
        views = [self._answered_view(source, view) for source, view in answers.results.items()]
        views += [self._missing_view(source, failure) for source, failure in answers.failures.items()]
        views.sort(key=lambda view: self._sources.known.index(view.sources[0].id.host))
        return merged_view(views, self._clock.now())

    def _answered_view(self, source_id: SourceId, view: FleetView) -> FleetView:
        """A command never answers from an old pass, so a stale source gives no rows."""
        source = Source(source_id, view.socket, since=self._sources.host(source_id.host).link.since)
        if view.ledger_trouble:
            self._options.warn(from_source(source_id, unrecorded_words(view.ledger_trouble)))
        if view.stale:
            self._options.warn(from_source(source_id, f"{view.stale}, so its agents are not listed"))
            source = replace(source, state=SourceState.RECONNECTING, error=view.stale)
            view = replace(view, panes=(), orders=(), lost=())
        return QualifiedViews(source_id).of(view, source)

    def _missing_view(self, source_id: SourceId, failure: FleetviewError) -> FleetView:
        source = self._sources.host(source_id.host).link
        if source.is_live:
            source = replace(source, state=SourceState.ATTENTION, error=str(failure))
        return FleetView(0.0, str(source_id), sources=(replace(source, id=source_id),))

    def elsewhere(self) -> Sequence[Pane]:
        from fleetview.engine.merged.elsewhere import needing_operator_elsewhere

        is_covered = self._options.scope.every_server or self._options.scope.only_host is not None
        return [] if is_covered else needing_operator_elsewhere(self._options)

    def hosts(self) -> Sequence[HostReport]:
        from fleetview.host.threads import for_each

        names = self._sources.known if self._options.scope.only_host is None else self._sources.in_scope
        reports, failures = for_each(names, lambda name: self._sources.host(name).report())
        for name, failure in failures.items():
            reports[name] = HostReport(name, SourceState.ATTENTION, str(failure))
        return _with_repeats_noted([reports[name] for name in names])

    def health(self) -> Health:
        return self._sources.ask(self._home, lambda fleet: fleet.health())

    def has_carrier(self, order: Ref) -> bool:
        return self._ask_about(order, lambda fleet, name: fleet.has_carrier(name))[1]

    def credentials(self) -> Sequence[Credential]:
        self._exchange(is_for_every_host=True)
        return once_each(self._listed(lambda fleet: fleet.credentials(), Qualifier.credential))

    def workers(self) -> Sequence[Worker]:
        return self._listed(lambda fleet: fleet.workers(), Qualifier.worker, with_ended=True)

    def turns(self, pane: Ref | None = None, extended: bool = False) -> Sequence[Turn]:
        if pane:
            qualifier, turns = self._ask_about(pane, lambda fleet, name: fleet.turns(name, extended))
            return [qualifier.turn(turn) for turn in turns]
        listed = self._listed(lambda fleet: fleet.turns(None, extended), Qualifier.turn, with_ended=True)
        return sorted(listed, key=lambda turn: turn.started_at)

    def orders(self, worker: Ref | None = None, only_live: bool = False) -> Sequence[Order]:
        if worker:
            qualifier, orders = self._ask_about(worker, lambda fleet, name: fleet.orders(name, only_live))
            return [qualifier.order(order) for order in orders]
        return self._listed(lambda fleet: fleet.orders(None, only_live), Qualifier.order, with_ended=True)

    def _listed(
        self, call: Callable[[ServerFleet], Sequence[T]], qualify: Callable[[Qualifier, T], T], with_ended: bool = False
    ) -> list[T]:
        listed = []
        for source, items in self._sources.reported(self._sources.ask_everywhere(call, with_ended=with_ended)).items():
            qualifier = Qualifier(source)
            listed += [qualify(qualifier, item) for item in items]
        return listed

    def resolve(self, pane: Ref) -> Pane:
        qualifier, found = self._ask_about(pane, lambda fleet, name: fleet.resolve(name))
        return qualifier.pane(found)

    def destinations(self, worker: Ref) -> Sequence[Destination]:
        qualifier, found = self._ask_about(worker, lambda fleet, name: fleet.destinations(name))
        return [replace(each, credential=qualifier.credential_name(each.credential)) for each in found]

    def explain(self, pane: Ref) -> Explanation:
        qualifier, explanation = self._ask_about(pane, lambda fleet, name: fleet.explain(name))
        return replace(explanation, pane=qualifier.pane(explanation.pane))

    def changes(self, subject: Ref, with_hunks: bool = False) -> ChangeSet:
        return self._ask_about(subject, lambda fleet, name: fleet.changes(name, with_hunks))[1]

    def case_files(self, pane: Ref) -> Mapping[str, str]:
        return self._ask_about(pane, lambda fleet, name: fleet.case_files(name))[1]

    def wait(
        self,
        turns: Sequence[Ref],
        timeout: float,
        for_any: bool = False,
        until_input: bool = False,
        follow: bool = False,
    ) -> WaitResult:
        order, groups = grouped(self._sources, turns)
        self._keep_exchanging(next(iter(groups), None))

        def wait_on(source: SourceId, fleet: ServerFleet) -> WaitResult:
            result = fleet.wait(groups.get(source, ()), timeout, for_any, until_input, follow)
            return qualified_wait(Qualifier(source), result)

        if len(groups) > 1:
            from fleetview.engine.merged.waiting import wait_on_several

            return wait_on_several(self._sources, order, wait_on, for_any)
        source = next(iter(groups), self._home)
        return self._sources.ask(source, lambda fleet: wait_on(source, fleet))

    def pick(self, agent: str | None = None, model: str | None = None, timeout: float | None = 0) -> Credential:
        self._exchange(is_for_every_host=True)
        if timeout != 0:
            self._keep_exchanging()
        if self._sources.is_single:
            return self._sources.ask(HERE, lambda fleet: fleet.pick(agent, model, timeout))
        deadline = self._clock.deadline(timeout)
        is_first = True
        while True:
            try:
                return self._pick_anywhere(agent, model, is_first)
            except NoCredentialError:
                if deadline.has_passed:
                    raise
            is_first = False
            self._clock.sleep(min(_BETWEEN_PICKS, deadline.seconds_left))

    def _pick_anywhere(self, agent: str | None, model: str | None, warns: bool) -> Credential:
        """Each host picks its best. Of equals, this machine's wins."""
        hosts = [SourceId(name) for name in self._sources.in_scope]
        answers = self._sources.ask_each(hosts, lambda _, fleet: fleet.pick(agent, model), is_quiet=not warns)
        picks = {source: picked for source, picked in answers.results.items() if self._sources.takes_work(source)}
        refusals = [failure for failure in answers.failures.values() if isinstance(failure, NoCredentialError)]
        others = [failure for failure in answers.failures.values() if failure not in refusals]
        if not picks and not refusals:
            raise others[0]
        if warns:
            self._sources.warn_of(others)
        if not picks:
            raise NoCredentialError("; ".join(map(str, refusals)))
        qualified = [Qualifier(source).credential(picked) for source, picked in picks.items()]
        return best_of_picks(self._with_shared_meters(qualified), model, self._clock.now())

    def _with_shared_meters(self, picks: Sequence[Credential]) -> Sequence[Credential]:
        """Meters decide nothing unless some account is known to have room, so only then are the hosts asked."""
        if len(picks) == 1 or not any(picked.is_beside_room for picked in picks):
            return picks
        hosts = [picked.source_id for picked in picks]
        answers = self._sources.ask_each(hosts, lambda _, fleet: fleet.credentials(), is_quiet=True)
        known = [credential for listed in answers.results.values() for credential in listed]
        return [with_shared_meters(picked, known, self._clock.now()) for picked in picks]

    def why_not_runnable(self, credential: Ref) -> str | None:
        source, name = locate_credential(self._sources, credential)
        return self._sources.ask(source, lambda fleet: fleet.why_not_runnable(name))


def _with_repeats_noted(reports: Sequence[HostReport]) -> list[HostReport]:
    """Settings that several machines share may name this one as a host."""
    first_with: dict[tuple[str | None, str], str] = {}
    noted = []
    for report in reports:
        firsts = [first_with.setdefault((report.machine, socket), report.name) for socket in report.sockets]
        other = next((name for name in firsts if name != report.name), None)
        if other and report.machine:
            warning = f"it has the same tmux server as {other}, so its agents show twice: take it out of the settings"
            noted.append(replace(report, warnings=(*report.warnings, warning)))
        else:
            noted.append(report)
    return noted
