"""From what a user types to the pane or the turn that it names."""

from fleetview.core.model.errors import FleetviewError, LedgerError, UnknownNameError, UsageError
from fleetview.core.model.ids import turn_number
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.text.format import one_line
from fleetview.core.text.match import no_such_name
from fleetview.engine.monitor import Monitor
from fleetview.host.panes import find_target


def find_pane(monitor: Monitor, name: str) -> Pane:
    """By its id, the name that `status` shows, or a tmux target."""
    panes = monitor.view.panes
    word = name.strip()
    for is_match in (_has_id, _has_name, _is_at_target, _has_name_in_any_case):
        matches = [pane for pane in panes if is_match(pane, word)]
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
        pane = find_pane(monitor, name)
    except UnknownNameError:
        return list_turns(monitor, name)

    turns = monitor.ledgers.current.turns.changeable(monitor.runs[pane.id])
    for turn_id in (pane.open_turn, pane.turn.id if pane.turn else None):
        turn = monitor.ledgers.turn(turn_id)
        if turn:
            turns.insert(0, turn)
    return sorted(turns, key=lambda turn: turn.started_at)


def list_turns(monitor: Monitor, name: str | None = None) -> list[Turn]:
    """Oldest first, of one pane or of the whole server."""
    monitor.ledgers.require_history()
    socket = monitor.context.socket
    place = None if name is None else _server_and_pane(monitor, name)
    by_id = {}
    for ledger in monitor.ledgers.both:
        turns = ledger.turns.of_pane(socket, *place) if place else ledger.turns.of_server(socket)
        for turn in turns:
            by_id[turn.id] = turn
    return sorted(by_id.values(), key=lambda turn: turn.started_at)


def _server_and_pane(monitor: Monitor, name: str) -> tuple[str, str]:
    try:
        pane = find_pane(monitor, name)
    except UnknownNameError:
        for ledger in monitor.ledgers.both:
            gone = ledger.turns.last_pane_called(monitor.context.socket, one_line(name))
            if gone:
                return gone
        raise
    return monitor.checkpoint(pane).run.server, pane.id
