"""Starting an agent under a healthy credential: afresh, or in a conversation that another credential has stopped."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from fleetview.agents.base import AccountInDoubtError, Agent
from fleetview.core.model.errors import FleetviewError, NoCredentialError, UsageError
from fleetview.core.model.launch import Launch
from fleetview.core.model.turn import Turn
from fleetview.core.text.match import no_such_name
from fleetview.engine.context import Context
from fleetview.engine.credentials.foresight import Foresight, planned_process
from fleetview.engine.credentials.placement import (
    Login,
    folder_as_named,
    key_variable_for,
    known_credentials,
    logins,
    reserve,
    why_not_runnable,
)
from fleetview.engine.fleet import LaunchPlan
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.carry_claims import claimed, require_unclaimed
from fleetview.engine.orders.carry_over import CarryOver
from fleetview.engine.watch.launches import launch_of

DEFAULT_LOGIN = "its default login"  # stands for a credential that cannot be told


def plan_launch(monitor: Monitor, agent: str, arguments: Sequence[str], stopped: Turn | None = None) -> LaunchPlan:
    """For an agent that this process is about to become."""
    if stopped is None:
        return plan_start(monitor, agent, arguments, None, "")
    choices = logins(monitor, agent)
    cli = monitor.context.agent(agent)
    if stopped.agent != agent:
        raise UsageError(f"turn {stopped.id} is a conversation of {stopped.agent}, not of {agent}")
    carry = CarryOver(monitor, stopped, os.environ)
    credential = _reserve_for(monitor, carry, choices, _model_in(arguments) or stopped.model, arguments)
    with claimed(monitor.ledgers.writer(), carry, credential):
        plan = carry.carry_to(credential, arguments)
    for gap in carry.gaps:
        monitor.context.warn(f"this cannot be kept: {gap}")
    return Foresight(monitor, cli).confirm(plan)


def plan_start(
    monitor: Monitor, agent: str, arguments: Sequence[str], credential: str | None, folder: str
) -> LaunchPlan:
    """For a new conversation. The credential is reserved for this process, unless it is the CLI's default."""
    choices = logins(monitor, agent)
    cli = monitor.context.agent(agent)
    is_any_named = any(entry.agent == cli.name for entry in monitor.context.settings.credentials)
    if credential is not None:
        choices = _only(monitor, cli, choices, credential)
    elif not choices and not is_any_named:
        return _plan_default(monitor, cli, arguments, folder)

    foresight = Foresight(monitor, cli)
    model = _model_in(arguments)
    plans = {name: _plan(login, cli, arguments, folder) for name, login in choices.items()}
    obstacles = {name: foresight.obstacle(choices[name], plan, model) for name, plan in plans.items()}
    return foresight.confirm(plans[_reserve_among(monitor, cli, obstacles, model)])


def launch_of_plan(context: Context, agent: Agent | str, plan: LaunchPlan) -> Launch:
    cli = context.agent(agent) if isinstance(agent, str) else agent
    planned = planned_process(plan)
    return launch_of(context, cli, planned.argv, planned.environment, planned.cwd)


def _only(monitor: Monitor, cli: Agent, choices: Mapping[str, Login], credential: str) -> dict[str, Login]:
    credentials = known_credentials(monitor)
    state = credentials.get(credential)
    if state is None:
        raise no_such_name("credential", credential, credentials.by_name)
    if state.agent != cli.name:
        raise UsageError(f"{state.name} is a credential of {state.agent}, not of {cli.name}")
    if state.name not in choices:
        raise FleetviewError(f"{state.name} cannot be used: {why_not_runnable(monitor, state.name)}")
    return {state.name: choices[state.name]}


def _plan_default(monitor: Monitor, cli: Agent, arguments: Sequence[str], folder: str) -> LaunchPlan:
    """Where no credential is known, the agent gets what it would have got without fleetview."""
    foresight = Foresight(monitor, cli)
    plan = LaunchPlan(DEFAULT_LOGIN, (cli.spec.program, *arguments), {}, folder=folder or None)
    quarantine = foresight.quarantine_on(plan, _model_in(arguments))
    if quarantine:
        raise NoCredentialError(quarantine)
    return foresight.confirm(plan)


def _reserve_for(
    monitor: Monitor, carry: CarryOver, choices: Collection[str], model: str | None, arguments: Sequence[str] = ()
) -> str:
    """Whatever can be foreseen is refused here, while the old pane would still continue by itself."""
    require_unclaimed(monitor.ledgers.writer(), carry)
    obstacles = {name: carry.obstacle(name, arguments) for name in choices}
    if obstacles and all(obstacles.values()):
        raise FleetviewError(_refusals(obstacles))
    return _reserve_among(monitor, monitor.context.agents[carry.turn.agent], obstacles, model)


def _reserve_among(monitor: Monitor, cli: Agent, obstacles: Mapping[str, str | None], model: str | None) -> str:
    """Chooses among the credentials that have no obstacle."""
    fit = [name for name, obstacle in obstacles.items() if not obstacle]
    refusals = _refusals(obstacles)
    if refusals and not fit:
        raise NoCredentialError(refusals)
    try:
        return reserve(monitor, cli.name, model, fit)
    except NoCredentialError as error:
        if not refusals:
            raise
        raise NoCredentialError(f"{refusals}; of the rest, {error}") from None


def _refusals(obstacles: Mapping[str, str | None]) -> str:
    return "; ".join(f"{name} cannot take it: {obstacle}" for name, obstacle in obstacles.items() if obstacle)


def _plan(login: Login, cli: Agent, arguments: Sequence[str], folder: str) -> LaunchPlan:
    spec = cli.spec
    # A key that was left in the environment would outrank the credential that was picked.
    variables: dict[str, str | None] = dict.fromkeys(spec.key_variables)
    if login.folder and spec.folder_variable:
        variables[spec.folder_variable] = folder_as_named(login, spec) or None
    plan = LaunchPlan(login.credential, (spec.program, *arguments), variables, folder=folder or None)
    if login.key_variable:
        variable = key_variable_for(login.key_variable, spec, {**os.environ, **plan.environment(os.environ)})
        plan = replace(plan, argv=cli.without_key_arguments(plan.argv), copied_variables={variable: login.key_variable})
        with suppress(AccountInDoubtError):  # settings that cannot be read are for the agent to report
            plan = replace(plan, argv=(spec.program, *cli.arguments_for_key(planned_process(plan), variable)))
    return plan


def _model_in(arguments: Sequence[str]) -> str | None:
    for word, next_word in pairwise([*arguments, None]):
        if word in ("--model", "-m"):
            return next_word
        if word and word.startswith("--model="):
            return word.removeprefix("--model=")
    return None
