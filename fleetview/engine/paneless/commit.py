"""The second half of a pass: stepping the turns of runs with no pane, and keeping their workers true."""

from contextlib import suppress

from msgspec.structs import replace

from fleetview.agents.base import AccountInDoubtError
from fleetview.core.model.enums import Activity, Outcome
from fleetview.core.model.inputs import TranscriptPart
from fleetview.core.model.observation import Observation, ProcessStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Step
from fleetview.core.model.turn import Phase
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.recovery.stops import is_unfinished
from fleetview.core.turns.step import keys_in, step
from fleetview.engine.context import Context
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.paneless.note import as_named
from fleetview.engine.paneless.runs import PanelessRun
from fleetview.engine.turn_writer import TurnWriter, writing_turns
from fleetview.engine.watch.commit import Committer
from fleetview.engine.watch.credentials import follow_renames
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.restore import reload_turns
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.paneless import NO_SERVER
from fleetview.ledger.turns import Origin

TRIED_AGAIN_FOR = 3600.0
"""Seconds after its death for which a run that cannot be read, or stepped, is kept."""


class PanelessCommitter:
    """Use it inside one transaction."""

    def __init__(self, context: Context, ledger: Ledger, now: float) -> None:
        self._context = context
        self._ledger = ledger
        self._now = now
        self._steps = Committer(context, ledger)
        self._credentials = self._steps.credentials

    def commit(self, runs: list[PanelessRun]) -> None:
        follow_renames([run.tracked for run in runs], self._credentials)
        with writing_turns(self._ledger, self._credentials, self._now) as writer:
            for run in runs:
                self._commit_one(run, writer)
        for run in runs:
            for part in run.unrecorded:
                with isolate_errors(run.tracked, "limit"):
                    self._charge_limits(run, part)
        self._ledger.secrets.retire_unused(NO_SERVER, self._now)

    def _commit_one(self, run: PanelessRun, writer: TurnWriter) -> None:
        tracked = run.tracked
        with isolate_errors(tracked, "verdict"):
            for part in (*tracked.transcript.pending, *run.unrecorded):
                self._name_credentials(run, part)
            if tracked.stored.worker is None and self._has_new_turn(run):
                self._add_worker(run)
            if tracked.stored.worker:
                reload_turns(self._ledger, tracked)  # an operator may have settled one
                origin = Origin(run.invocation.socket, tracked.run.server, run.id)
                self._steps.step_without_pane(tracked, self._observation(run), origin, writer)
            tracked.transcript.pending = []
        if "verdict" in tracked.diagnostics:
            self._keep_for_another_try(run)
            return
        self._update_worker(run, has_ended=tracked.is_gone and not tracked.has_live_turns)
        if run.is_over and not tracked.has_live_turns:
            self._ledger.runs.remove(run.id)
        else:
            self._ledger.runs.save_checkpoint(run.id, run.checkpoint(), tracked.stored.checkpoint_hash)

    def _keep_for_another_try(self, run: PanelessRun) -> None:
        """Its stored cursor stays where it was, so nothing is lost."""
        facts = run.tracked.run
        stored = self._ledger.runs.checkpoint(run.id)
        if stored and self._now - (facts.died_at or self._now) < TRIED_AGAIN_FOR:
            self._ledger.runs.save_checkpoint(run.id, replace(stored, run=facts))
        else:
            self._update_worker(run, has_ended=True)
            self._ledger.runs.remove(run.id)

    def _has_new_turn(self, run: PanelessRun) -> bool:
        tracked = run.tracked
        for part in tracked.transcript.pending:
            first_keys = keys_in(tracked.run.agent, [replace(part, records=part.records[:1])], tracked.state)
            if not self._ledger.known_turns(first_keys):
                return True
        return False

    def _add_worker(self, run: PanelessRun) -> None:
        facts = run.tracked.run
        worker = Worker(
            run.tracked.name,
            facts.agent,
            cwd=facts.cwd,
            run=run.id,
            process=facts.process,
            is_headless=facts.headless,
            is_paneless=True,
        )
        worker = self._ledger.workers.add(run.invocation.socket, worker, facts.first_seen)
        self._ledger.paneless.give_worker(run.id, worker.id)
        run.tracked.stored.worker = worker

    def _update_worker(self, run: PanelessRun, has_ended: bool) -> None:
        """It is never lost, since nothing could bring it back."""
        tracked = run.tracked
        before = self._ledger.workers.get(tracked.worker_id)
        if before is None:
            return
        after = replace(before, credential=tracked.credential, model=tracked.state.model)
        turn = tracked.state.latest
        if turn:
            after = replace(after, latest_turn=turn.id, session_id=turn.session_id, transcript=turn.transcript)
            after = replace(after, unfinished=is_unfinished(turn))
        if has_ended:
            after = replace(after, state=WorkerState.CLOSED, ended_at=tracked.run.died_at)
        OrderWriter(self._ledger, run.invocation.socket, self._now).save_worker(before, after)

    def _observation(self, run: PanelessRun) -> Observation:
        """With no screen to look idle, a stop that is not final ends a living agent's turn once nothing follows it."""
        tracked = run.tracked
        observation = tracked.observation(self._now)
        if tracked.run.headless or tracked.is_gone:
            return observation
        turn = tracked.state.current
        stop = turn.progress.stop if turn and turn.phase is Phase.PAUSED and not tracked.transcript.pending else None
        is_at_rest = stop is not None and self._now - (stop.at or self._now) >= self._context.settings.timers.grace
        return replace(observation, parsed=ParsedScreen(activity=Activity.READY if is_at_rest else Activity.UNKNOWN))

    def _name_credentials(self, run: PanelessRun, part: TranscriptPart) -> None:
        """Where a CLI has several providers, only the transcript says which it used."""
        names = run.tracked.credentials.names
        for record in part.records:
            if isinstance(record, Step) and record.provider and record.provider not in names:
                name = self._credential_for(run, record.provider)
                if name:
                    names[record.provider] = name

    def _credential_for(self, run: PanelessRun, provider: str) -> str | None:
        tracked = run.tracked
        planned = tracked.credentials.names.get("")
        if provider == run.invocation.provider:
            return planned
        process = run.living_agent or (None if run.invocation.has_key else run.described)
        with suppress(AccountInDoubtError):
            account = tracked.agent.account(process, provider, self._ledger.fingerprint) if process else None
            if account and process:
                named = as_named(account, tracked.agent, process)
                return self._credentials.register(named, tracked.run.agent, self._now)
            return planned if run.invocation.provider is None else None
        return None

    def _charge_limits(self, run: PanelessRun, part: TranscriptPart) -> None:
        """The turns are stepped and thrown away. To hear of one limit twice changes no credential."""
        tracked = run.tracked
        observation = replace(tracked.observation(self._now), process=ProcessStatus.GONE, daemon_alive=None)
        inputs = replace(self._steps.inputs(tracked, observation, ()), parts=(part,), known_turns={}, is_behind=False)
        _, changes = step(TurnState(), inputs)
        for turn in changes.turns:
            credential = self._credentials.known.get(turn.credential)
            if credential and turn.outcome is Outcome.BACKEND_EXHAUSTED:
                self._credentials.apply_turn(credential.name, replace(turn, tokens=0), self._now, historic=False)
