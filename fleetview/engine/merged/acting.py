"""The calls that change something in a merged fleet."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.ids import HERE, LOCAL_HOST, Ref, SourceId
from fleetview.core.model.order import Order, OrderState
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Credential
from fleetview.core.model.worker import Worker
from fleetview.core.qualifying import Qualifier
from fleetview.engine.fleet import (
    AfterLimit,
    AnswerResult,
    InterruptResult,
    LaunchPlan,
    RecoverResult,
    RestoreResult,
    SendRequest,
    StartRequest,
    WaitResult,
    WorkerResult,
)
from fleetview.engine.hosts.host import ServerFleet
from fleetview.engine.merged.addresses import bare_credential, grouped, host_in_credential, locate, locate_credential
from fleetview.engine.merged.base import Calls
from fleetview.engine.merged.results import qualified_notes, qualified_wait, qualified_worker
from fleetview.engine.merged.sources import Answers

T = TypeVar("T")


class ActingCalls(Calls):
    """Each goes to the source that has its subject."""

    # Changing the ledger

    def quarantine(self, credential: Ref, seconds: float | None, reason: str) -> Credential:
        return self._change_credential(credential, lambda fleet, name: fleet.quarantine(name, seconds, reason))

    def release(self, credential: Ref, reason: str) -> Credential:
        return self._change_credential(credential, lambda fleet, name: fleet.release(name, reason))

    def _change_credential(self, credential: Ref, change: Callable[[ServerFleet, Ref], Credential]) -> Credential:
        """A release ends only the limits that its host knows of, so that host learns the others' first."""
        source, name = locate_credential(self._sources, credential)
        self._exchange(source, is_for_every_host=True)
        changed = self._sources.ask(source, lambda fleet: change(fleet, name))
        for host, why in self._exchange_news(source).items():
            if changed.account and host != source.host:
                self._options.warn(f"{host} has yet to learn of this: {why}")
        left_out = [host for host in self._sources.known if host not in self._hosts_with(source)]
        if changed.account and left_out and not self._options.settings.shared.database:
            self._options.warn(f"{', '.join(left_out)} will learn of this through a console, the daemon or --all")
        return Qualifier(source).credential(changed)

    def settle(self, turn: Ref, outcome: Outcome, reason: str) -> Turn:
        qualifier, settled = self._ask_about(turn, lambda fleet, name: fleet.settle(name, outcome, reason))
        return qualifier.turn(settled)

    def acknowledge(self, pane: Ref) -> None:
        self._ask_about(pane, lambda fleet, name: fleet.acknowledge(name))

    def mark_read(self, pane: Ref) -> None:
        self._ask_about(pane, lambda fleet, name: fleet.mark_read(name))

    # Giving orders

    def queue(self, request: SendRequest) -> Order:
        source, request = self._addressed(request)
        if source is None:
            from fleetview.engine.merged.placing import Placing

            source = Placing(self._sources, request).source_for_queue()
        return Qualifier(source).order(self._sources.ask(source, lambda fleet: fleet.queue(request)))

    def cancel(self, orders: Sequence[Ref]) -> Sequence[Order]:
        _, groups = grouped(self._sources, orders)
        if len(groups) > 1:
            for source, names in groups.items():
                self._require_cancellable(source, names)
        cancelled: list[Order] = []
        for source, names in groups.items():
            with self._sources.fleet(source) as fleet:
                cancelled += map(Qualifier(source).order, fleet.cancel(names))
        return cancelled

    def _require_cancellable(self, source: SourceId, names: Sequence[Ref]) -> None:
        """Two ledgers have no transaction in common, so this is as near to all or none as they can come."""
        orders = self._sources.ask(source, lambda fleet: fleet.orders())
        cancellable = {order.id for order in orders if order.state in (OrderState.WAITING, OrderState.CANCELLED)}
        for ref in names:
            if ref.name.strip() not in cancellable:
                raise FleetviewError(f"order {source.qualified(ref.name)} is not waiting, so none was cancelled")

    def release_orders(self, worker: Ref) -> Sequence[Order]:
        qualifier, orders = self._ask_about(worker, lambda fleet, name: fleet.release_orders(name))
        return [qualifier.order(order) for order in orders]

    def edit_order(self, order: Ref, text: str) -> Order:
        qualifier, edited = self._ask_about(order, lambda fleet, name: fleet.edit_order(name, text))
        return qualifier.order(edited)

    def move_order(self, order: Ref, by: int) -> Order:
        qualifier, moved = self._ask_about(order, lambda fleet, name: fleet.move_order(name, by))
        return qualifier.order(moved)

    def recover(
        self, workers: Sequence[Ref], dry_run: bool = False, after_limit: AfterLimit = AfterLimit.BEST
    ) -> RecoverResult:
        answers = self._for_workers(workers, lambda fleet, names: fleet.recover(names, dry_run, after_limit))
        orders: list[Order] = []
        notes = []
        for source, result in answers.results.items():
            orders += map(Qualifier(source).order, result.orders)
            notes += qualified_notes(Qualifier(source), result.notes)
        return RecoverResult(tuple(orders), tuple(notes), tuple(map(str, answers.failures.values())))

    # Acting on workers

    def start(self, request: StartRequest) -> WorkerResult:
        source = self._host_to_start_on(request)
        there = replace(request, host=LOCAL_HOST, credential=bare_credential(source, request.credential))
        self._exchange(source)
        return qualified_worker(Qualifier(source), self._sources.ask(source, lambda fleet: fleet.start(there)))

    def _host_to_start_on(self, request: StartRequest) -> SourceId:
        if request.host != LOCAL_HOST:
            return SourceId(request.host)
        if request.credential and self._options.scope.only_host is None:
            return SourceId(host_in_credential(self._sources, request.credential) or LOCAL_HOST)
        return self._home

    def restart(
        self, worker: Ref, credential: str | None = None, continues: bool = True, force: bool = False
    ) -> WorkerResult:
        source, name = locate(self._sources, worker)
        bare = bare_credential(source, credential)
        self._exchange(source)
        result = self._sources.ask(source, lambda fleet: fleet.restart(name, bare, continues, force))
        return qualified_worker(Qualifier(source), result)

    def restore(self, workers: Sequence[Ref], confirmed: bool = False, continues: bool = True) -> RestoreResult:
        answers = self._for_workers(workers, lambda fleet, names: fleet.restore(names, confirmed, continues))
        restored: list[Worker] = []
        notes = []
        failures = [str(failure) for failure in answers.failures.values()]
        if not confirmed and not workers:
            notes, failures = failures, []  # it is only a list
        for source, result in answers.results.items():
            qualifier = Qualifier(source)
            restored += map(qualifier.worker, result.workers)
            notes += qualified_notes(qualifier, result.notes)
            failures += qualified_notes(qualifier, result.failures)
        return RestoreResult(tuple(restored), tuple(notes), tuple(failures))

    def _for_workers(self, workers: Sequence[Ref], call: Callable[[ServerFleet, Sequence[Ref]], T]) -> Answers[T]:
        """With none named, the call is for every source."""
        _, groups = grouped(self._sources, workers)
        first = next(iter(groups), None)
        self._exchange(first, is_for_every_host=not workers)
        if first is None:
            answers = self._without_read_only(self._sources.ask_everywhere(lambda fleet: call(fleet, ())))
        elif len(groups) == 1:
            answers = Answers({first: self._sources.ask(first, lambda fleet: call(fleet, groups[first]))}, {})
        else:
            answers = self._sources.ask_each(groups, lambda source, fleet: call(fleet, groups[source]))
        if not answers.results:
            self._sources.reported(answers)
        return answers

    def _without_read_only(self, answers: Answers[T]) -> Answers[T]:
        """The refusal of a host that is only watched is no failure of a call for every host."""
        failures = {source: error for source, error in answers.failures.items() if self._sources.takes_work(source)}
        return Answers(answers.results, failures)

    def close_worker(self, worker: Ref, force: bool = False) -> Worker:
        qualifier, closed = self._ask_about(worker, lambda fleet, name: fleet.close_worker(name, force))
        return qualifier.worker(closed)

    def rename(self, worker: Ref, name: str) -> Worker:
        qualifier, renamed = self._ask_about(worker, lambda fleet, known_as: fleet.rename(known_as, name))
        return qualifier.worker(renamed)

    # Acting on panes

    def answer(self, pane: Ref, choice: str, dialog: str | None = None) -> AnswerResult:
        return self._ask_about(pane, lambda fleet, name: fleet.answer(name, choice, dialog))[1]

    def type(self, pane: Ref, keys: str) -> None:
        self._ask_about(pane, lambda fleet, name: fleet.type(name, keys))

    def interrupt(self, pane: Ref) -> InterruptResult:
        return self._ask_about(pane, lambda fleet, name: fleet.interrupt(name))[1]

    def send(self, request: SendRequest) -> WaitResult:
        source, request = self._addressed(request)
        if request.wait:
            self._keep_exchanging(source)
        if source:
            return self._send_to(source, request)
        from fleetview.engine.merged.placing import Placing

        return Placing(self._sources, request).send(self._send_to)

    def _send_to(self, source: SourceId, request: SendRequest) -> WaitResult:
        return qualified_wait(Qualifier(source), self._sources.ask(source, lambda fleet: fleet.send(request)))

    def _addressed(self, request: SendRequest) -> tuple[SourceId | None, SendRequest]:
        """Its source, unless that is still to be chosen, and the request as a source takes it."""
        if request.pane is None and not self._sources.is_single:
            self._exchange(is_for_every_host=True)
            return None, request
        source, pane = locate(self._sources, request.pane) if request.pane else (HERE, None)
        earlier = self._source_of_key(request.key, source)
        if earlier:
            return earlier, replace(request, pane=None)
        self._exchange(source)
        return source, replace(request, pane=pane)

    def _source_of_key(self, key: str | None, named: SourceId) -> SourceId | None:
        if not key or len(self._sources.known) == 1:
            return None
        from fleetview.engine.merged.keys import Key

        return Key(self._sources, key).source_instead_of(named.host)

    def plan_launch(
        self, agent: str, arguments: Sequence[str], continues: Ref | None = None, timeout: float | None = 0
    ) -> LaunchPlan:
        source, stopped = locate(self._sources, continues) if continues else (self._home, None)
        self._exchange()
        if timeout != 0:
            self._keep_exchanging()
        return self._sources.ask(source, lambda fleet: fleet.plan_launch(agent, arguments, stopped, timeout))

    def go_to(self, pane: Ref) -> Sequence[str] | None:
        if self._options.read_only:
            raise UsageError("--read-only forbids every action")
        return self._ask_about(pane, lambda fleet, name: fleet.go_to(name))[1]
