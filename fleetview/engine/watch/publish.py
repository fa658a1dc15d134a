"""Writing what everyone reads about an agent: its pane, that pane's events, and its worker."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.core.model.enums import State
from fleetview.core.model.observation import Observation
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Event, EventType, Pane
from fleetview.core.status.pane import PaneFacts, build_pane, is_news, unjudged_pane
from fleetview.engine.context import Context
from fleetview.engine.watch.failure_screens import keep_failure_screen
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.engine.watch.workers import WorkerKeeper
from fleetview.ledger.ledger import Ledger

_EARLIER_TURNS = 8  # for the timeline of a worker that has come back


class Publisher:
    """Use it inside a transaction. It writes only what has changed."""

    def __init__(self, context: Context, ledger: Ledger) -> None:
        self._context = context
        self._ledger = ledger
        self.workers = WorkerKeeper(context, ledger)

    def ensure_rows(self, tracked: TrackedAgent, now: float) -> int:
        """Returns the id of its run."""
        stored = tracked.stored
        if stored.run_id is None:
            stored.run_id = self.workers.add_run(tracked, now)
        return stored.run_id

    def show(self, tracked: TrackedAgent, observation: Observation, just_changed: Sequence[Turn]) -> None:
        timers = self._context.settings.timers
        changed_turns = just_changed
        worker = tracked.stored.worker
        if worker and worker.has_returned and tracked.stored.pane is None:
            changed_turns = [*self._ledger.turns.last_of_worker(worker.id, _EARLIER_TURNS), *changed_turns]
        pane = None
        with isolate_errors(tracked, "badge"):
            facts = self._facts(tracked)
            pane = build_pane(facts, tracked.state, observation, timers, tracked.stored.pane, changed_turns)
        if pane is None:
            self.show_unjudged(tracked, observation.now)
        else:
            keep_failure_screen(self._ledger, tracked, pane, just_changed, observation.now)
            self.workers.update(tracked, pane, observation.now)
            self._publish(tracked, pane, observation.now)

    def show_unjudged(self, tracked: TrackedAgent, now: float) -> None:
        self._publish(tracked, unjudged_pane(self._facts(tracked), tracked.stored.pane, now), now)

    def _facts(self, tracked: TrackedAgent) -> PaneFacts:
        run = tracked.run
        listed = tracked.listed
        position = tracked.transcript.position
        bound = position.bound
        rule_problems = self._context.rules.problems(tracked.agent.name)
        return PaneFacts(
            id=run.pane,
            name=tracked.name,
            agent=run.agent,
            first_seen=run.first_seen,
            target=listed.target if listed else "",
            tmux_session=listed.session if listed else "",
            credential=tracked.credential,
            cwd=run.cwd,
            branch=tracked.branch,
            transcript=bound.path if bound else None,
            session_id=bound.session_id if bound else None,
            binding_evidence=bound.evidence if bound else "",
            why_unbound=position.why_unbound,
            diagnostics=(*tracked.diagnostics.values(), *position.stats.diagnostics, *rule_problems),
            unknown_rows=position.stats.unknown,
            is_elsewhere=tracked.credentials.is_elsewhere,
            server=self._context.socket,
            worker=tracked.worker_id,
        )

    def _publish(self, tracked: TrackedAgent, pane: Pane, now: float) -> None:
        stored = tracked.stored
        before = stored.pane
        assert stored.run_id is not None, "`ensure_rows` comes first"
        if tracked.run.left_pane:
            was_shown = self._ledger.runs.hide(stored.run_id)
            if was_shown and before and before.state is not State.DEAD:
                last = replace(pane, state=State.DEAD, reason="it has left the fleet", target=before.target, since=now)
                self._announce(last, now, historic=True)
        elif pane != before or stored.checkpoint_hash is None:
            self._ledger.runs.show(stored.run_id, pane)
            stored.pane = pane
            if is_news(pane, before):
                self._announce(pane, now, historic=before is None)

    def _announce(self, pane: Pane, now: float, historic: bool) -> None:
        self._ledger.events.add(self._context.socket, Event(0, now, EventType.STATE, pane=pane, historic=historic))
