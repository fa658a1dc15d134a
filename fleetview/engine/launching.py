"""Starting an agent under a healthy credential: afresh, or in a conversation that another account has stopped."""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fleetview.agents.base import CliSpec
from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError, LedgerError, NoCredentialError, UsageError
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.engine.desk import Desk
from fleetview.engine.fleet import CarryResult
from fleetview.engine.handovers import claimed, hand_on, require_unclaimed
from fleetview.engine.placement import Login, give_up_place, logins, place
from fleetview.engine.stranded import Stranded
from fleetview.host.processes import Process
from fleetview.host.tmux import literal

GO_ON = "Continue where you left off."
_START_WAIT = 15.0


@dataclass(frozen=True, slots=True)
class Launch:
    credential: str
    argv: tuple[str, ...]
    environment: Mapping[str, str | None]  # what to set, and with None what to unset. It may hold a key
    folder: str | None = None


def prepare(desk: Desk, agent: str, arguments: Sequence[str], stopped: Turn | None = None) -> Launch:
    """For an agent that this process is about to become."""
    options, controls = logins(desk, agent), desk.kit.agent(agent).spec
    if stopped is None:
        login = options[place(desk, agent, _model_in(arguments), options)]
        return Launch(login.credential, (controls.program, *arguments), _environment(login, controls))
    if stopped.agent != agent:
        raise UsageError(f"turn {stopped.id} is a conversation of {stopped.agent}, not of {agent}")
    stranded = Stranded(desk, stopped)
    login = _place(desk, stranded, options, _model_in(arguments) or stopped.model, os.environ)
    with claimed(desk.pen(), stranded, login.credential):
        return _resuming(stranded, login, controls, arguments)


def carry_over(desk: Desk, pane: Pane) -> CarryResult:
    """Go on in a new window of the pane's tmux session. A key cannot be handed to tmux unseen, so only logins do."""
    desk.require_actions()
    stranded, controls = Stranded(desk, desk.turn(pane.id)), desk.kit.agents[pane.agent].spec
    options = {name: login for name, login in logins(desk, pane.agent).items() if login.key_variable is None}
    path = {"PATH": (stranded.process.environment if stranded.process else os.environ).get("PATH", os.defpath)}
    login, pid = _place(desk, stranded, options, stranded.turn.model, path), None
    try:
        with claimed(desk.pen(), stranded, login.credential):
            # One that may have lost a restriction must not go to work unwatched.
            launch = _resuming(stranded, login, controls, [GO_ON] if stranded.options.is_whole else [])
            window, pid = _open_window(desk, pane, launch, path)
    finally:
        with suppress(LedgerError):
            give_up_place(desk, login.credential, pid)
    with suppress(LedgerError):  # the work goes on, and the claim stays this process's
        hand_on(desk.pen(), stranded, login.credential, pid)
    if not _comes_up(desk, window, pid):
        raise FleetviewError(f"{controls.program} exited at once under {login.credential}, so the task has not gone on")
    return CarryResult(login.credential, stranded.options.is_whole)


def _place(
    desk: Desk, stranded: Stranded, options: Mapping[str, Login], model: str | None, environment: Mapping[str, str]
) -> Login:
    """Whatever can be foreseen is refused here, while the old pane would still continue by itself."""
    agent, controls = stranded.turn.agent, desk.kit.agents[stranded.turn.agent].spec
    require_unclaimed(desk.pen(), stranded)
    if not shutil.which(controls.program, path=environment.get("PATH")):
        raise FleetviewError(f"{controls.program} is not on the PATH")
    unfit = {name: why for name, login in options.items() if (why := stranded.obstacle(_folder(login, controls)))}
    reasons = "; ".join(f"{name} cannot take it: {why}" for name, why in unfit.items())
    if unfit and len(unfit) == len(options):
        raise FleetviewError(reasons)
    try:
        return options[place(desk, agent, model, options.keys() - unfit.keys())]
    except NoCredentialError as error:
        raise NoCredentialError(f"{reasons}; of the rest, {error}" if unfit else str(error)) from None


def _resuming(stranded: Stranded, login: Login, controls: CliSpec, arguments: Sequence[str]) -> Launch:
    environment = _environment(login, controls)
    argv = (controls.program, *stranded.carry_to(_folder(login, controls)), *arguments)
    return Launch(login.credential, argv, environment, stranded.turn.cwd or None)


def _open_window(desk: Desk, pane: Pane, launch: Launch, path: Mapping[str, str]) -> tuple[str, int]:
    """Returns the new pane's id, and its agent's pid."""
    unset = [word for name, value in launch.environment.items() if value is None for word in ("-u", name)]
    values = [f"{name}={value}" for name, value in {**path, **launch.environment}.items() if value is not None]
    session = desk.kit.server.run("display-message", "-p", "-t", pane.id, "#{session_id}").strip()
    # tmux expands formats in a window's name and folder, and in nothing after them.
    name, folder = (text.replace("#", "##") for text in (f"{pane.name}+", launch.folder or "/"))
    window = ("new-window", "-d", "-P", "-F", "#{pane_id} #{pane_pid}", "-t", f"{session}:", "-n", name, "-c", folder)
    made, pid = desk.kit.server.run(*map(literal, (*window, "--", "env", *unset, *values, *launch.argv))).split()
    return made, int(pid)


def _comes_up(desk: Desk, made: str, pid: int) -> bool:
    """One that is only slow gets the benefit of the doubt."""
    deadline = time.monotonic() + _START_WAIT
    while (process := Process.find(pid)) and process.is_alive():
        states = {pane.state for pane in desk.look().panes if pane.id == made}
        if states - {State.UNKNOWN, State.DEAD} or not desk.rest_until(deadline):
            return True
    return False


def _folder(login: Login, controls: CliSpec) -> Path:
    return login.folder or Path(os.environ.get(controls.folder_variable or "") or _default_folder(controls))


def _model_in(arguments: Sequence[str]) -> str | None:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--model=") else [word])]
    return next((value for flag, value in pairwise(words) if flag in ("--model", "-m")), None)


def _environment(login: Login, controls: CliSpec) -> dict[str, str | None]:
    """A key left in the environment would outrank the login that was picked."""
    environment: dict[str, str | None] = dict.fromkeys(controls.key_variables)
    if login.key_variable:
        if not controls.key_variables:
            raise UsageError(f"{controls.program} takes no key from its environment: give {login.credential} a folder")
        variable = login.key_variable if login.key_variable in controls.key_variables else controls.key_variables[0]
        environment[variable] = os.environ[login.key_variable]
    if login.folder and controls.folder_variable:
        # Naming the default folder is not the same as naming none: Claude Code then looks for its settings inside it.
        is_default = login.folder == _default_folder(controls)
        environment[controls.folder_variable] = None if is_default else str(login.folder)
    return environment


def _default_folder(controls: CliSpec) -> Path:
    return Path.home() / controls.default_folder
