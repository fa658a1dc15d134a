"""The one place where text enters the engine, and where secrets are masked.

Every screen and every transcript is read through an `Intake`, and so is what an operator types for the ledger. All
that is stored, printed or drawn is made from what it returns. Each reading method takes the run whose text it reads,
and learns that run's secrets first. `tests/engine/test_secrets.py` checks that no other module of the engine captures
a pane or reads a transcript.

Two modules mask a second time. `settings/log.py` masks the secrets learnt here, because an exception can quote a text
from before it was masked. Both it and `engine/read/cases.py` also mask whatever looks like a key, known or not, because
their files are meant to be shared.
"""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from fleetview.agents.base import Agent, Batch, Count, Cursor, Page, Reach
from fleetview.core.changes.edits import record_without_hunks
from fleetview.core.model.changes import ChangeSet
from fleetview.core.model.checkpoint import Run
from fleetview.core.model.errors import LedgerError, TmuxError
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.core.model.records import Stop, SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.core.text.redact import Redactor
from fleetview.host.capture import Capture, capture
from fleetview.host.panes import ListedPane, pane_environment
from fleetview.host.processes import Process
from fleetview.host.secret_values import secrets_of
from fleetview.host.tmux import Server
from fleetview.ledger.ledger import Ledger
from fleetview.settings.log import mask_in_log

__all__ = ["Capture", "Intake"]

_READ_BUDGET = 1 << 20  # bytes of one transcript that one read takes
_MOST_PROCESSES_REMEMBERED = 10_000


class Intake:
    """The secrets themselves are held in memory only. `ledger` gives the one that has the fingerprints of others."""

    def __init__(self, server: Server, ledger: Callable[[], Ledger | None] = lambda: None) -> None:
        self._server = server
        self._ledger = ledger
        self._redactor = Redactor()
        self._learnt: set[ProcessId | None] = set()
        self._fingerprints_read_at: tuple[Ledger, int] | None = None  # with its count of foreign writes
        self._own_secrets = self._learn(os.environ)
        mask_in_log(self._redactor)

    # Learning

    def learn_process(self, process: Process) -> set[str]:
        """Returns its secrets."""
        secrets = self._learn(process.environment)
        self._remember(process.id)
        return secrets

    def learn_dead_pane(self, listed: ListedPane) -> set[str]:
        """Of an agent that was dead when first seen, only what tmux gave it is known. Returns those secrets."""
        assignments = []
        with suppress(ValueError):
            for word in shlex.split(listed.start_command):
                assignments += word.split()
        with suppress(TmuxError):
            assignments += [f"{name}={value}" for name, value in pane_environment(self._server, listed.id).items()]

        secrets: set[str] = set()
        for assignment in assignments:
            name, _, value = assignment.partition("=")
            secrets |= self._learn({name: value.strip("'\"")})
        return secrets

    def own_secrets_in(self, text: str) -> set[str]:
        """The secrets of this process's own environment that a text holds. No other process may know them."""
        return {secret for secret in self._own_secrets if secret in text}

    def _learn(self, environment: Mapping[str, str]) -> set[str]:
        secrets = secrets_of(environment)
        self._redactor.learn(secrets)
        return secrets

    def _remember(self, process: ProcessId | None) -> None:
        if len(self._learnt) > _MOST_PROCESSES_REMEMBERED:
            self._learnt.clear()
        self._learnt.add(process)

    def _prepare(self, runs: Iterable[Run]) -> None:
        for run in runs:
            if run.process not in self._learnt:
                process = Process.revive(run.process) if run.process else None
                if process:
                    self._learn(process.environment)
                self._remember(run.process)

        ledger = self._ledger()
        if ledger:
            with suppress(LedgerError):
                self._learn_fingerprints(ledger)

    def _learn_fingerprints(self, ledger: Ledger) -> None:
        state = (ledger, ledger.database.foreign_writes)
        if state != self._fingerprints_read_at:
            self._redactor.learn_fingerprints(ledger.secrets.of_server(self._server.socket), ledger.salt)
            self._fingerprints_read_at = state

    # Reading

    def text(self, text: str, run: Run | None = None) -> str:
        """For what an operator has typed, such as a prompt or a reason."""
        self._prepare([run] if run else [])
        return self._redactor.mask(text)

    def capture(self, wanted: Iterable[tuple[Run, bool]], history: int = 0) -> dict[str, Capture]:
        """Each run's pane by its id, in colour where its flag is true. A pane that is gone is left out."""
        runs = {}
        in_colour = {}
        for run, is_coloured in wanted:
            runs[run.pane] = run
            in_colour[run.pane] = is_coloured
        if not runs:
            return {}
        self._prepare(runs.values())

        masked = {}
        for pane, found in capture(self._server, in_colour, history).items():
            # A later server on the same socket gives out the same pane ids.
            if found.server == runs[pane].server:
                masked[pane] = self._masked_capture(found)
        return masked

    def _masked_capture(self, found: Capture) -> Capture:
        text = self._redactor.mask(found.text)
        title = self._redactor.mask(found.title)
        if text == found.text and title == found.title:
            return found
        return replace(found, text=text, title=title)

    def read(
        self, run: Run, agent: Agent, ref: TranscriptRef, cursor: Cursor | None, with_hunks: bool = False
    ) -> Batch:
        """The cursor is masked too, because a decoder keeps texts in it. A watcher has no use for the edits' hunks."""
        self._prepare([run])
        batch = agent.read(ref, cursor, _READ_BUDGET)
        if not with_hunks:
            batch = replace(batch, records=tuple(map(record_without_hunks, batch.records)))
        return self._redactor.mask_within(batch)

    def changes(self, run: Run, changes: ChangeSet) -> ChangeSet:
        """For what git has said."""
        self._prepare([run])
        return self._redactor.mask_within(changes)

    def page(self, run: Run, agent: Agent, ref: TranscriptRef, before: Cursor | None) -> Page:
        self._prepare([run])
        return self._redactor.mask_within(agent.page(ref, before))

    def count(self, agent: Agent, ref: TranscriptRef, cursor: Cursor | None, reach: Reach) -> Count:
        """It needs no run, because its only texts are the names of models and files."""
        self._prepare([])
        return self._redactor.mask_within(agent.count(ref, cursor, reach))

    def follow_up(
        self, run: Run, agent: Agent, ref: TranscriptRef, running: Sequence[Subagent]
    ) -> tuple[SubagentUpdate, ...]:
        self._prepare([run])
        return self._redactor.mask_within(tuple(agent.follow_up(ref, running)))

    def unrecorded_failure(self, run: Run, agent: Agent, process: Process, ref: TranscriptRef) -> Stop | None:
        self._prepare([run])
        return self._redactor.mask_within(agent.unrecorded_failure(process, ref))

    def excerpt(self, run: Run, agent: Agent, ref: TranscriptRef) -> tuple[str, str] | None:
        self._prepare([run])
        return self._redactor.mask_within(agent.excerpt(ref))
