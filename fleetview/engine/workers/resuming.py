"""The command that takes a worker's conversation up again under a credential. Planning it changes nothing."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from fleetview.agents.base import AccountInDoubtError, Agent, Move, TranscriptError
from fleetview.agents.toolkit.options import options_in, without
from fleetview.agents.toolkit.programs import is_interpreter
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.worker import Worker
from fleetview.engine.context import Context
from fleetview.engine.workers.payment import Payer, Payment
from fleetview.host.liveness import is_alive
from fleetview.host.processes import DescribedProcess, Process
from fleetview.ledger.ledger import Ledger

_MODEL_FLAGS = {"-m", "--model"}


class Resumption(Struct, frozen=True):
    """How to start a worker's agent again."""

    agent: Agent
    program: tuple[str, ...]
    options: tuple[str, ...]  # those that are worth storing
    arguments: tuple[str, ...]  # all that follow the program
    folder: str
    payment: Payment
    conversation: TranscriptRef | None  # None if there is none to resume
    move: Move | None
    config_folder: Path | None  # the one that `move` is for

    def copy_conversation(self) -> None:
        """Its files are listed again, since the old process may have added some on its way out."""
        if self.conversation is None or self.config_folder is None:
            return
        try:
            self.agent.copy(self.conversation, self.agent.move(self.conversation, self.config_folder))
        except TranscriptError as error:
            raise FleetviewError(str(error)) from error


class Resumer:
    """Plans for one worker, given the environment that its agent would have before a credential is chosen."""

    def __init__(
        self,
        context: Context,
        ledger: Ledger,
        worker: Worker,
        environment: Mapping[str, str],
        screen: Sequence[str] = (),
    ) -> None:
        self._screen = screen
        self._ledger = ledger
        self._worker = worker
        self._environment = environment
        self.agent = context.agent(worker.agent)
        self.payer = Payer(context, ledger, worker, environment)
        self.folder = worker.launch.folder or worker.cwd

    def plan(self, credential: str | None, further_arguments: Sequence[str] = ()) -> Resumption:
        """Raises `FleetviewError` with the cause if it cannot be done."""
        if not Path(self.folder).is_dir() or not self.folder:
            raise FleetviewError(f"the conversation's folder is gone: {self.folder}")
        program = self._program()
        try:
            plan = self._best_plan(credential, program, further_arguments)
            self._require_possible(plan)
        except TranscriptError as error:
            raise FleetviewError(str(error)) from error
        return plan

    def _best_plan(self, credential: str | None, program: tuple[str, ...], further: Sequence[str]) -> Resumption:
        """A key in a variable that the agent ignores may leave its account unknown, so a sure way goes first."""
        refusals = []
        in_doubt = []
        for payment in self.payer.ways(credential):
            plan = self._plan_with(payment, program, further)
            argv = (self.agent.spec.program, *plan.arguments)
            refusal = self.payer.refusal(credential, payment, argv, self.folder)
            if refusal:
                refusals.append(refusal)
            elif self.payer.account(credential, payment, argv, self.folder):
                return plan
            else:
                in_doubt.append(plan)
        if not in_doubt:
            raise FleetviewError(refusals[0])
        return in_doubt[0]

    def planned(self, payment: Payment, arguments: Sequence[str]) -> Process:
        argv = (self.agent.spec.program, *arguments)
        return DescribedProcess(argv, payment.applied_to(self._environment), self.folder)

    def _program(self) -> tuple[str, ...]:
        name = self.agent.spec.program
        if not name:
            raise FleetviewError(f"{self.agent.name} is no program that can be run")
        program = self._worker.launch.program or (name,)
        # An update removes the folder of the release that was running.
        if "/" in program[-1] and not Path(self.folder, program[-1]).exists():
            program = (*_without_interpreter(program[:-1]), name)
        self._require_program(program[0])
        if program[-1] == name:
            self._require_program(name)
        return program

    def _require_program(self, word: str) -> None:
        if "/" in word and not shutil.which(Path(self.folder, word)):
            raise FleetviewError(f"{word} is gone, or cannot be run")
        if "/" not in word and not shutil.which(word, path=self._environment.get("PATH", os.defpath)):
            raise FleetviewError(f"{word} is not on the PATH")

    @cached_property
    def _conversation(self) -> TranscriptRef | None:
        if self._worker.transcript is None:
            return None
        conversation = TranscriptRef(self._worker.transcript, self._worker.session_id)
        successor = self.agent.successor(conversation)
        if successor and successor.binding:
            conversation = successor.binding
        return conversation if self.agent.can_resume(conversation) else None

    @cached_property
    def _options(self) -> tuple[str, ...]:
        """What an earlier process recorded is older than the options of this one, so it does not count."""
        options = self._worker.launch.options
        if self._conversation:
            since = self._worker.process.started_at if self._worker.process else 0.0
            options = self.agent.options_as_recorded(self._conversation, options, since)
        return self.agent.options_as_shown(self._screen, options)

    def _plan_with(self, payment: Payment, program: tuple[str, ...], further: Sequence[str]) -> Resumption:
        agent = self.agent
        conversation = self._conversation
        # The caller's own options count, and some CLIs refuse one that is given twice.
        repeated = {option.flag for option in options_in(further, agent.spec.options)} & _MODEL_FLAGS
        options = without(self._options, agent.spec.options, *_MODEL_FLAGS) if repeated else self._options
        move = folder = None
        if conversation:
            folder = agent.conversation_folder(self.planned(payment, options))
            if folder is None:
                raise FleetviewError(f"it is not known where {agent.name} would look for the conversation")
            move = agent.move(conversation, folder)
        arguments = (*options, *(move.arguments if move else ()), *further)
        for variable in payment.keys:
            with suppress(AccountInDoubtError):  # settings that cannot be read are for the agent to report
                planned = self.planned(payment, agent.without_key_arguments(arguments))
                arguments = agent.arguments_for_key(planned, variable)
        if conversation:
            arguments = agent.arguments_to_resume(self.planned(payment, arguments), conversation)
        return Resumption(agent, program, options, arguments, self.folder, payment, conversation, move, folder)

    def _require_possible(self, plan: Resumption) -> None:
        variable = self.agent.spec.folder_variable or ""
        if variable in plan.payment.variables and any(word.partition("=")[0] == variable for word in plan.program):
            raise FleetviewError(f"its wrapper {plan.program[0]} sets {variable} itself")
        if plan.conversation is None or plan.move is None:
            return
        self.agent.check_copy(plan.conversation, plan.move)
        resumed = os.path.realpath(plan.move.place_of(plan.move.files[0]))
        for other in self._ledger.workers.in_conversation(self.agent.name, self._worker.session_id or ""):
            has_it_open = other.id != self._worker.id and os.path.realpath(other.transcript or "") == resumed
            if has_it_open and other.process and is_alive(other.process):
                raise FleetviewError(f"{other.name} has the same transcript open, so quit it first")


def _without_interpreter(words: tuple[str, ...]) -> tuple[str, ...]:
    """The words before a script, less its interpreter and that one's flags."""
    for index in reversed(range(len(words))):
        if not words[index].startswith("-"):
            return words[:index] if is_interpreter(words[index]) else words
    return words
