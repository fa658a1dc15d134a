"""Handing a prompt to a named pane, or to whichever fitting one is free, and waiting for turns to settle."""

import time
from collections.abc import Callable, Sequence

from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.engine.desk import Desk
from fleetview.engine.placement import healthy_panes
from fleetview.engine.sending import Request, Sending
from fleetview.engine.typist import Typist

_AT_REST = (State.IDLE, State.ERROR, State.EXHAUSTED)


def deliver(
    desk: Desk,
    request: Request,
    named: str | None,
    agent: str | None = None,
    words: str = "",
    waits: bool = False,
    until_input: bool = False,
) -> Turn | None:
    """To the named pane or else to any idle, healthy one. None for a command that started no turn."""
    deadline = time.monotonic() + request.timeout
    sending = Sending(desk, request)
    if request.max_steps and not waits and (desk.shift.watcher or not desk.shift.lease().watches_on):
        raise UsageError(
            "nothing would enforce --max-steps: add --wait, or keep a console or `fleetview watch` running"
        )
    if (turn := sending.repeated()) is None:
        candidates = _free_panes(desk, agent, words) if named is None else _the_pane(desk, desk.pane(named))
        turn = sending.to_first_free(candidates, passes_over=named is None)
    return wait(desk, [turn], deadline - time.monotonic(), False, until_input)[0] if turn and waits else turn


def _the_pane(desk: Desk, pane: Pane) -> Callable[[], list[Pane]]:
    seat = desk.seat(pane)

    def as_it_is_now() -> list[Pane]:
        if desk.viewer.seats.get(pane.id) != seat:
            raise FleetviewError(f"the agent in {pane.name} has gone, so nothing was sent")
        return [desk.pane(pane.id)]

    return as_it_is_now


def _free_panes(desk: Desk, agent: str | None, words: str) -> Callable[[], list[Pane]]:
    """One that will continue by itself is not free: a prompt would cancel its task."""
    agent = agent and desk.kit.agent(agent).name

    def as_they_are_now() -> list[Pane]:
        fitting = [
            pane for pane in desk.viewer.view.panes if pane.state is not State.DEAD and _fits(pane, agent, words)
        ]
        if not fitting:
            raise FleetviewError("no living agent matches")
        return [pane for pane in healthy_panes(desk, fitting) if pane.state in _AT_REST and pane.resumes_at is None]

    return as_they_are_now


def _fits(pane: Pane, agent: str | None, words: str) -> bool:
    known = f"{pane.name} {pane.cwd} {pane.credential or ''} {pane.model or ''}".casefold()
    is_kind = pane.agent == agent if agent else pane.agent != "generic"
    return is_kind and all(word in known for word in words.casefold().split())


def wait(
    desk: Desk, turns: Sequence[Turn], timeout: float, for_any: bool = False, until_input: bool = False
) -> list[Turn]:
    """The turns as they stand when the wait ends, be they settled or not."""
    for turn in turns:
        if turn.is_open and (socket := desk.shift.history.turns.socket_of(turn.id)) not in (None, desk.socket):
            raise UsageError(f"turn {turn.id} runs on another tmux server: pass -S {socket}")
    deadline, writes = time.monotonic() + timeout, None
    while True:
        ledger = desk.shift.ledger
        if writes != (writes := (ledger, ledger.database.foreign_writes, ledger.database.own_writes)):
            turns = [_as_it_stands(desk, turn) if turn.is_open else turn for turn in turns]
            is_over = (any if for_any else all)(not turn.is_open for turn in turns)
            if is_over or (until_input and asking_panes(desk, turns)):
                return list(turns)
        if not desk.rest_until(deadline):
            return list(turns)


def _as_it_stands(desk: Desk, turn: Turn) -> Turn:
    """A ledger in memory gives out ids of its own, so the key decides where there is one."""
    return (turn.key and desk.shift.ledger.turns.with_key(turn.key)) or desk.turn_by_id(turn.id) or turn


def asking_panes(desk: Desk, turns: Sequence[Turn]) -> list[Pane]:
    ledger = desk.shift.ledger
    panes = (ledger.seats.pane(ledger.turns.seat_of(turn.id)) for turn in turns if turn.is_open)
    return [pane for pane in panes if pane and pane.state is State.NEEDS_INPUT]


def interrupt(desk: Desk, pane: Pane) -> bool:
    """Whether there was anything to stop."""
    desk.require_actions()
    return Typist(desk.kit, desk.dossier(pane), pane.name).interrupt(pane.open_turn is not None)
