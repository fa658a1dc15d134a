"""Starting an agent under a healthy credential: afresh, or in a conversation that another credential has stopped."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import AccountInDoubtError, Agent, CliSpec
from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError, LedgerError, NoCredentialError, UsageError
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.engine.credentials.foresight import Foresight, planned_process
from fleetview.engine.credentials.placement import Login, logins, pass_on_reservation, reserve
from fleetview.engine.fleet import CarryResult, LaunchPlan
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.carry_claims import claimed, pass_on_claim, require_unclaimed
from fleetview.engine.orders.carry_over import CarryOver
from fleetview.engine.resolve import find_turn
from fleetview.host.processes import Process
from fleetview.host.tmux import Server, literal

GO_ON = "Continue where you left off."
_START_WAIT = 15.0


def plan_launch(monitor: Monitor, agent: str, arguments: Sequence[str], stopped: Turn | None = None) -> LaunchPlan:
    """For an agent that this process is about to become."""
    choices = logins(monitor, agent)
    cli = monitor.context.agent(agent)
    model = _model_in(arguments)
    foresight = Foresight(monitor, cli)
    if stopped is None:
        plan = _plan(_reserve_among(monitor, cli, choices, model, arguments), cli, arguments)
        return foresight.confirm(plan)

    if stopped.agent != agent:
        raise UsageError(f"turn {stopped.id} is a conversation of {stopped.agent}, not of {agent}")
    carry = CarryOver(monitor, stopped)
    login = _reserve_for(monitor, carry, choices, model or stopped.model, os.environ.get("PATH"), arguments)
    with claimed(monitor.ledgers.writer(), carry, login.credential):
        plan = _plan_resume(carry, login, cli, arguments)
    return foresight.confirm(plan)


def carry_to_new_window(monitor: Monitor, pane: Pane) -> CarryResult:
    """Go on in a new window of the pane's tmux session. A key cannot be handed to tmux unseen, so only logins do."""
    carry = CarryOver(monitor, find_turn(monitor, pane.id))
    cli = monitor.context.agents[pane.agent]
    choices = {name: login for name, login in logins(monitor, pane.agent).items() if login.key_variable is None}
    environment = carry.process.environment if carry.process else os.environ
    path = environment.get("PATH", os.defpath)
    login = _reserve_for(monitor, carry, choices, carry.turn.model, path)

    # One that may have lost a restriction must not go to work unwatched.
    is_prompted = carry.options.is_whole
    pid = None
    try:
        with claimed(monitor.ledgers.writer(), carry, login.credential):
            plan = _plan_resume(carry, login, cli, _going_on(cli.spec) if is_prompted else [])
            new_pane, pid = _open_window(monitor.context.server, pane, plan, path)
    finally:
        with suppress(LedgerError):
            pass_on_reservation(monitor, login.credential, pid)
    with suppress(LedgerError):  # the work goes on, and the claim stays this process's
        pass_on_claim(monitor.ledgers.writer(), carry, login.credential, pid)

    if not _comes_up(monitor, new_pane, pid):
        raise FleetviewError(f"{plan.argv[0]} exited at once under {login.credential}, so the task has not gone on")
    return CarryResult(login.credential, is_prompted)


def _reserve_for(
    monitor: Monitor,
    carry: CarryOver,
    choices: Mapping[str, Login],
    model: str | None,
    path: str | None,
    arguments: Sequence[str] = (),
) -> Login:
    """Whatever can be foreseen is refused here, while the old pane would still continue by itself."""
    cli = monitor.context.agents[carry.turn.agent]
    require_unclaimed(monitor.ledgers.writer(), carry)
    if not shutil.which(cli.spec.program, path=path):
        raise FleetviewError(f"{cli.spec.program} is not on the PATH")

    fit = {}
    refusals = []
    for name, login in choices.items():
        obstacle = carry.obstacle(_config_folder(login, cli.spec))
        if obstacle:
            refusals.append(f"{name} cannot take it: {obstacle}")
        else:
            fit[name] = login
    if refusals and not fit:
        raise FleetviewError("; ".join(refusals))
    return _reserve_among(monitor, cli, fit, model, (*carry.options.words, *arguments), carry.turn.cwd, refusals)


def _reserve_among(
    monitor: Monitor,
    cli: Agent,
    choices: Mapping[str, Login],
    model: str | None,
    arguments: Sequence[str],
    folder: str | None = None,
    earlier_refusals: Sequence[str] = (),
) -> Login:
    """Passes over those that the agent's own options or settings would set aside."""
    foresight = Foresight(monitor, cli)
    fit = []
    refusals = list(earlier_refusals)
    for name, login in choices.items():
        obstacle = foresight.obstacle(login, _plan(login, cli, arguments, folder), model)
        if obstacle:
            refusals.append(f"{name} cannot take it: {obstacle}")
        else:
            fit.append(name)
    if refusals and not fit:
        raise NoCredentialError("; ".join(refusals))
    try:
        return choices[reserve(monitor, cli.name, model, fit)]
    except NoCredentialError as error:
        if not refusals:
            raise
        raise NoCredentialError(f"{'; '.join(refusals)}; of the rest, {error}") from None


def _plan_resume(carry: CarryOver, login: Login, cli: Agent, arguments: Sequence[str]) -> LaunchPlan:
    resuming = carry.carry_to(_config_folder(login, cli.spec))
    return _plan(login, cli, (*resuming, *arguments), carry.turn.cwd)


def _plan(login: Login, cli: Agent, arguments: Sequence[str], folder: str | None = None) -> LaunchPlan:
    spec = cli.spec
    # A key that was left in the environment would outrank the credential that was picked.
    variables: dict[str, str | None] = dict.fromkeys(spec.key_variables)
    if login.folder and spec.folder_variable:
        variables[spec.folder_variable] = _folder_as_named(login, spec) or None
    copied = _copied_variables(login, spec)
    plan = LaunchPlan(login.credential, (spec.program, *arguments), variables, copied, folder or None)
    for variable in copied:
        plan = replace(plan, argv=cli.without_key_arguments(plan.argv))
        with suppress(AccountInDoubtError):  # settings that cannot be read are for the agent to report
            plan = replace(plan, argv=(spec.program, *cli.arguments_for_key(planned_process(plan), variable)))
    return plan


def _folder_as_named(login: Login, spec: CliSpec) -> str:
    if login.folder_as_named is not None:
        return login.folder_as_named
    # Naming the default folder is not the same as naming none: Claude Code then looks for its settings inside it.
    return "" if login.folder == _default_folder(spec) else str(login.folder)


def _copied_variables(login: Login, spec: CliSpec) -> dict[str, str]:
    if login.key_variable is None:
        return {}
    if not spec.key_variables:
        raise UsageError(f"{spec.program} takes no key from its environment: give {login.credential} a folder")
    if spec.choose_key_variable:
        return {spec.choose_key_variable(os.environ): login.key_variable}
    target = login.key_variable if login.key_variable in spec.key_variables else spec.key_variables[0]
    return {target: login.key_variable}


def _open_window(server: Server, beside: Pane, plan: LaunchPlan, path: str) -> tuple[str, int]:
    """Returns the new pane's id, and its agent's pid."""
    command = ["env"]
    for name, value in plan.variables.items():
        if value is None:
            command += ["-u", name]
    command.append(f"PATH={path}")
    command += [f"{name}={value}" for name, value in plan.variables.items() if value is not None]
    command += plan.argv

    session = server.run("display-message", "-p", "-t", beside.id, "#{session_id}").strip()
    # tmux expands formats in a window's name and folder, and in nothing after them.
    name = f"{beside.name}+".replace("#", "##")
    folder = (plan.folder or "/").replace("#", "##")
    window = ["new-window", "-d", "-P", "-F", "#{pane_id} #{pane_pid}", "-t", f"{session}:", "-n", name, "-c", folder]
    pane, pid = server.run(*map(literal, [*window, "--", *command])).split()
    return pane, int(pid)


def _comes_up(monitor: Monitor, pane_id: str, pid: int) -> bool:
    """One that is only slow gets the benefit of the doubt."""
    deadline = monitor.context.clock.deadline(_START_WAIT)
    while _is_alive(pid):
        for pane in monitor.poll().panes:
            if pane.id == pane_id and pane.state not in (State.UNKNOWN, State.DEAD):
                return True
        if not monitor.advance(deadline):
            return True
    return False


def _is_alive(pid: int) -> bool:
    process = Process.find(pid)
    return process is not None and process.is_alive()


def _config_folder(login: Login, spec: CliSpec) -> Path:
    """With a key, the agent keeps its conversations where it would have anyway."""
    if login.folder:
        return login.folder
    return Path(os.environ.get(spec.folder_variable or "") or _default_folder(spec))


def _default_folder(spec: CliSpec) -> Path:
    return Path.home() / spec.default_folder


def _going_on(spec: CliSpec) -> list[str]:
    return [spec.prompt_flag, GO_ON] if spec.prompt_flag else [GO_ON]


def _model_in(arguments: Sequence[str]) -> str | None:
    for word, next_word in pairwise([*arguments, None]):
        if word in ("--model", "-m"):
            return next_word
        if word and word.startswith("--model="):
            return word.removeprefix("--model=")
    return None
