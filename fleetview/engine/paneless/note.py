"""What `run` stores about itself, just before it becomes an agent."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from fleetview.agents.base import Account, AccountInDoubtError, Agent, Mode, Options
from fleetview.core.model.checkpoint import Checkpoint, Invocation, Run
from fleetview.core.text.redact import fingerprint_secrets
from fleetview.engine.context import Context
from fleetview.engine.credentials.account_ids import prepare_account_id
from fleetview.engine.credentials.foresight import planned_process
from fleetview.engine.credentials.store import CredentialStore
from fleetview.engine.fleet import LaunchPlan
from fleetview.engine.watch.launches import Secrets, is_listed
from fleetview.host.processes import Process
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.paneless import NO_SERVER

_SERVER = "run"  # in place of a tmux server's identity
_BEFORE_A_PROMPT = frozenset({"-p", "--print", "--prompt", "--", "exec", "run"})
_NO_PROMPTS = ("e", "exec", "fork", "resume", "review", "run", "true", "false")  # subcommands, and switches' values


def note_run(context: Context, ledger: Ledger, agent: Agent, plan: LaunchPlan) -> None:
    mode = agent.recognise(plan.argv[0], plan.argv, plan.argv[0])
    own_process = Process.find(os.getpid())
    if mode is None or own_process is None:
        return
    planned = planned_process(plan)
    secrets = context.intake.learn_process(planned)
    run = Run(
        server=_SERVER,
        pane="",
        pane_pid="",
        agent=agent.name,
        first_seen=context.clock.now(),
        process=own_process.id,
        recognised=True,
        headless=mode is Mode.HEADLESS or not os.isatty(0),
        zone=planned.environment.get("TZ"),
        cwd=planned.cwd,
    )
    invocation = _invocation(context, agent, planned, own_process)
    if mode is Mode.HEADLESS:
        invocation = replace(invocation, prompt=_certain_prompt(invocation.arguments, agent.spec.options))
    account = None
    is_in_doubt = True
    with suppress(AccountInDoubtError):
        account = agent.account(planned, None, ledger.fingerprint)
        is_in_doubt = False
    if account:
        prepare_account_id(ledger, account)

    with ledger.transaction():
        store = CredentialStore(ledger, context)
        credentials = {}
        if account:
            credentials[""] = store.register(as_named(account, agent, planned), agent.name, run.first_seen)
            invocation = replace(invocation, provider=account.provider)
        elif not is_in_doubt and store.known.get(plan.credential):
            credentials[""] = plan.credential
        ledger.paneless.add(Checkpoint(run, credentials=credentials, invocation=invocation))
        ledger.secrets.add(NO_SERVER, run, fingerprint_secrets(secrets, ledger.salt))


def as_named(account: Account, agent: Agent, process: Process) -> Account:
    return replace(account, folder_as_named=process.environment.get(agent.spec.folder_variable or "", ""))


def _invocation(context: Context, agent: Agent, planned: Process, own_process: Process) -> Invocation:
    spec = agent.spec
    secrets = Secrets(context, planned.environment)
    variables = {}
    for name, value in planned.environment.items():
        is_needed = name == spec.folder_variable or is_listed(name, spec.safe_variables)
        if is_needed and not secrets.are_in([value]):
            variables[name] = value

    masked = [context.intake.text(word) for word in planned.argv]
    arguments = []
    for before, word in pairwise(masked):
        is_a_value = before.startswith("-") and "=" not in before
        is_a_key = before in spec.options.secret or ("=" in word and word.partition("=")[0] in spec.options.secret)
        is_secret = is_a_key or secrets.are_in([before, word] if is_a_value else [word])
        arguments.append("" if is_secret else word)
    return Invocation(
        socket=context.socket,
        arguments=tuple(arguments),
        variables=variables,
        has_key=any(planned.environment.get(name) for name in spec.key_variables),
        is_under_tmux=_is_under_tmux(own_process),
    )


def _certain_prompt(arguments: Sequence[str], options: Options) -> str:
    """A word that is wrongly taken for the prompt would rule out the run's own transcript, so doubt gives none."""
    takes_no_value = options.switches | _BEFORE_A_PROMPT - options.valued
    is_in_list = False
    for before, word in pairwise(["", *arguments]):
        if before.startswith("-"):
            is_in_list = before not in takes_no_value | options.valued | options.left_valued
        if word.startswith("-") or word in _NO_PROMPTS or is_in_list:
            continue
        is_sentence = " " in word.strip() and not before.startswith("-")
        if before in takes_no_value or is_sentence:
            is_expanded = word.startswith(("/", "!")) or "@" in word
            return "" if is_expanded else word
    return ""


def _is_under_tmux(process: Process) -> bool:
    """The variable alone may have been inherited by a service that outlives its pane."""
    _, *numbers = os.environ.get("TMUX", "").rsplit(",", 2)
    ancestor = process.parent() if numbers else None
    while ancestor and str(ancestor.pid) != numbers[0]:
        ancestor = ancestor.parent()
    return ancestor is not None
