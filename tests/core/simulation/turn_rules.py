"""What must hold for turns after every step, judged against what the agent really did."""

from collections import Counter

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State, Witness
from fleetview.core.model.turn import PROMPT_NOT_TAKEN
from fleetview.core.model.view import EventType
from fleetview.core.status.verdict import decide
from fleetview.core.turns.transcript import TRANSCRIPT_GAP
from tests.core.simulation.agent import as_drawn
from tests.core.simulation.watcher import TEMPLATE, TIMERS

LONGEST_PARTIAL = 4000
CUT_MARKER = f"\n[… cut at 4,000 characters; the rest is in {TEMPLATE.transcript}]"
ROUNDING = 0.001


def result_of(turn):
    return turn.outcome, turn.answer, turn.partial, turn.error, turn.settled_at, turn.source


class TurnRules:
    def __init__(self, world):
        self.world = world
        self.turns = {}
        self.reached = set()  # the cases that the checks have really met
        self._events = Counter()
        self._seeing_since = world.clock.elapsed
        self._jumped_at = world.clock.elapsed

    def note_blindness(self):
        self._seeing_since = self.world.clock.elapsed

    def note_clock_jump(self):
        self._jumped_at = self.world.clock.elapsed
        self.note_blindness()

    def check(self, changes):
        self._events.update((event.turn.id, event.type) for event in changes.events)
        for turn in changes.turns:
            before = self.turns.get(turn.id)
            self.turns[turn.id] = turn
            self._check_announced_once(turn)
            if before and before.key:
                assert turn.key == before.key, f"{turn.id} changed its key"
            if before and not before.is_open:
                assert result_of(turn) == result_of(before), f"the outcome of {turn.id} changed"
            elif not turn.is_open:
                self._check_settlement(turn)
        if changes.turns:
            self._check_nothing_counts_twice()
        self._check_stall()

    def check_all_have_ended(self):
        stored = self.world.watcher.turns
        made = {turn.id: replace(turn, revision=turn.revision + 1) for turn in self.turns.values()}
        assert {turn.id: turn for turn in stored} == made, "the ledger has other turns than the steps made"
        for turn in stored:
            assert not turn.is_live, f"{turn.id} has outlived its process"
        if self._has_whole_transcript():
            self._check_every_answer_is_kept()

    def _has_whole_transcript(self):
        return self.world.is_always_bound and not self.world.agent.has_lost_rows

    def _check_announced_once(self, turn):
        assert self._events[turn.id, EventType.TURN_STARTED] == 1, f"{turn.id} did not start once"
        expected = 0 if turn.is_open else 1
        assert self._events[turn.id, EventType.TURN_SETTLED] == expected, f"{turn.id} did not settle once"

    def _check_settlement(self, turn):
        self.reached.update((turn.outcome, *turn.diagnostics))
        if turn.outcome is Outcome.COMPLETED and not turn.forced:
            self._check_answer(turn)
        elif not turn.forced:
            assert turn.answer is None, f"{turn.id} failed, and has an answer"
        if turn.partial and len(turn.partial) > LONGEST_PARTIAL:
            self.reached.add("a cut partial")
            assert turn.partial[LONGEST_PARTIAL:] == CUT_MARKER, f"the partial of {turn.id} is too long"

        was_not_taken = PROMPT_NOT_TAKEN in turn.diagnostics and turn.outcome is Outcome.BACKEND_ERROR
        if "final_response_missing" in turn.diagnostics or (was_not_taken and turn.fault is None):
            seen_for = self.world.clock.elapsed - self._seeing_since
            assert seen_for >= TIMERS.grace - ROUNDING, f"the grace period of {turn.id} ran out unseen"

    def _check_answer(self, turn):
        """A turn whose prompt was lost can only be held to being some task's."""
        agent = self.world.agent
        own = agent.task_with(turn.prompt)
        tasks = [own] if own else agent.tasks
        if turn.sent and TRANSCRIPT_GAP in turn.diagnostics:
            # Nothing tells one lost prompt from another, so a sent turn takes the first output that has none.
            tasks = [task for task in agent.tasks if task is own or task.has_lost_opening]
        else:
            assert own or not turn.sent, f"{turn.id} completed, although its prompt was never taken"
        if agent.has_lost_rows:
            # The row that said that a subagent was running may be among them.
            answers = [reply for task in tasks for reply in task.replies]
        else:
            answers = [task.answer or task.reply_before_report for task in tasks]

        self.reached.add(f"an answer from the {turn.source}")
        if turn.source is Witness.SCREEN:
            assert not self.world.observation.is_bound, f"{turn.id} was scraped, although a transcript is bound"
            answers = [as_drawn(answer) for answer in answers]
        assert turn.answer and turn.answer in answers, f"{turn.id} completed on words that are not its final answer"

    def _check_nothing_counts_twice(self):
        keys = [turn.key for turn in self.turns.values() if turn.key]
        assert len(keys) == len(set(keys)), "two turns have one key"
        answers = [turn.answer for turn in self.turns.values() if turn.answer]
        assert len(answers) == len(set(answers)), "two turns have one answer"

    def _check_stall(self):
        world = self.world
        observation = replace(world.observation, now=world.clock.now)
        if decide(world.watcher.state, observation, TIMERS).state is State.STALLED:
            self.reached.add("a stall")
            assert world.clock.elapsed - self._jumped_at >= TIMERS.stall - ROUNDING, "a clock jump made a stall"

    def _check_every_answer_is_kept(self):
        kept = {turn.answer for turn in self.turns.values()} | {turn.late_answer for turn in self.turns.values()}
        for task in self.world.agent.tasks:
            recorded = [turn for turn in self.turns.values() if turn.key and turn.prompt == task.prompt]
            assert len(recorded) == 1, f"{task.prompt} has {len(recorded)} turns"
            is_kept = task.answer in kept or recorded[0].forced or recorded[0].outcome is Outcome.TURN_BUDGET
            assert task.answer is None or is_kept, f"the answer to {task.prompt} was lost"
