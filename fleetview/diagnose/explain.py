"""The verdict on saved files, through the same step as a living pane's."""

import time
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fleetview.agents.base import Agent, TranscriptError
from fleetview.agents.registry import load_agents
from fleetview.core.credentials.health import after_turn
from fleetview.core.model.checkpoint import ParseStats
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import UsageError
from fleetview.core.model.ids import TranscriptRef, turn_number
from fleetview.core.model.inputs import TranscriptPart, TurnEvent, Witnessed
from fleetview.core.model.observation import Observation, Timers, TranscriptStatus
from fleetview.core.model.records import Record
from fleetview.core.model.screen import Screen
from fleetview.core.model.turn import Turn
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.view import EventType, Explanation, Quarantine
from fleetview.core.screen.reader import near_misses, read_screen, screen_parts
from fleetview.core.status.pane import PaneFacts, build_pane
from fleetview.core.text.match import no_such_name
from fleetview.core.turns.step import step
from fleetview.diagnose.files import as_cli_wrote_it
from fleetview.host.environment import time_zone
from fleetview.settings.rules import Rules

_LOOKS_AFTER = (0.0, 1.0, 2.0, 3.0)  # seconds
_READ_BUDGET = 1 << 20
_PANE = "%0"
_NAME = "saved"


class Case(Struct, frozen=True):
    """Saved evidence. It is judged as if a living process, older than the transcript, had held still on it."""

    screen: Screen
    agent: str | None = None
    transcript: Path | None = None
    now: float | None = None
    zone: str | None = None


class _SavedTranscript(Struct, frozen=True):
    ref: TranscriptRef
    records: tuple[Record, ...]
    stats: ParseStats


class Explainer:
    """Judges any number of cases with one set of rules."""

    def __init__(self, timers: Timers) -> None:
        self._timers = timers
        self._agents = load_agents()
        self._rules = Rules()
        self._rules.check()

    def explain(self, case: Case) -> Explanation:
        with as_cli_wrote_it(case.transcript) as path:
            return self._explain(replace(case, transcript=path))

    def _explain(self, case: Case) -> Explanation:
        agent = self._agent_of(case)
        rulebook = self._rules.of(agent.name)
        saved = _read_transcript(agent, case.transcript) if case.transcript else None
        record_times = [record.at for record in saved.records if record.at] if saved else []
        now = case.now or max(record_times, default=time.time())

        is_bound = saved is not None and not saved.stats.is_broken
        observation = Observation(
            now,
            read_screen(case.screen, rulebook),
            case.screen.rows,
            transcript=TranscriptStatus.BOUND if is_bound else TranscriptStatus.NONE,
            is_generic=agent.name == "generic",
        )
        state, events = self._hold_still(agent, saved, observation, case.zone)

        ref = saved.ref if saved else None
        facts = PaneFacts(
            _PANE,
            _NAME,
            agent.name,
            transcript=ref.path if ref else None,
            session_id=ref.session_id if ref else None,
            binding_evidence=ref.evidence if ref else "",
            unknown_rows=saved.stats.unknown if saved else 0,
            diagnostics=(*(saved.stats.diagnostics if saved else ()), *self._rules.problems(agent.name)),
        )
        pane = build_pane(facts, state, replace(observation, now=now + _LOOKS_AFTER[-1]), self._timers)
        misses = near_misses(case.screen, rulebook)
        parts = screen_parts(case.screen, rulebook)
        return Explanation(pane, case.screen.rows, misses, self._quarantine_after(events, now), parts)

    def _hold_still(
        self, agent: Agent, saved: _SavedTranscript | None, observation: Observation, zone: str | None
    ) -> tuple[TurnState, list[TurnEvent]]:
        model = observation.parsed.model if observation.parsed else None
        template = Turn("", _PANE, _NAME, agent.name, 0.0, model=model)
        if saved:
            template = replace(template, transcript=saved.ref.path, session_id=saved.ref.session_id)
        interpret = partial(self._rules.interpret, agent.name, time_zone(zone))

        state = TurnState()
        events: list[TurnEvent] = []
        records = saved.records if saved else ()
        for seconds in _LOOKS_AFTER:
            numbers = [turn_number(event.turn.id) or 0 for event in events]
            inputs = Witnessed(
                observation=replace(observation, now=observation.now + seconds),
                template=template,
                next_turn_number=max(numbers, default=0) + 1,
                interpret=interpret,
                timers=self._timers,
                parts=(TranscriptPart(saved.ref.path, saved.ref.session_id, records),) if saved else (),
            )
            state, changes = step(state, inputs)
            events += changes.events
            records = _subagent_updates(agent, saved.ref, state) if saved else ()
        return state, events

    def _quarantine_after(self, events: list[TurnEvent], now: float) -> Quarantine | None:
        credential = CredentialState(_NAME)
        for event in events:
            if event.type is EventType.TURN_SETTLED and not event.predates_process:
                credential = after_turn(credential, event.turn, now, self._timers.guessed_quarantine)
        return next(iter(credential.in_force(now)), None)

    def _agent_of(self, case: Case) -> Agent:
        """The one that is named, else the transcript's, else the one whose rules make the most of the screen."""
        if case.agent:
            name = case.agent.lower()
            if name not in self._agents:
                raise no_such_name("agent", name, self._agents)
            return self._agents[name]
        if case.transcript:
            for agent in self._agents.values():
                if agent.owns(str(case.transcript)):
                    return agent
        return max(self._agents.values(), key=lambda agent: self._fit(agent, case.screen))

    def _fit(self, agent: Agent, screen: Screen) -> tuple[bool, int, bool]:
        """The generic rules win only where no other makes anything of the screen."""
        if agent.name == "generic":
            return False, 0, True
        parsed = read_screen(screen, self._rules.of(agent.name))
        is_known = parsed.activity is not Activity.UNKNOWN or parsed.fault is not None
        signs = [sign for sign in (parsed.fault, parsed.prompts, parsed.ending, parsed.model) if sign]
        return is_known, len(signs), False


def _read_transcript(agent: Agent, path: Path) -> _SavedTranscript:
    records: list[Record] = []
    stats = ParseStats()
    cursor = None
    try:
        ref = agent.bind_file(str(path))
        while True:
            batch = agent.read(ref, cursor, _READ_BUDGET)
            cursor = batch.cursor
            stats = stats.plus(len(batch.records), batch.unknown, batch.unreadable)
            records += batch.records
            if not batch.more:
                return _SavedTranscript(ref, tuple(records), stats)
    except TranscriptError as error:
        raise UsageError(str(error)) from error


def _subagent_updates(agent: Agent, ref: TranscriptRef, state: TurnState) -> tuple[Record, ...]:
    running = [child for turn in state.turns for child in turn.running_subagents]
    return tuple(agent.follow_up(ref, running)) if running else ()
