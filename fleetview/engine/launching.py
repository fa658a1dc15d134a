"""Starting an agent under a healthy credential: afresh, or in a conversation that another account has stopped."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fleetview.agents.base import Binding, Controls, TranscriptError
from fleetview.core.errors import FleetviewError, LedgerError, UsageError
from fleetview.core.turn import Turn
from fleetview.core.view import Pane
from fleetview.core.vocabulary import Activity, State
from fleetview.engine.desk import Desk
from fleetview.engine.handovers import claimed, hand_on
from fleetview.engine.placement import Login, give_up_place, logins, place
from fleetview.engine.typist import Typist
from fleetview.host.processes import Process
from fleetview.host.tmux import literal

GO_ON = "Continue where you left off."
_CANCEL_WAIT = 5.0


@dataclass(frozen=True, slots=True)
class Launch:
    credential: str
    argv: tuple[str, ...]
    environment: Mapping[str, str | None]  # what to set, and with None what to unset. It may hold a key
    folder: str | None = None


def prepare(desk: Desk, agent: str, arguments: Sequence[str], stopped: Turn | None = None) -> Launch:
    """For an agent that this process is about to become."""
    options = logins(desk, agent)
    if stopped and stopped.agent != agent:
        raise UsageError(f"turn {stopped.id} is a conversation of {stopped.agent}, not of {agent}")
    model = _model_in(arguments) or (stopped.model if stopped else None)
    login = options[place(desk, agent, model, options)]
    with claimed(desk.pen(), stopped, login.credential) if stopped else nullcontext():
        return _launch(desk, agent, login, arguments, stopped)


def carry_over(desk: Desk, pane: Pane) -> str:
    """Go on in a new window of the pane's tmux session. A key cannot be handed to tmux unseen, so only logins do."""
    desk.require_actions()
    stopped = desk.turn(pane.id)
    options = {name: login for name, login in logins(desk, pane.agent).items() if login.key_variable is None}
    login, pid = options[place(desk, pane.agent, stopped.model, options)], None
    try:
        with claimed(desk.pen(), stopped, login.credential):
            pid = _open_window(desk, pane, _launch(desk, pane.agent, login, [GO_ON], stopped))
    finally:
        with suppress(LedgerError):
            give_up_place(desk, login.credential, pid)
    with suppress(LedgerError):  # the work goes on, and the claim stays this process's
        hand_on(desk.pen(), stopped, login.credential, pid)
    return login.credential


def _open_window(desk: Desk, pane: Pane, launch: Launch) -> int:
    """Returns the agent's pid."""
    process = (known := desk.dossier(pane).process) and Process.revive(known)
    environment = {"PATH": process.environment.get("PATH", os.defpath)} if process else {}
    unset = [word for name, value in launch.environment.items() if value is None for word in ("-u", name)]
    values = [
        f"{name}={value}" for name, value in (environment | dict(launch.environment)).items() if value is not None
    ]
    session = desk.kit.server.run("display-message", "-p", "-t", pane.id, "#{session_id}").strip()
    # tmux expands formats in a window's name and folder, and in nothing after them.
    name, folder = (text.replace("#", "##") for text in (f"{pane.name}+", launch.folder or "/"))
    window = ("new-window", "-d", "-P", "-F", "#{pane_pid}", "-t", f"{session}:", "-n", name, "-c", folder)
    return int(desk.kit.server.run(*map(literal, (*window, "--", "env", *unset, *values, *launch.argv))))


def _launch(desk: Desk, agent: str, login: Login, arguments: Sequence[str], stopped: Turn | None) -> Launch:
    controls = desk.kit.agents[agent].controls
    resume = _carry(desk, stopped, login, controls) if stopped else ()
    argv = (controls.program, *resume, *arguments)
    return Launch(login.credential, argv, _environment(login, controls), stopped.cwd or None if stopped else None)


def _model_in(arguments: Sequence[str]) -> str | None:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--model=") else [word])]
    return next((value for flag, value in pairwise(words) if flag in ("--model", "-m")), None)


def _environment(login: Login, controls: Controls) -> dict[str, str | None]:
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


def _default_folder(controls: Controls) -> Path:
    return Path.home() / controls.default_folder


def _carry(desk: Desk, stopped: Turn, login: Login, controls: Controls) -> tuple[str, ...]:
    if stopped.transcript is None:
        raise FleetviewError(f"turn {stopped.id} of {stopped.name} has no transcript to carry over")
    if stopped.cwd and not Path(stopped.cwd).is_dir():
        raise FleetviewError(f"the conversation's folder is gone: {stopped.cwd}")
    for pane in desk.viewer.view.panes:
        if pane.transcript == stopped.transcript and pane.state is not State.DEAD:
            _bring_to_a_stop(desk, pane)
    folder = login.folder or Path(os.environ.get(controls.folder_variable or "") or _default_folder(controls))
    try:
        return desk.kit.agents[stopped.agent].carry(Binding(stopped.transcript, stopped.session_id), folder)
    except TranscriptError as error:
        raise FleetviewError(str(error)) from error


def _bring_to_a_stop(desk: Desk, pane: Pane) -> None:
    """An agent that means to continue at the reset would do the task a second time."""
    typist = Typist(desk.kit, desk.dossier(pane), pane.name)
    reading = typist.look()
    if pane.open_turn or (reading.activity is Activity.BUSY and pane.state is not State.EXHAUSTED):
        raise typist.refusal("is still at work on that conversation: interrupt it first")
    if not reading.resumes and reading.activity is not Activity.BUSY:
        return
    typist.interrupt()
    deadline = time.monotonic() + _CANCEL_WAIT
    while (reading := typist.look()).resumes or reading.activity is Activity.BUSY:
        if not desk.rest_until(deadline):
            raise typist.refusal("still means to continue by itself, so its conversation was not moved")
