"""Jobs that the operator waits for. Each is counted while it runs, so the status line shows it and quitting asks."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from fleetview.core.model.ids import HERE, SourceId
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import Fleet
from fleetview.ui.format.sources import unreachable
from fleetview.ui.jobs import Job
from fleetview.ui.roster import has_pane, is_stale
from fleetview.ui.sources import by_source
from fleetview.ui.state import UiState

ResultT = TypeVar("ResultT")


def submit_request(
    state: UiState,
    call: Callable[[Fleet], ResultT],
    on_success: Callable[[ResultT], None],
    on_failure: Callable[[str], None],
    lane: str = "",
    source: SourceId = HERE,
) -> None:
    """Without a lane, it gets a thread to itself."""

    def succeeded(result: ResultT) -> None:
        state.under_way -= 1
        on_success(result)

    def failed(why: str) -> None:
        state.under_way -= 1
        on_failure(why)

    state.under_way += 1
    state.submit(Job(call, succeeded, failed, is_slow=not lane, lane=lane, source=source))


def one_at_a_time(state: UiState, panes: Sequence[Pane], act: Callable[[Pane, Callable[[], None]], None]) -> None:
    """`act` calls its second argument when it has ended, however it did.

    So a hundred marked agents take one thread, and agents on one account do not all start at the same moment. Each
    source goes at its own pace.
    """
    for own in by_source(panes).values():
        _in_turn(state, own, act)


def _in_turn(state: UiState, panes: Sequence[Pane], act: Callable[[Pane, Callable[[], None]], None]) -> None:
    waiting = list(panes)
    state.under_way += len(waiting)

    def act_on_next() -> None:
        while waiting:
            state.under_way -= 1
            for pane in still_present(state, [waiting.pop(0)]):
                act(pane, act_on_next)
                return

    act_on_next()


def still_present(state: UiState, panes: Sequence[Pane]) -> list[Pane]:
    """Those agents as they are listed now. The operator is told of any that has gone, or has become stale."""
    present = []
    for pane in panes:
        # A worker that had no pane when it was chosen is addressed by its own id, whether it is listed or not.
        current = state.current(pane) or (None if has_pane(pane) else pane)
        if current is None:
            state.fail(f"{pane.name} has gone, so nothing was done to it")
        elif is_stale(current):
            state.fail(f"{unreachable([current])}, so nothing was done to {pane.name}")
        else:
            present.append(current)
    return present


def selected_with_pane(state: UiState) -> Pane | None:
    """The selected agent. If that has no pane, the operator is told so."""
    pane = state.pane
    if pane is None or has_pane(pane):
        return pane
    state.refuse(f"{pane.name} has no pane")
    return None
