"""From what a user types to the pane, the worker, the turn or the order that it names.

A word that names a pane or a turn always does. Workers' and orders' ids, and ended workers, are tried only after.
"""

from fleetview.core.model.errors import FleetviewError, LedgerError, UnknownNameError, UsageError
from fleetview.core.model.ids import Ref, order_number, turn_number
from fleetview.core.model.order import Order
from fleetview.core.model.source import Match
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.text.format import one_line
from fleetview.core.text.match import no_such_name
from fleetview.engine.monitor import Monitor
from fleetview.host.panes import find_target
from fleetview.ledger.ledger import Ledger


class _WorkerId(str):
    """A name that came from a worker itself rather than from a user, and so names no pane."""


def name_in(ref: Ref) -> str:
    return _WorkerId(ref.name) if ref.is_worker else ref.name


def find_pane(monitor: Monitor, name: str) -> Pane:
    """By its id, the name that `status` shows, a tmux target, or its worker's id or name."""
    try:
        return _pane_called(monitor, name)
    except UnknownNameError:
        worker = _worker_called(monitor, name)
        if worker is None:
            raise
    for pane in monitor.view.panes:
        if pane.worker == worker.id and pane.id == worker.pane:
            return pane
    if worker.is_paneless:
        raise FleetviewError(f"{worker.name} runs in no pane")
    if worker.is_restarting or worker.state is WorkerState.RUNNING:
        raise FleetviewError(f"{worker.name} is starting, and has no agent just now")
    advice = f": `fleetview restore {worker.id} --yes` brings it back" if worker.state is WorkerState.LOST else ""
    raise UnknownNameError(f"no agent pane is called {one_line(name)!r}; worker {worker.id} is {worker.state}{advice}")


def names_pane(monitor: Monitor, word: str) -> bool:
    """Without asking tmux, whose targets also match the beginning of a session's name."""
    return any(_has_name_in_any_case(pane, word) or _is_at_target(pane, word) for pane in monitor.view.panes)


def find_worker(monitor: Monitor, name: str) -> Worker:
    """By anything that names its pane, or by its own id or name. It may have ended."""
    monitor.ledgers.require_history()
    try:
        worker = _stored_worker(monitor, _pane_called(monitor, name).worker)
    except UnknownNameError:
        worker = _worker_called(monitor, name)
        if worker is None:
            raise
    if worker is None:
        raise FleetviewError(f"{one_line(name)} has only just been found; try again")
    return worker


def find_order(monitor: Monitor, ledger: Ledger, name: str) -> Order:
    order = ledger.orders.get(name.strip())
    if order is None:
        raise UsageError(f"there is no order {one_line(name)!r}: `fleetview orders` lists them")
    socket = ledger.workers.socket_of(order.worker)
    if socket != monitor.context.socket:
        raise UsageError(f"order {order.id} is for another tmux server: pass -S {socket}")
    return order


def find_turn_or_order(monitor: Monitor, name: str) -> Turn | Order:
    if order_number(name.strip()) is None:
        return find_turn(monitor, name)
    try:
        return find_turn(monitor, name)
    except UnknownNameError:
        return find_order(monitor, monitor.ledgers.stored or monitor.ledgers.current, name)


def _stored_worker(monitor: Monitor, worker_id: str | None) -> Worker | None:
    for ledger in reversed(monitor.ledgers.both):
        worker = ledger.workers.get(worker_id)
        if worker and ledger.workers.socket_of(worker.id) == monitor.context.socket:
            return worker
    return None


def _worker_called(monitor: Monitor, name: str) -> Worker | None:
    """Of several with one name, the newest that is not closed."""
    word = name.strip()
    by_id = _stored_worker(monitor, word)
    if by_id:
        return by_id
    named = monitor.ledgers.current.workers.called(monitor.context.socket, word)
    named.sort(key=lambda worker: worker.state is not WorkerState.CLOSED)
    return named[-1] if named else None


def _pane_called(monitor: Monitor, name: str) -> Pane:
    if isinstance(name, _WorkerId):
        raise UnknownNameError(f"there is no worker {name}")
    panes = monitor.view.panes
    word = name.strip()
    for is_match in (_has_id, _has_name, _is_at_target, _has_name_in_any_case):
        matches = [pane for pane in panes if is_match(pane, word)]
        if len(matches) > 1 and len({pane.worker or pane.id for pane in matches}) == 1:
            matches = matches[-1:]  # its worker has left a dead pane behind
        if len(matches) > 1:
            options = ", ".join(f"{pane.name} ({pane.id})" for pane in matches[:8])
            raise UsageError(f"{one_line(word)!r} could be any of {options}")
        if matches:
            return matches[0]

    if word and "\0" not in word:
        pane_id = find_target(monitor.context.server, word)
        for pane in panes:
            if pane.id == pane_id:
                return pane
    known = [pane.id if word.startswith("%") else pane.name for pane in panes]
    raise UnknownNameError(str(no_such_name("agent pane", word, known)))


def _has_id(pane: Pane, word: str) -> bool:
    return pane.id == word


def _has_name(pane: Pane, word: str) -> bool:
    return pane.name == word


def _has_name_in_any_case(pane: Pane, word: str) -> bool:
    return pane.name.casefold() == word.casefold()


def _is_at_target(pane: Pane, word: str) -> bool:
    """The forms `session`, `session:window` and `session:window.pane`. tmux itself is asked about the others."""
    session, _, place = word.removeprefix("=").partition(":")
    if pane.tmux_session != session:
        return False
    window_and_pane = pane.target.rpartition(":")[2]
    window = window_and_pane.partition(".")[0]
    return place in ("", window, window_and_pane)


def find_turn(monitor: Monitor, name: str) -> Turn:
    """By its id, or a pane's newest open turn, else its last. The pane may be gone."""
    ledgers = monitor.ledgers
    ledgers.require_history()
    is_pane_name = any(name == pane.name for pane in monitor.view.panes)
    turn = ledgers.turn(name)
    if turn and is_pane_name:
        raise UsageError(f"{name!r} names both a pane and a turn: give the pane's id instead")
    if turn:
        return turn

    if turn_number(name) is not None and not is_pane_name:
        if ledgers.trouble:
            raise LedgerError(f"turn {name} is not recorded, and {ledgers.trouble}")
        raise UsageError(f"there is no turn {name}: `fleetview turns` lists them")

    turns = _last_turns(monitor, name)
    if not turns:
        raise FleetviewError(f"{one_line(name)} has had no turn yet")
    still_open = [turn for turn in turns if turn.is_open]
    return (still_open or turns)[-1]


def _last_turns(monitor: Monitor, name: str) -> list[Turn]:
    try:
        pane = _pane_called(monitor, name)
    except UnknownNameError:
        return list_turns(monitor, name)

    turns = monitor.ledgers.current.turns.changeable(monitor.runs[pane.id])
    for turn_id in (pane.open_turn, pane.turn.id if pane.turn else None):
        turn = monitor.ledgers.turn(turn_id)
        if turn:
            turns.insert(0, turn)
    return sorted(turns, key=lambda turn: turn.started_at)


def list_turns(monitor: Monitor, name: str | None = None) -> list[Turn]:
    """Oldest first: of the whole server, or of one pane and of its worker in any other."""
    monitor.ledgers.require_history()
    socket = monitor.context.socket
    place, worker = (None, None) if name is None else place_and_worker(monitor, name)
    by_id = {}
    for ledger in monitor.ledgers.both:
        turns = ledger.turns.of_server(socket) if name is None else []
        turns += ledger.turns.of_pane(socket, *place) if place else []
        turns += ledger.turns.of_worker(worker) if worker else []
        for turn in turns:
            by_id[turn.id] = turn
    return sorted(by_id.values(), key=lambda turn: turn.started_at)


def place_and_worker(monitor: Monitor, name: str) -> tuple[tuple[str, str] | None, str | None]:
    """The place is a server's identity, and a pane's id."""
    try:
        pane = _pane_called(monitor, name)
    except UnknownNameError:
        worker = _worker_called(monitor, name)
        if worker and isinstance(name, _WorkerId):
            return None, worker.id
        places = [
            ledger.turns.last_pane_called(monitor.context.socket, one_line(name)) for ledger in monitor.ledgers.both
        ]
        place = next(filter(None, places), None)
        if place is None and worker is None:
            raise
        return place, worker.id if worker else None
    return (monitor.checkpoint(pane).run.server, pane.id), pane.worker


def best_match(monitor: Monitor, word: str) -> Match:
    """For a fleet of several servers, which must know which of them to ask."""
    try:
        _pane_called(monitor, word)
    except UnknownNameError:
        return _match_in_ledger(monitor, word.strip())
    except UsageError:
        pass  # it names several panes here, which the call itself will say
    return Match.PRESENT


def _match_in_ledger(monitor: Monitor, word: str) -> Match:
    socket = monitor.context.socket
    worker = _worker_called(monitor, word)
    if worker:
        return Match.PRESENT if worker.state is WorkerState.RUNNING else Match.ENDED
    for ledger in monitor.ledgers.both:
        if socket in (_socket_of_turn(ledger, word), _socket_of_order(ledger, ledger.orders.get(word))):
            return Match.PRESENT
        if ledger.turns.last_pane_called(socket, one_line(word)):
            return Match.ENDED
    return Match.NONE


def socket_of_key(monitor: Monitor, key: str) -> str | None:
    """The server that has had the prompt with this key. Where that is no longer known, any may refuse a repeat."""
    ledger = monitor.ledgers.stored or monitor.ledgers.current
    used = ledger.send_keys.get(key)
    socket = _socket_of_order(ledger, ledger.orders.with_key(key))
    if socket or used is None:
        return socket
    return _socket_of_turn(ledger, used.turn) or monitor.context.socket


def _socket_of_turn(ledger: Ledger, turn: str | None) -> str | None:
    origin = ledger.turns.origin_of(turn) if turn and turn_number(turn) else None
    return origin.socket if origin else None


def _socket_of_order(ledger: Ledger, order: Order | None) -> str | None:
    return ledger.workers.socket_of(order.worker) if order else None
