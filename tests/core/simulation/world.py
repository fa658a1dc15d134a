"""One seed's story: an agent, an operator, a clock and a watcher act in a random order."""

from contextlib import suppress
from random import Random

from msgspec.structs import replace

from fleetview.core.credentials import health
from fleetview.core.model.enums import Activity, Outcome
from fleetview.core.model.inputs import ClockJumped, LostSight
from fleetview.core.model.observation import Observation, ProcessStatus, TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Phase
from fleetview.core.model.view import Quarantine
from tests.core.simulation.agent import PROMPTS_ON_SCREEN, Agent, Clock
from tests.core.simulation.credential_rules import CredentialRules
from tests.core.simulation.turn_rules import TurnRules
from tests.core.simulation.watcher import CrashError, Watcher

START = 1_800_000_000.0
EVENTS = 70
EVERY_ROW = 10_000
LONGEST_LAG = 0.5

BOUND = TranscriptStatus.BOUND
AWAITED = TranscriptStatus.AWAITED
NONE = TranscriptStatus.NONE
# The status of the transcript at first, and from some point on.
BINDINGS = [(BOUND, BOUND)] * 4 + [(NONE, NONE), (NONE, NONE), (AWAITED, BOUND), (BOUND, AWAITED)]


class World:
    """With `restarts`, the story is the same, but the watcher is replaced at random moments."""

    def __init__(self, seed, restarts):
        self.random = Random(seed)
        self._restarts = Random(seed) if restarts else None
        self.clock = Clock(START)
        self.agent = Agent(self.random, self.clock)
        self.status, self._later_status = self.random.choice(BINDINGS)
        self.is_always_bound = self.status is self._later_status is BOUND
        self._loses_rows = self.random.random() < 0.3
        self._sets_clock = self.random.random() < 0.4
        self._write_history()

        self.watcher = Watcher(self.clock)
        self.observation = Observation(START)
        self._screens = [(self.clock.elapsed, self.agent.screen())]  # what is shown, and what is yet to be drawn
        self._was_half_drawn = False
        self.turn_rules = TurnRules(self)
        self.credential_rules = CredentialRules(self)

    @property
    def awaits_binding(self):
        return self.status is not BOUND and self._later_status is BOUND

    def run(self):
        self._look(self.agent.screen())
        for _ in range(EVENTS):
            self.clock.advance(self.random.choice([0.01, 0.1, 0.3, 1.5]))
            self._choose(self._events())()
        self.agent.is_alive = False
        for _ in range(3):
            self.clock.advance(2)
            self._look(self.agent.screen())
        self.turn_rules.check_all_have_ended()
        return self

    def _choose(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def _events(self):
        return {
            self._let_agent_act: 36,
            self._glance: 30,
            self._watch_for_a_while: 9,
            self._send: 5,
            self._force: 1.5,
            self._release: 3,
            self._quarantine: 0.7,
            self._read_again: 1.5,
            self._lose_sight: 1,
            self._change_binding: 2,
            self._kill: 0.4,
            self._lose_rows: 4 if self._loses_rows else 0,
            self._set_clock: 4 if self._sets_clock else 0,
        }

    # The agent

    def _write_history(self):
        """Some agents are started on a conversation that an earlier process has left."""
        agent = self.agent
        if self.is_always_bound and self.random.random() < 0.4:
            for _ in range(2):
                agent.start()
                self.clock.advance(5)
                self.random.choice([agent.answer, agent.fail, agent.fall_silent])()
                self.clock.advance(5)
        agent.started_at = self.clock.now
        self.clock.advance(1)

    def _let_agent_act(self):
        agent = self.agent
        if not agent.is_alive:
            return
        if agent.running:
            weights = {
                agent.use_tool: 6,
                agent.answer: 6,
                agent.fail: 3,
                agent.end_without_answer: 1.5,
                agent.fall_silent: 1,
                agent.retry: 1,
                agent.ask: 1,
                # A screen does not say whose reply follows a subagent's report.
                agent.delegate: 3 if self.is_always_bound else 0,
            }
        else:
            weights = {agent.start: 0 if self._would_hide_sent_prompt() else 1, agent.hear_from_subagent: 1}
        self._choose(weights)()
        self._note_screen()

    def _would_hide_sent_prompt(self):
        """With no transcript, a new prompt on a screen without the sent one passes for a shortened paste of it."""
        staying = [task.prompt for task in self.agent.tasks[1 - PROMPTS_ON_SCREEN :]]
        sent = [turn.prompt for turn in self.watcher.state.turns if turn.phase is Phase.SENT]
        return not self.is_always_bound and any(prompt not in staying for prompt in sent)

    def _note_screen(self):
        self._screens.append((self.clock.elapsed, self.agent.screen()))

    def _kill(self):
        self.agent.is_alive = False

    def _lose_rows(self):
        self.agent.rows_to_lose = self.random.randint(1, 6)

    # The operator

    def _send(self):
        agent = self.agent
        if not agent.is_alive or agent.running:
            return
        self._screens = self._screens[-1:]
        self._look(agent.screen())  # a command never goes by an old pass
        if self.watcher.state.open_turns:
            return
        prompt = agent.new_prompt()
        self.watcher.send(prompt, self.random.choice([None, None, 1, 3]))
        self._check()
        if self.random.random() < 0.85:
            self.clock.advance(0.05)
            agent.start(prompt)
            self._note_screen()

    def _force(self):
        open_turns = self.watcher.state.open_turns
        if open_turns:
            self.watcher.force(self.random.choice(open_turns), self.random.choice([Outcome.COMPLETED, Outcome.FAILED]))
            self._check()

    def _release(self):
        self.watcher.change_credential(lambda state: health.released(state, self.clock.now))
        self.credential_rules.note_release()

    def _quarantine(self):
        order = Quarantine("operator", "billing", self.clock.now)
        self.watcher.change_credential(lambda state: health.quarantined(state, order))
        self.credential_rules.note_order(order)

    def _set_clock(self):
        seconds = self.random.choice([-3600, -45, 45, 3600])
        self.clock.now += seconds
        self.watcher.restart_timers(ClockJumped(self.clock.now))
        self.turn_rules.note_clock_jump()
        self.credential_rules.note_clock_jump()

    # The watcher

    def _change_binding(self):
        self.status = self._later_status

    def _read_again(self):
        if self.status is BOUND:
            self.watcher.read_again()

    def _lose_sight(self):
        self.clock.advance(40)
        self.watcher.restart_timers(LostSight())
        self.turn_rules.note_blindness()

    def _watch_for_a_while(self):
        pause = self.random.choice([0.6, 0.6, 16, 16, 310])
        has_screen = self.random.random() < 0.85
        for _ in range(3):
            self.clock.advance(pause)
            self._look(self._drawn_screen(lag=0) if has_screen else None)
        if has_screen:
            self.credential_rules.check_limit_was_noticed()

    def _glance(self):
        screen = self._drawn_screen(self.random.choice([0, 0, LONGEST_LAG]))
        luck = self.random.random()
        is_half_drawn = luck < 0.15 and not self._was_half_drawn
        if is_half_drawn:
            without_spinner = replace(screen, activity=Activity.READY, progress=-1)
            screen = self.random.choice([without_spinner, ParsedScreen(progress=-1)])
        elif luck > 0.92:
            screen = None
        self._look(screen, self.random.choice([EVERY_ROW, EVERY_ROW, EVERY_ROW, 1, 3]))
        self._was_half_drawn = is_half_drawn

    def _drawn_screen(self, lag):
        while len(self._screens) > 1 and self._screens[1][0] <= self.clock.elapsed - lag:
            del self._screens[0]
        return self._screens[0][1]

    def _look(self, screen, rows=EVERY_ROW):
        agent = self.agent
        self.observation = Observation(
            self.clock.now,
            screen,
            process=ProcessStatus.ALIVE if agent.is_alive else ProcessStatus.GONE,
            transcript=self.status,
            is_resumed=any(task.is_history for task in agent.tasks),
        )
        if screen is None:
            self.turn_rules.note_blindness()
        arguments = (self.observation, agent.transcript if self.status is BOUND else [], rows, agent.started_at)
        if self._restarts and self._restarts.random() < 0.25:
            if self._restarts.random() < 0.4:
                with suppress(CrashError):
                    self.watcher.look(*arguments, crashes=True)
            self.watcher.restart()
        self.watcher.look(*arguments)
        self._check()

    def _check(self):
        self.turn_rules.check(self.watcher.committed[-1])
        self.credential_rules.check()
