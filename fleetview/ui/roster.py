"""Everyone whom the console lists: the view's panes, and a stand-in for each worker that has no pane.

A stand-in is a `Pane` whose id is its worker's. So the list, the marks and the dialogs treat all alike, and its `ref`
addresses the worker.

In a fleet of several sources, a listed pane's name carries its host, as in "build/api", so that whatever names it says
where it is. Its incident is named after the account, and so spans hosts.
"""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.ids import SourceId
from fleetview.core.model.order import Order, OrderKind
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import FleetView, Pane
from fleetview.core.model.worker import Worker
from fleetview.core.orders.queue import orders_by_worker
from fleetview.ui.accounts import Accounts
from fleetview.ui.format.workers import fate
from fleetview.ui.pane_memo import PaneMemo
from fleetview.ui.sources import Sources, name_with_host


def has_pane(pane: Pane) -> bool:
    return pane.id != pane.worker


def is_stale(pane: Pane) -> bool:
    """Whether its source gives no news. It is then as it was last seen, and takes no input."""
    return pane.stale_since is not None


def is_in_need(pane: Pane) -> bool:
    """Whether it needs the operator, who can also do something for it."""
    return pane.needs_operator and pane.stale_since is None


def bare_name(pane: Pane) -> str:
    """Of a listed pane whose name carries its host, for where that stands beside it."""
    return pane.name.removeprefix(f"{pane.host}/").removesuffix(f"@{pane.server}" if pane.server else "")


def bare_credential(holder: Pane | Turn | Worker) -> str:
    return SourceId(holder.host).bare(holder.credential or "")


def is_lost(pane: Pane) -> bool:
    return not has_pane(pane) and pane.state is State.DEAD


def is_between_processes(pane: Pane) -> bool:
    """Whether a restart has ended its process, and the next one has yet to be found."""
    return not has_pane(pane) and pane.state is State.UNKNOWN


def will_go_on(pane: Pane) -> bool:
    """Whether its work will be taken up with no help from the operator."""
    return bool(pane.planned or pane.resumes_at) and not pane.needs_operator


def has_exited_cleanly(pane: Pane) -> bool:
    """One that crashed needs the operator, until that is acknowledged or recovery has a plan for it."""
    if pane.state is not State.DEAD or not has_pane(pane):
        return False
    died_in_turn = pane.turn is not None and pane.turn.outcome is Outcome.WORKER_EXITED
    return not (pane.needs_operator or pane.acknowledged or pane.planned or died_in_turn)


def is_in_turn(pane: Pane) -> bool:
    """Whether ending its process would cut a turn short."""
    if pane.state is State.DEAD:
        return False
    return pane.state is State.WORKING or pane.open_turn is not None


def identity(pane: Pane) -> str:
    """What stays the same through a restart and a restore."""
    return pane.worker or pane.id


def roster(
    view: FleetView, named: Sequence[Pane], sources: Sources, before: Sequence[Pane], restarting: Collection[str]
) -> tuple[Pane, ...]:
    """`named` is the view's panes as they are listed, and `before` the previous roster.

    `restarting` is the workers that this console is restarting.
    """
    orders = orders_by_worker(view.orders)

    panes = list(named)
    listed = {pane.worker for pane in panes}
    for worker in view.lost:
        if worker.id not in listed:
            panes.append(stand_in(worker, sources, orders.get(worker.id, ())))
            listed.add(worker.id)
    for pane in before:
        if pane.worker is None or pane.worker in listed:
            continue
        if pane.worker in restarting or any(order.kind is OrderKind.RESTART for order in orders.get(pane.worker, ())):
            panes.append(_between_processes(pane, pane.worker, sources))
    return tuple(panes)


class Naming:
    """Gives panes the names and incidents under which they are listed. One that has not changed is the same object."""

    def __init__(self) -> None:
        self._with_hosts = PaneMemo(lambda pane: replace(pane, name=name_with_host(pane.source_id, pane.name)))

    def of(self, panes: Sequence[Pane], sources: Sources, accounts: Accounts) -> Sequence[Pane]:
        if not sources.are_named:
            return panes
        named = self._with_hosts.values(panes)
        return [replace(pane, incident=accounts.key_of(pane.incident)) if pane.incident else pane for pane in named]


def by_worker(panes: Sequence[Pane]) -> dict[str, Pane]:
    """A worker that has left a dead pane behind is where it lives now."""
    living_last = sorted(panes, key=lambda pane: pane.state is not State.DEAD)
    return {pane.worker: pane for pane in living_last if pane.worker}


def stand_in(worker: Worker, sources: Sources, orders: Sequence[Order] = ()) -> Pane:
    """For a worker that has ended. `orders` are its live ones."""
    return Pane(
        id=worker.id,
        name=sources.name_of(worker),
        target=worker.target,
        agent=worker.agent,
        state=State.DEAD,
        reason=fate(worker),
        since=worker.ended_at or 0.0,
        credential=worker.credential,
        model=worker.model,
        cwd=worker.cwd,
        tmux_session=worker.place.session,
        session_id=worker.session_id,
        transcript=worker.transcript,
        needs_operator=worker.needs_operator,
        worker=worker.id,
        planned=next((order for order in orders if not order.is_prompt), None),
        waiting_prompts=sum(order.is_prompt for order in orders),
        is_queue_held=worker.unfinished,
        host=worker.host,
        server=worker.server,
        stale_since=sources.silent_since(worker.source_id),
    )


def _between_processes(pane: Pane, worker: str, sources: Sources) -> Pane:
    return replace(
        pane,
        id=worker,
        state=State.UNKNOWN,
        reason="its process is being replaced",
        since=0.0,
        open_turn=None,
        evidence=(),
        needs_operator=False,
        acknowledged=False,
        unread=False,
        incident=None,
        resumes_at=None,
        dialog=None,
        planned=None,
        stale_since=sources.silent_since(pane.source_id),
    )
