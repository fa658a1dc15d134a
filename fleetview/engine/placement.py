"""Placing work on the healthy credential with the least load."""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from fleetview.core.credentials.health import Standing
from fleetview.core.model.enums import State
from fleetview.core.model.errors import NoCredentialError, UsageError
from fleetview.core.model.view import Pane, Quarantine
from fleetview.engine.bank import known_standings
from fleetview.engine.desk import Desk
from fleetview.engine.dossier import Dossier
from fleetview.engine.exporting import timestamp
from fleetview.host.processes import Process, ProcessTable
from fleetview.ledger.database import decode
from fleetview.ledger.ledger import Ledger

T = TypeVar("T")

_AT_WORK = (State.WORKING, State.STALLED, State.NEEDS_INPUT)


@dataclass(frozen=True, slots=True)
class Login:
    """How to start an agent under a credential."""

    credential: str
    folder: Path | None
    key_variable: str | None  # one of this process's own


def none_healthy(what: str, bars: Iterable[Sequence[Quarantine]]) -> NoCredentialError:
    """`bars` has each credential's quarantines. One is free when the last of its own has ended."""
    ends = [max(one.until or float("inf") for one in quarantines) for quarantines in bars]
    earliest = min(ends, default=float("inf"))
    when = (
        "only an operator can release one"
        if earliest == float("inf")
        else f"the earliest reset is {timestamp(earliest)}"
    )
    return NoCredentialError(f"{what}; {when}")


def _bars(standing: Standing | None, pane: Pane, now: float) -> tuple[Quarantine, ...]:
    """Where the pane's model is not known, any model's quarantine may be its own."""
    if standing is None:
        return ()
    return standing.barring(pane.model, now) if pane.model else standing.in_force(now)


def require_healthy(desk: Desk, pane: Pane) -> None:
    if bars := _bars(desk.shift.ledger.standings().get(pane.credential or ""), pane, time.time()):
        raise none_healthy(f"{pane.name} runs on {pane.credential}, which is quarantined: {bars[0].reason}", [bars])


def healthy_panes(desk: Desk, panes: Sequence[Pane]) -> list[Pane]:
    """Those that may take work, the best first. Of equals, the one that has waited longest."""
    standings, now = desk.shift.ledger.standings(), time.time()
    bars = {pane.id: _bars(standings.get(pane.credential or ""), pane, now) for pane in panes}
    if all(bars.values()):
        raise none_healthy("the credential of every matching pane is quarantined", bars.values())
    busy = Counter(pane.credential for pane in desk.viewer.view.panes if pane.state in _AT_WORK)
    suspect = {name for name, standing in standings.items() if standing.suspect}
    free = (pane for pane in panes if not bars[pane.id])
    return sorted(free, key=lambda pane: (pane.credential in suspect, busy[pane.credential], pane.since))


def pick(desk: Desk, agent: str | None, model: str | None, among: Collection[str] | None = None) -> Standing:
    return _least_loaded(desk, desk.shift.ledger, agent and desk.kit.agent(agent).name, model, among)


def _least_loaded(
    desk: Desk, ledger: Ledger, agent: str | None, model: str | None, among: Collection[str] | None
) -> Standing:
    now, kind = time.time(), f"{agent} credential" if agent else "credential"
    known = [one for one in known_standings(ledger, desk.kit.settings).values() if agent in (None, one.agent)]
    known = [one for one in known if among is None or one.name in among]
    if not known:
        raise NoCredentialError(f"no {kind} is known that fits: name one in the settings, or start an agent under it")
    healthy = [one for one in known if not one.barring(model, now)]
    if not healthy:
        raise none_healthy(f"every {kind} is quarantined", (one.barring(model, now) for one in known))
    agents, busy = _load(desk, ledger, healthy)

    def rank(one: Standing) -> tuple[bool, bool, int, int, str]:
        may_be_barred = model is None and bool(one.in_force(now))
        return (one.suspect is not None, may_be_barred, agents[one.name] + busy[one.name], busy[one.name], one.name)

    return min(healthy, key=rank)


def _load(desk: Desk, ledger: Ledger, standings: Sequence[Standing]) -> tuple[Counter[str | None], Counter[str | None]]:
    """Each credential's living agents, on every tmux server, and how many of them are at work."""
    agents: Counter[str | None] = Counter()
    busy: Counter[str | None] = Counter()
    counted = set()
    for body, pane in ledger.seats.with_dossiers():
        dossier = decode(body, Dossier)
        if pane.credential and dossier and dossier.process and Process.revive(dossier.process):
            counted.add(dossier.process.pid)
            agents[pane.credential] += 1
            busy[pane.credential] += pane.state in _AT_WORK
    table = ProcessTable()
    for standing in standings:
        for placed in filter(Process.revive, standing.placed):
            # It may be a wrapper, whose agent is its child.
            agents[standing.name] += not any(process.pid in counted for process in table.family(placed.pid))
    return agents, busy


def patiently(desk: Desk, attempt: Callable[[], T], timeout: float | None) -> T:
    """Try again until a credential is healthy; with no `timeout`, for ever."""
    deadline = float("inf") if timeout is None else time.monotonic() + timeout
    while True:
        try:
            return attempt()
        except NoCredentialError:
            if time.monotonic() >= deadline:
                raise
        pause = min(deadline, time.monotonic() + 0.5)
        while desk.rest_until(pause):
            pass
        desk.look()


def logins(desk: Desk, agent: str) -> dict[str, Login]:
    """The credentials that an agent can be started under. A key that was only seen is not kept, so it is none."""
    if not desk.kit.agent(agent).spec.program:
        raise UsageError(f"{agent} is no program that can be run")
    seen = (one for one in desk.shift.ledger.standings().values() if one.agent == agent)
    found = {
        one.name: Login(one.name, Path(one.folder), None) for one in seen if one.folder and Path(one.folder).is_dir()
    }
    for named in desk.kit.settings.credentials:
        if named.agent == agent and (named.key_variable is None or os.environ.get(named.key_variable)):
            folder = Path(named.folder).expanduser().absolute() if named.folder else None
            found[named.name] = Login(named.name, folder, named.key_variable)
    return found


def place(desk: Desk, agent: str, model: str | None, among: Collection[str]) -> str:
    """Pick a credential and count this process against it, in one step, so that ten at once spread evenly."""
    ledger, me = desk.pen(), Process.find(os.getpid())
    with ledger.transaction():
        chosen = _least_loaded(desk, ledger, agent, model, among)
        placed = tuple(one for one in chosen.placed if Process.revive(one))
        ledger.save_standing(replace(chosen, placed=(*placed, me.id) if me else placed))
    return chosen.name


def give_up_place(desk: Desk, credential: str, pid: int | None) -> None:
    """After `place`, for a process that does not become the agent: count the one that it started instead, if any."""
    ledger, agent = desk.pen(), Process.find(pid) if pid else None
    with ledger.transaction():
        standing = ledger.standings().get(credential)
        if standing and (own := [one for one in standing.placed if one.pid == os.getpid()]):
            others = [one for one in standing.placed if one not in own]
            ledger.save_standing(replace(standing, placed=(*others, *own[1:], *([agent.id] if agent else []))))
