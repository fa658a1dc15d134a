"""The second half of a pass: stepping each agent that has news, and writing the result, in one transaction."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from fleetview.core.model.checkpoint import Checkpoint
from fleetview.core.model.inputs import Changes, Witnessed
from fleetview.core.model.observation import Observation
from fleetview.core.model.turn import Turn
from fleetview.core.status.pane import model_in_use
from fleetview.core.text.redact import fingerprint_secrets
from fleetview.core.turns.step import keys_in, step
from fleetview.engine.context import Context
from fleetview.engine.credentials.store import CredentialStore
from fleetview.engine.turn_writer import TurnWriter, writing_turns
from fleetview.engine.watch.credentials import follow_renames, forget_wrappers_credentials, register_credentials
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.publish import Publisher
from fleetview.engine.watch.restore import reload_turns
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.engine.watch.usage import charge_responses
from fleetview.engine.watch.workers import look_again_at_ended
from fleetview.host.environment import time_zone
from fleetview.host.processes import exact_start
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.turns import Origin


class Committer:
    """Use it inside a transaction."""

    def __init__(self, context: Context, ledger: Ledger) -> None:
        self._context = context
        self._ledger = ledger
        self._publisher = Publisher(context, ledger)
        self.credentials = CredentialStore(ledger, context)
        self._next_turn_number = 0

    def take_in_foreign_writes(self, agents: Sequence[TrackedAgent]) -> None:
        """An operator may have settled or sent a turn, or changed a credential."""
        self.credentials = CredentialStore(self._ledger, self._context)
        follow_renames(agents, self.credentials)
        look_again_at_ended(agents)
        stored = self._ledger.turns.live_revisions(self._context.socket)
        for tracked in agents:
            held = {turn.id: turn.revision for turn in tracked.state.turns if turn.is_live}
            if held != stored.get(tracked.stored.run_id or 0, {}):
                reload_turns(self._ledger, tracked)

    def register_without_step(self, looked_at: Iterable[TrackedAgent], now: float) -> None:
        """A credential that was looked up again is news only if it has become another."""
        for tracked in looked_at:
            if tracked.credentials.found and not tracked.has_news:
                register_credentials(tracked, self.credentials, now)

    def commit(
        self, due: Sequence[TrackedAgent], in_panes: Collection[TrackedAgent], now: float, last_pass_at: float
    ) -> None:
        self._publisher.workers.begin_pass(last_pass_at)
        self._next_turn_number = self._ledger.turns.next_number()
        # Living agents go first: a turn that two have read is theirs.
        in_order = sorted(due, key=lambda tracked: tracked.is_gone or tracked.run.left_pane)
        with writing_turns(self._ledger, self.credentials, now) as writer:
            for tracked in in_order:
                self._commit_one(tracked, in_panes, writer, now)
        forget_wrappers_credentials(due, in_panes, self.credentials)

    def _commit_one(
        self, tracked: TrackedAgent, in_panes: Collection[TrackedAgent], writer: TurnWriter, now: float
    ) -> None:
        run_id = self._publisher.ensure_rows(tracked, now)
        self._store_secrets(tracked)
        register_credentials(tracked, self.credentials, now)

        observation = tracked.observation(now)
        changes = None
        with isolate_errors(tracked, "verdict"):
            inputs = self.inputs(tracked, observation, in_panes)
            changes = self._step(tracked, inputs, Origin(self._context.socket, tracked.run.server, run_id), writer)

        if changes is None:
            # Its records stay pending and its stored cursor stays where it was, so nothing is lost.
            reload_turns(self._ledger, tracked)
            self._publisher.show_unjudged(tracked, now)
            if tracked.stored.checkpoint_hash is None:
                self._ledger.runs.save_checkpoint(run_id, Checkpoint(tracked.run))
        else:
            self._publisher.show(tracked, observation, changes.turns)
            stored = tracked.stored
            checkpoint = tracked.checkpoint()
            stored.checkpoint_hash = self._ledger.runs.save_checkpoint(run_id, checkpoint, stored.checkpoint_hash)
        tracked.has_news = False

    def step_without_pane(
        self, tracked: TrackedAgent, observation: Observation, origin: Origin, writer: TurnWriter
    ) -> None:
        self._next_turn_number = self._ledger.turns.next_number()
        self._step(tracked, self.inputs(tracked, observation, ()), origin, writer)

    def _store_secrets(self, tracked: TrackedAgent) -> None:
        if tracked.unstored_secrets:
            fingerprints = fingerprint_secrets(tracked.unstored_secrets, self._ledger.salt)
            self._ledger.secrets.add(self._context.socket, tracked.run, fingerprints)
            tracked.unstored_secrets = set()

    def inputs(self, tracked: TrackedAgent, observation: Observation, in_panes: Collection[TrackedAgent]) -> Witnessed:
        run = tracked.run
        parts = tuple(tracked.transcript.pending)
        return Witnessed(
            observation=observation,
            template=_template(tracked, observation),
            next_turn_number=self._next_turn_number,
            interpret=partial(self._context.rules.interpret, tracked.agent.name, time_zone(run.zone)),
            timers=self._context.settings.timers,
            parts=parts,
            # Reading is held up behind stuck records, so the transcript may have more.
            is_behind=tracked.transcript.is_behind or tracked.has_stuck_records,
            known_turns=self._ledger.known_turns(keys_in(run.agent, parts, tracked.state)),
            foreign_turn=self._foreign_turn(tracked),
            credentials=tracked.credentials.names,
            process_started_at=exact_start(run.process) if run.process else None,
            taken_over_at=_taken_over_at(tracked, in_panes),
        )

    def _foreign_turn(self, tracked: TrackedAgent) -> Turn | None:
        """The agent's latest turn as it is stored now, where another run holds it and may have changed it."""
        state = tracked.state
        latest_id = state.pointers.latest
        if latest_id is None or state.turn(latest_id):
            return None
        if state.latest and not state.latest.is_open:
            return None
        return self._ledger.turns.get(latest_id)

    def _step(self, tracked: TrackedAgent, inputs: Witnessed, origin: Origin, writer: TurnWriter) -> Changes:
        """Nothing in `tracked` changes unless both the step and its write succeed."""
        state, changes = step(tracked.state, inputs)
        credential = tracked.credentials.names.get(state.provider or "")
        # All that the first step finds was over, or under way, before anyone could be told of it.
        news_since = float("inf") if tracked.stored.checkpoint_hash is None else tracked.run.first_seen
        stored_turns = writer.write(changes, origin, credential, news_since)
        if changes.events:
            self._next_turn_number = self._ledger.turns.next_number()  # a new turn always has an event

        tracked.state = state.with_stored(stored_turns)
        tracked.transcript.pending = []
        tracked.transcript.is_behind = inputs.is_behind
        tracked.budget_action = changes.budget_action
        charge_responses(self._ledger, tracked, origin.socket)

        metered = self.credentials.known.get(credential) if changes.meters else None
        if metered and changes.meters:
            own = [meter for meter in changes.meters if meter.as_of >= metered.account_since]
            with isolate_errors(tracked, "meters"):
                self.credentials.note_meters(metered.name, own, self._context.clock.now())
        return changes


def _template(tracked: TrackedAgent, observation: Observation) -> Turn:
    run = tracked.run
    bound = tracked.transcript.position.bound
    return Turn(
        id="",
        pane=run.pane,
        name=tracked.name,
        agent=run.agent,
        started_at=0.0,
        cwd=run.cwd,
        credential=tracked.credential,
        model=model_in_use(tracked.state, observation),
        session_id=bound.session_id if bound else None,
        transcript=bound.path if bound else None,
        worker=tracked.worker_id,
        continues=tracked.stored.worker.takes_up if tracked.stored.worker else None,
    )


def _taken_over_at(tracked: TrackedAgent, in_panes: Collection[TrackedAgent]) -> float | None:
    """When a dead agent's conversation was resumed by a living one, whose turns it must not claim."""
    ref = tracked.transcript.position.ref
    if not tracked.is_gone or ref is None:
        return None
    starts = []
    for other in in_panes:
        if not other.is_gone and other.run.process and other.transcript.position.ref == ref:
            starts.append(exact_start(other.run.process))
    return min(starts, default=None)
