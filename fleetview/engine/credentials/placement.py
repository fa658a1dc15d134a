"""Placing work on the healthy credential with the least load."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from fleetview.agents.base import CliSpec
from fleetview.agents.registry import agent_names, known_agent, spec_of
from fleetview.core.credentials.headroom import Headroom, headroom_of
from fleetview.core.credentials.health import blocking, blocking_pane
from fleetview.core.credentials.names import Credentials
from fleetview.core.credentials.ranking import best_panes_first, least_loaded
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.errors import LedgerError, NoCredentialError, UsageError
from fleetview.core.model.view import Pane
from fleetview.engine.credentials.load import load_elsewhere, load_everywhere
from fleetview.engine.credentials.reading import read_credentials
from fleetview.engine.credentials.refusal import none_healthy
from fleetview.engine.credentials.store import CredentialStore
from fleetview.engine.credentials.unattended import identify_unattended
from fleetview.engine.monitor import Monitor
from fleetview.host.liveness import is_alive
from fleetview.host.processes import Process
from fleetview.ledger.ledger import Ledger
from fleetview.settings.schema import Settings

T = TypeVar("T")

_BETWEEN_TRIES = 0.5


class Login(Struct, frozen=True):
    """How to start an agent under a credential."""

    credential: str
    folder: Path | None
    key_variable: str | None  # one of this process's own
    folder_as_named: str | None = None  # for the agent's variable, where it is known; empty to leave that unset


class Choice(Struct, frozen=True):
    """The credential that should take the next work."""

    credential: CredentialState
    load: int  # on its account, over all hosts


def known_credentials(monitor: Monitor) -> Credentials:
    """Fails where the stored quarantines cannot be read."""
    monitor.ledgers.require_history()
    return read_credentials(monitor.ledgers.current, monitor.context.settings)


def identify_credentials(monitor: Monitor, for_agent: str | None = None) -> None:
    """The watcher does this too, but only now and then, and it may lack this process's settings or variables."""
    if monitor.context.read_only or monitor.ledgers.trouble:
        return
    with suppress(LedgerError):  # A ledger that is locked or full can still be read.
        identify_unattended(monitor.context, monitor.ledgers.writer(), for_agent)


def require_healthy(credentials: Credentials, pane: Pane, now: float) -> None:
    quarantines = blocking_pane(credentials.get(pane.credential), pane, now)
    if quarantines:
        what = f"{pane.name} runs on {pane.credential}, which is quarantined: {quarantines[0].reason}"
        raise none_healthy(what, [quarantines])


def healthy_panes(monitor: Monitor, panes: Sequence[Pane]) -> list[Pane]:
    """Those that may take work, the best first."""
    credentials = known_credentials(monitor)
    now = monitor.context.clock.now()
    blocked_by = {pane.id: blocking_pane(credentials.get(pane.credential), pane, now) for pane in panes}
    healthy = [pane for pane in panes if not blocked_by[pane.id]]
    if not healthy:
        raise none_healthy("the credential of every matching pane is quarantined", blocked_by.values())
    elsewhere = load_elsewhere(monitor.ledgers.current, now)
    return best_panes_first(healthy, monitor.view.panes, credentials.by_name, now, elsewhere)


def pick(monitor: Monitor, agent: str | None, model: str | None) -> Choice:
    if agent:
        agent = known_agent(agent)
    identify_credentials(monitor, agent)
    credentials = known_credentials(monitor)
    names = credentials.by_name.keys()
    return _choose(monitor.ledgers.current, credentials, names, agent or None, model, monitor.context.clock.now())


def is_room_known(monitor: Monitor, agent: str | None, model: str | None) -> bool:
    """Whether a fresh reading says that any credential which `pick` could choose has room."""
    agent = known_agent(agent) if agent else None
    now = monitor.context.clock.now()
    fitting = [state for state in known_credentials(monitor).by_name.values() if agent in (None, state.agent)]
    healthy = [state for state in fitting if not blocking(state, model, now)]
    return any(headroom_of(state, model, now) is Headroom.ROOM for state in healthy)


def reserve(monitor: Monitor, agent: str, model: str | None, among: Collection[str]) -> str:
    """Pick a credential and count this process against it, in one step, so that ten at once spread evenly."""
    identify_credentials(monitor, agent)
    ledger = monitor.ledgers.writer()
    own_process = Process.find(os.getpid())
    with ledger.transaction():
        store = CredentialStore(ledger, monitor.context)
        chosen = _choose(ledger, store.known, among, agent, model, monitor.context.clock.now()).credential
        launched = [process for process in chosen.launched if is_alive(process)]
        if own_process:
            launched.append(own_process.id)
        store.save(replace(chosen, launched=tuple(launched)))
    return chosen.name


def end_reservation(monitor: Monitor, credential: str) -> None:
    """After `reserve`, for a process that does not become the agent. The one that it started counts as a pane."""
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        store = CredentialStore(ledger, monitor.context)
        state = store.known.get(credential)
        if state is None:
            return
        launched = list(state.launched)
        own = next((process for process in launched if process.pid == os.getpid()), None)
        if own is None:
            return
        launched.remove(own)
        store.save(replace(state, launched=tuple(launched)))


def retry_until_healthy(monitor: Monitor, attempt: Callable[[], T], timeout: float | None) -> T:
    """With no `timeout`, for ever."""
    clock = monitor.context.clock
    deadline = clock.deadline(timeout)
    while True:
        try:
            return attempt()
        except NoCredentialError:
            if deadline.has_passed:
                raise
        pause = clock.deadline(min(_BETWEEN_TRIES, deadline.seconds_left))
        while monitor.advance(pause):
            pass
        monitor.poll()


def logins(monitor: Monitor, agent: str) -> dict[str, Login]:
    """The credentials that an agent can be started under. A key that was only seen is not kept, so it is none."""
    if not spec_of(agent).program:
        raise UsageError(f"{agent} is no program that can be run")
    return logins_among(known_credentials(monitor), monitor.context.settings, agent)


def logins_among(credentials: Credentials, settings: Settings, agent: str) -> dict[str, Login]:
    found = {}
    for state in credentials.by_name.values():
        if state.agent == agent and state.folder and Path(state.folder).is_dir():
            found[state.name] = Login(state.name, Path(state.folder), None, _spelling_of(state, spec_of(agent)))
    for entry in settings.credentials:
        is_usable = entry.key_variable is None or bool(os.environ.get(entry.key_variable))
        if entry.agent == agent and is_usable:
            folder = Path(entry.folder).expanduser().absolute() if entry.folder else None
            seen = found.get(entry.name)
            spelling = seen.folder_as_named if seen and folder and seen.folder == folder.resolve() else None
            found[entry.name] = Login(entry.name, folder, entry.key_variable, spelling)
    return found


def folder_as_named(login: Login, spec: CliSpec) -> str:
    """The value for the agent's variable. Empty to leave that unset."""
    if login.folder_as_named is not None:
        return login.folder_as_named
    # Naming the default folder is not the same as naming none: Claude Code then looks for its settings inside it.
    return "" if login.folder == Path.home() / spec.default_folder else str(login.folder)


def key_variable_for(source: str, spec: CliSpec, environment: Mapping[str, str]) -> str:
    """The variable in which an agent expects the key that this process has in `source`."""
    if not spec.key_variables:
        raise UsageError(f"{spec.program} takes no key from its environment: give the credential a folder")
    if spec.choose_key_variable:
        return spec.choose_key_variable(environment)
    return source if source in spec.key_variables else spec.key_variables[0]


def why_not_runnable(monitor: Monitor, credential: str) -> str | None:
    """None if `run` can start an agent under it."""
    state = known_credentials(monitor).get(credential)
    agent = state.agent if state else None
    if agent and agent in agent_names() and spec_of(agent).program and credential in logins(monitor, agent):
        return None
    for entry in monitor.context.settings.credentials:
        if entry.name == credential and entry.key_variable:
            return f"{entry.key_variable} is not set"
    if state and any(":key:" in key for key in state.account_keys):
        return "it is a key that was only seen, and none is stored. Name its variable in the settings"
    return "no config folder is known that leads to it"


def _spelling_of(state: CredentialState, spec: CliSpec) -> str | None:
    """How its agents named its folder, if that still leads there from any working folder."""
    named = state.folder_as_named
    if named is None:
        return None
    path = Path(named) if named else Path.home() / spec.default_folder
    return named if path.is_absolute() and os.path.realpath(path) == state.folder else None


def _choose(
    ledger: Ledger, credentials: Credentials, among: Collection[str], agent: str | None, model: str | None, now: float
) -> Choice:
    kind = f"{agent} credential" if agent else "credential"
    fitting = [state for name, state in credentials.by_name.items() if name in among and agent in (None, state.agent)]
    if not fitting:
        raise NoCredentialError(f"no {kind} is known that fits: name one in the settings, or start an agent under it")
    healthy = [state for state in fitting if not blocking(state, model, now)]
    if not healthy:
        raise none_healthy(f"every {kind} is quarantined", [blocking(state, model, now) for state in fitting])
    load = load_everywhere(ledger, credentials, now)
    chosen = least_loaded(healthy, load, model, now)
    return Choice(chosen, load.weight(chosen.name))
