"""Planning how to start a worker's agent again, in its conversation, on the same account or another."""

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetview.agents.base import Agent, TranscriptError
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.launch import Launch
from fleetview.core.model.recovery import LOGINS, Destination
from fleetview.core.model.worker import Worker
from fleetview.engine.context import Context
from fleetview.engine.watch.launches import is_listed, launch_of
from fleetview.engine.workers.payment import Payment
from fleetview.engine.workers.resuming import Resumer, Resumption
from fleetview.host.processes import DescribedProcess, Process
from fleetview.host.tickets import Ticket
from fleetview.ledger.ledger import Ledger

UNKNOWN_LAUNCH = "its options and variables, which were not recorded"


class Relaunch(Struct, frozen=True):
    """A plan. Its ticket can hold secrets."""

    ticket: Ticket
    launch: Launch  # of the new process
    gaps: tuple[str, ...]  # what cannot be kept, in words
    resumes: bool  # otherwise there is no conversation on disk, and it starts afresh
    resumption: Resumption

    def copy_conversation(self) -> None:
        """For when the old process has ended. It can be run again after a kill at any point."""
        self.resumption.copy_conversation()


def plan_relaunch(
    context: Context, ledger: Ledger, worker: Worker, credential: str | None, living: Process | None
) -> Relaunch:
    """With no `credential` it stays on its own. Raises `FleetviewError` with the cause if it cannot be done."""
    environment = _environment_of(context, worker, living)
    screen = screen_of(context, ledger, worker) if living else ()
    plan = Resumer(context, ledger, worker, environment, screen).plan(credential)
    variables = plan.payment.applied_to(environment)
    is_complete = bool(living and living.environment)
    decided = {*plan.payment.variables, *plan.payment.keys}
    unstored = [] if is_complete else [name for name in worker.launch.other_variables if name not in decided]

    gaps = [*worker.launch.gaps] if worker.launch.program else [UNKNOWN_LAUNCH]
    gaps += [f"the variable {name}" for name in unstored if _matters(name, plan.agent) and name not in variables]
    if worker.transcript is None and worker.latest_turn:
        gaps.append("its conversation, whose transcript was not found")
    stored = launch_of(context, plan.agent, [plan.agent.spec.program], variables, plan.folder)
    launch = replace(
        stored,
        program=plan.program,
        options=plan.options,
        other_variables=tuple(sorted({*stored.other_variables, *unstored})),
        shell=worker.launch.shell,
    )
    ticket = Ticket((*plan.program, *plan.arguments), plan.folder, variables, tuple(unstored))
    return Relaunch(ticket, launch, tuple(gaps), plan.move is not None, plan)


def destinations(context: Context, ledger: Ledger, worker: Worker) -> list[Destination]:
    """Every credential of the worker's agent, its own included. Nothing is written."""
    living = Process.revive(worker.process) if worker.process else None
    resumer = Resumer(context, ledger, worker, _environment_of(context, worker, living))
    states = [state for state in resumer.payer.credentials.by_name.values() if state.agent == worker.agent]
    pools = {state.name: LOGINS if state.folder else None for state in states}
    for entry in context.settings.credentials:
        pools[entry.name] = entry.pool or (None if entry.key_variable else LOGINS)
    own_pool = pools.get(resumer.payer.own or "")

    found = []
    for state in states:
        is_in_pool = state.name == resumer.payer.own or (own_pool is not None and pools[state.name] == own_pool)
        try:
            plan = resumer.plan(state.name)
        except FleetviewError as error:
            found.append(Destination(state.name, is_in_pool, obstacle=str(error)))
        else:
            found.append(Destination(state.name, is_in_pool, objection=_objection(resumer, state.name, plan)))
    return found


def stop_detached_turn(context: Context, worker: Worker) -> None:
    """For when the pane's process has ended. Raises `FleetviewError` if the conversation may still run elsewhere."""
    if worker.transcript is None:
        return
    agent = context.agent(worker.agent)
    argv = (agent.spec.program, *worker.launch.options)
    ended = DescribedProcess(argv, _environment_of(context, worker, None), worker.launch.folder or worker.cwd)
    try:
        agent.stop_detached(TranscriptRef(worker.transcript, worker.session_id), ended)
    except TranscriptError as error:
        raise FleetviewError(f"the conversation of {worker.name} may still be running: {error}") from error


def screen_of(context: Context, ledger: Ledger, worker: Worker) -> Sequence[str]:
    """The rows of its pane. Empty if that is gone."""
    checkpoint = None if worker.run is None else ledger.runs.checkpoint(worker.run)
    if checkpoint is None or checkpoint.run.left_pane:
        return ()
    capture = context.intake.capture([(checkpoint.run, False)]).get(checkpoint.run.pane)
    return capture.text.splitlines() if capture else ()


def _environment_of(context: Context, worker: Worker, living: Process | None) -> Mapping[str, str]:
    """That of the old process, as far as it is known."""
    if living and living.environment:
        return living.environment
    launch = worker.launch
    if not launch.variables:
        return os.environ
    agent = context.agent(worker.agent)
    names = [name for name in launch.other_variables if name in os.environ and name not in agent.spec.key_variables]
    return {**{name: os.environ[name] for name in names}, **launch.variables}


def _matters(variable: str, agent: Agent) -> bool:
    """One that would have been stored, but for the secret that it holds or may hold."""
    return is_listed(variable, f"{agent.spec.safe_variables} {agent.spec.private_variables}")


def _objection(resumer: Resumer, credential: str, plan: Resumption) -> str | None:
    if credential == resumer.payer.own:
        return None
    argv = (resumer.agent.spec.program, *plan.arguments)
    if resumer.payer.account(credential, plan.payment, argv, plan.folder) is None:
        return f"it cannot be told whether {resumer.agent.name} would pay with it"
    present = resumer.agent.permissions(resumer.planned(Payment({}), plan.options))
    target = resumer.agent.permissions(resumer.planned(plan.payment, plan.options))
    differences = sorted(name for name in present.keys() | target.keys() if present.get(name) != target.get(name))
    return f"its own permission settings differ: {', '.join(differences)}" if differences else None
