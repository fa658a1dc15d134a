"""Waiting for turns of several sources at once."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed

from fleetview.core.model.errors import FleetviewError, TimedOutError
from fleetview.core.model.ids import SourceId
from fleetview.core.model.turn import Turn
from fleetview.engine.fleet import WaitResult
from fleetview.engine.hosts.giving_up import GivingUp
from fleetview.engine.hosts.host import ServerFleet
from fleetview.engine.merged.sources import Sources
from fleetview.host.threads import in_background


def wait_on_several(
    sources: Sources, order: Sequence[SourceId], wait_on: Callable[[SourceId, ServerFleet], WaitResult], for_any: bool
) -> WaitResult:
    """`order` has the source of each target. Once one source has decided the wait, the others say how things stand."""
    waiters = [_Waiter(sources, source, wait_on) for source in dict.fromkeys(order)]
    results: dict[SourceId, WaitResult] = {}
    failures = []
    is_decided = False
    by_future = {waiter.future: waiter for waiter in waiters}
    try:
        for future in as_completed(by_future):
            try:
                result = results[by_future[future].source] = future.result()
                is_decided = is_decided or _decides(result, for_any)
            except TimedOutError as error:
                failures.append(error)  # an order has yet to run
            except FleetviewError as error:
                if not is_decided:
                    raise
                sources.warn_of([error])
            if is_decided:
                _give_up(waiters)
    finally:
        _give_up(waiters)
    if failures and not is_decided:
        raise failures[0]
    return WaitResult(
        _in_order(results, order),
        tuple(pane for result in results.values() for pane in result.asking),
        tuple(turn for result in results.values() for turn in result.to_be_continued),
    )


class _Waiter:
    def __init__(
        self, sources: Sources, source: SourceId, wait_on: Callable[[SourceId, ServerFleet], WaitResult]
    ) -> None:
        self.source = source
        self.giving_up = GivingUp()
        self.future = in_background(lambda: self._wait(sources, wait_on), "wait")

    def _wait(self, sources: Sources, wait_on: Callable[[SourceId, ServerFleet], WaitResult]) -> WaitResult:
        with sources.fleet(self.source) as fleet, self.giving_up.applying_to(fleet):
            return wait_on(self.source, fleet)


def _give_up(waiters: Sequence[_Waiter]) -> None:
    for waiter in waiters:
        waiter.giving_up.give_up()


def _decides(result: WaitResult, for_any: bool) -> bool:
    is_any_over = any(not turn.is_open and turn.id not in result.to_be_continued for turn in result.turns)
    return bool(result.asking) or (for_any and is_any_over)


def _in_order(results: Mapping[SourceId, WaitResult], order: Sequence[SourceId]) -> tuple[Turn, ...]:
    """An order that has opened no turn gives none."""
    left = {source: list(result.turns) for source, result in results.items()}
    return tuple(left[source].pop(0) for source in order if left.get(source))
