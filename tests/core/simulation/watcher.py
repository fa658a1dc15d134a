"""The watcher and the operator, with nothing but the real `step` and a real ledger in memory."""

from copy import copy
from types import SimpleNamespace

from msgspec.structs import replace

from fleetview.core.model.checkpoint import Checkpoint, Run, TranscriptPosition
from fleetview.core.model.inputs import ForceSettle, Reloaded, SendPrompt, TranscriptPart, Witnessed
from fleetview.core.model.observation import Timers
from fleetview.core.model.turn import ForcedBy, Turn
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.worker import Worker
from fleetview.core.turns.step import keys_in, step
from fleetview.engine.credentials.store import Author, CredentialStore
from fleetview.engine.turn_writer import writing_turns
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.opening import open_in_memory
from fleetview.ledger.turns import Origin
from fleetview.settings.schema import Settings

SOCKET = "socket"
CREDENTIAL = "team-a"
TIMERS = Timers()
TEMPLATE = Turn("", "%1", "api", "claude", 0.0, credential=CREDENTIAL, worker="w1", model="opus", transcript="/t.jsonl")
RUN = Run("server", "%1", "1", "claude", first_seen=0.0)


class CrashError(Exception):
    """The watcher dies before its commit."""


def pure_step(state, inputs):
    """Turns and records are frozen, so only these parts of the arguments could be changed in place."""
    before = replace(state, pointers=copy(state.pointers), history=copy(state.history))
    known_turns = dict(getattr(inputs, "known_turns", {}))
    result = step(state, inputs)
    assert state == before, "a step changed its state in place"
    assert getattr(inputs, "known_turns", {}) == known_turns, "a step changed its inputs"
    assert step(state, inputs) == result, "the same step gave another result"
    return result


class Watcher:
    def __init__(self, clock):
        self.clock = clock
        self.ledger = Ledger(open_in_memory())
        self.state = TurnState()
        self.cursor = 0
        self.committed = []  # the changes of every step that reached the ledger
        with self.ledger.transaction():
            worker = self.ledger.workers.add(SOCKET, Worker("api", "claude"), clock.now)
            self._origin = Origin(SOCKET, RUN.server, self.ledger.runs.add(SOCKET, worker.id, RUN))
            self._credentials = CredentialStore(self.ledger, SimpleNamespace(socket=SOCKET, settings=Settings()))
            self._credentials.register_name(CREDENTIAL, "claude")
            self._credentials.follow_clock(clock.now, clock.elapsed)
            self._save_checkpoint()

    @property
    def turns(self):
        return self.ledger.turns.of_server(SOCKET)

    @property
    def credential(self):
        return self._credentials.known.get(CREDENTIAL)

    def look(self, observation, transcript, rows, process_started_at, crashes=False):
        """Take in a screen, and at most so many rows of the transcript."""
        records = tuple(transcript[self.cursor : self.cursor + rows])
        parts = (TranscriptPart(TEMPLATE.transcript, None, records),) if records else ()
        with self.ledger.transaction():
            inputs = Witnessed(
                observation,
                TEMPLATE,
                self.ledger.turns.next_number(),
                interpret=lambda fault, _: fault,
                timers=TIMERS,
                parts=parts,
                is_behind=self.cursor + len(records) < len(transcript),
                known_turns=self.ledger.known_turns(keys_in(TEMPLATE.agent, parts, self.state)),
                foreign_turn=self._foreign_turn(),
                process_started_at=process_started_at,
            )
            state, changes = pure_step(self.state, inputs)
            with writing_turns(self.ledger, self._credentials, self.clock.now) as writer:
                self.state = state.with_stored(writer.write(changes, self._origin))
            self.cursor += len(records)
            self._save_checkpoint()
            if crashes:
                raise CrashError
        self.committed.append(changes)

    def restart_timers(self, why):
        with self.ledger.transaction():
            self.state, _ = pure_step(self.state, why)
            self._credentials.follow_clock(self.clock.now, self.clock.elapsed)
            self._save_checkpoint()

    def read_again(self):
        self.cursor = 0
        self._save_checkpoint()

    def restart(self):
        """Forget all that is not in the ledger."""
        stored = self.ledger.runs.checkpoint(self._origin.run)
        self.state = TurnState((), stored.pointers, stored.history, None, stored.model, stored.provider)
        self.cursor = stored.position.cursor["row"]
        self._credentials = CredentialStore(self.ledger, SimpleNamespace(socket=SOCKET, settings=Settings()))
        self._reload()

    def _foreign_turn(self):
        latest = self.state.pointers.latest
        return None if self.state.turn(latest) else self.ledger.turns.get(latest)

    def _reload(self):
        pointers = self.state.pointers
        turns = self.ledger.turns.changeable(self._origin.run, pointers.current, pointers.latest)
        self.state, _ = pure_step(self.state, Reloaded(tuple(turns)))

    def _save_checkpoint(self):
        state = self.state
        position = TranscriptPosition(cursor={"row": self.cursor})
        checkpoint = Checkpoint(RUN, position, state.pointers, state.history, state.model, state.provider)
        self.ledger.runs.save_checkpoint(self._origin.run, checkpoint)

    # An operator's commands write to the ledger from a process of their own.

    def send(self, prompt, max_steps):
        order = SendPrompt(self.clock.now, TEMPLATE, self.ledger.turns.next_number(), prompt, max_steps)
        self._carry_out(TurnState(), order)

    def force(self, turn, outcome):
        self._carry_out(TurnState((turn,)), ForceSettle(self.clock.now, turn.id, outcome, ForcedBy("operator", "")))

    def change_credential(self, how):
        with self.ledger.transaction():
            self._credentials.change(CREDENTIAL, how, Author(self.clock.now, "operator"))

    def _carry_out(self, state, order):
        _, changes = pure_step(state, order)
        with self.ledger.transaction(), writing_turns(self.ledger, self._credentials, self.clock.now) as writer:
            writer.write(changes, self._origin)
        self.committed.append(changes)
        self._reload()
