"""What the screen, the process and the timers do to open turns. It runs after the transcript has been applied."""

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.enums import Activity, Outcome, Witness
from fleetview.core.model.observation import (
    SECOND_LOOK,
    STILL,
    Observation,
    ProcessStatus,
    Timers,
    TranscriptStatus,
)
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.turn import Phase, Turn, TurnProgress
from fleetview.core.model.turn_state import ScreenHistory
from fleetview.core.model.values import Fault, Subagent, vanished_run
from fleetview.core.text.match import same_message, screen_matches
from fleetview.core.turns import budget
from fleetview.core.turns.lifecycle import Signal
from fleetview.core.turns.opening import open_from_screen
from fleetview.core.turns.prompts import account_for_prompt, follows_known_prompt, has_new_prompt, newest_prompt
from fleetview.core.turns.settlement import SignalContext, with_diagnostic
from fleetview.core.turns.stale_errors import was_taken_back
from fleetview.core.turns.tracker import TurnTracker

ANOTHER_PROMPT_SHOWN = "ANOTHER_PROMPT_SHOWN"
"""The diagnostic of a turn with no transcript whose screen went on, or back, to a prompt that is not its own."""

REPLY_READS_AS_ERROR = "REPLY_READS_AS_ERROR"
"""The diagnostic of a turn whose reply only the screen has, and that was taken for an error because of its words."""

_RECORDING_DELAY = 3.0  # seconds that a CLI gets to record a sent prompt, before an error on screen counts as refusal


def apply_observation(tracker: TurnTracker, history: ScreenHistory, observation: Observation, timers: Timers) -> None:
    judge = _Judge(tracker, history, observation, timers)
    parsed = observation.parsed
    if parsed is not None:
        for turn in tracker.open_turns:
            judge.close_if_left_behind(turn, parsed)
        open_from_screen(tracker, history, observation, parsed)
    for turn in tracker.open_turns:
        judge.recheck(turn)
    if observation.runs_nothing or judge.is_abandoned():
        _fail_subagents(tracker)


def _fail_subagents(tracker: TurnTracker) -> None:
    for turn in list(tracker.turns.values()):
        if turn.running_subagents:
            tracker.put(replace(turn, subagents=tuple(map(_failed_if_running, turn.subagents))))


def _failed_if_running(child: Subagent) -> Subagent:
    if child.outcome is not Outcome.OPEN:
        return child
    return replace(vanished_run(child), awaited=False)


def _with_truncation_from_screen(turn: Turn, stop: Stop, parsed: ParsedScreen) -> Turn:
    """Some CLIs record an answer that was cut off like a whole one."""
    if stop.ending is not Ending.FINISHED or parsed.ending is not Ending.CUT_OFF:
        return turn
    return replace(turn, progress=replace(turn.progress, stop=replace(stop, ending=Ending.CUT_OFF)))


class _Judge(Struct, frozen=True):
    tracker: TurnTracker
    history: ScreenHistory
    observation: Observation
    timers: Timers

    def close_if_left_behind(self, turn: Turn, parsed: ParsedScreen) -> None:
        """A later prompt is on the screen, so what stands below it is not this turn's."""
        if turn.phase is not Phase.RUNNING or self._has_transcript(turn) or parsed.joins:
            return
        if not follows_known_prompt(self.history, parsed) or self._is_back_on_screen(turn, parsed):
            return
        is_right_above = same_message(parsed.prompts[-2], self.history.prompt)
        if not (parsed.earlier_reply and is_right_above and self._is_on_screen(turn)) or self.observation.is_bound:
            self._signal(turn, Signal.SUPERSEDED, Witness.SCREEN)
        elif parsed.earlier_reply_fault and self.observation.lacks_transcript:
            self._fail_by_reply(turn, parsed.earlier_reply, parsed.earlier_reply_fault)
        else:
            self._settle_by_reply(turn, parsed.earlier_reply, Ending.FINISHED)

    def recheck(self, turn: Turn) -> None:
        observation = self.observation
        if budget.is_spent(turn):
            self._signal(turn, Signal.BUDGET_SPENT, Witness.TRANSCRIPT)
        elif observation.runs_nothing:
            self._close_after_death(turn)
        elif turn.key and self.is_abandoned():
            self._signal(turn, Signal.PROCESS_GONE, Witness.PROCESS)
        elif observation.parsed is not None and observation.process is ProcessStatus.ALIVE:
            self._recheck_living(turn, observation.parsed)

    def is_abandoned(self) -> bool:
        """Whether the transcript stops before the process that would be writing it began, and nothing is running."""
        observation = self.observation
        turn = self.tracker.current
        if turn is None or not self.tracker.pointers.predates_process:
            return False
        if observation.parsed is None or observation.is_at_work:
            return False
        if observation.daemon_started_at is None:
            return True
        return (turn.progress.recorded_at or turn.started_at) < observation.daemon_started_at

    def _close_after_death(self, turn: Turn) -> None:
        parsed = self.observation.parsed
        if parsed and turn.phase is Phase.RUNNING and self.history.current_error:
            # The error that it printed before it exited says more than its death does.
            self._fail_if_error_is_confirmed(turn, parsed)
        else:
            self._signal(self._with_partial_from_screen(turn), Signal.PROCESS_GONE, Witness.PROCESS)

    def _recheck_living(self, turn: Turn, parsed: ParsedScreen) -> None:
        if turn.phase is Phase.SENT:
            self._look_for_receipt(turn, parsed)
        elif turn.phase is not Phase.WAITING:
            if turn.key is None and turn.prompt and has_new_prompt(self.history, parsed):
                turn = self._note_if_another_prompt(turn, parsed)
            self._judge_by_screen(turn, parsed)

        turn = self.tracker.turns[turn.id]
        if turn.is_open and self._is_grace_over(turn):
            self._signal(self._with_partial_from_screen(turn), Signal.TIMED_OUT, Witness.SCREEN)

    def _look_for_receipt(self, turn: Turn, parsed: ParsedScreen) -> None:
        """A bound transcript gives the receipt itself, unless the CLI refuses the prompt without recording it."""
        history = self.history
        observation = self.observation
        has_moved = observation.transcript is TranscriptStatus.NONE and history.progress_at > turn.started_at
        is_shown = has_moved or has_new_prompt(history, parsed)

        if history.error and (is_shown or history.error.since > turn.started_at):
            may_yet_be_recorded = observation.is_bound and observation.now - turn.started_at <= _RECORDING_DELAY
            if not may_yet_be_recorded:
                self._fail_if_error_is_confirmed(turn, parsed)
            return

        has_started_work = observation.is_at_work and not history.work_has_turn
        if not observation.is_bound and (is_shown or has_started_work) and self._can_show_receipt(turn, parsed):
            self._take_receipt(turn, parsed)

    def _can_show_receipt(self, turn: Turn, parsed: ParsedScreen) -> bool:
        """A screen that is half drawn cannot, nor one that still ends in the turn before and in that turn's reply."""
        has_moved = (self.history.moved_at or 0) > turn.started_at
        if has_moved and has_new_prompt(self.history, parsed):
            return True
        prompt = newest_prompt(parsed)
        if prompt:
            return screen_matches(prompt, turn.prompt)
        return self.observation.is_generic or self.observation.activity is not Activity.UNKNOWN

    def _take_receipt(self, turn: Turn, parsed: ParsedScreen) -> None:
        self.tracker.pointers.predates_process = False
        if self.history.idle_since:
            self.history.idle_since = self.observation.now
        taken = self._signal(replace(turn, source=Witness.SCREEN), Signal.PROGRESSED, Witness.SCREEN)
        # A CLI may draw a long paste in words of its own, so the newest prompt counts unless the sent one is above it.
        if any(screen_matches(earlier, turn.prompt) for earlier in parsed.prompts[:-1]):
            taken = self._note_if_another_prompt(taken, parsed)
        self._judge_by_screen(taken, parsed)

    def _note_if_another_prompt(self, turn: Turn, parsed: ParsedScreen) -> Turn:
        if parsed.joins or screen_matches(newest_prompt(parsed), turn.prompt):
            return turn
        return self.tracker.put(with_diagnostic(turn, ANOTHER_PROMPT_SHOWN))

    def _judge_by_screen(self, turn: Turn, parsed: ParsedScreen) -> None:
        history = self.history
        history.work_has_turn = self.observation.activity is not Activity.READY
        if not turn.prompt and turn.key is None and has_new_prompt(history, parsed):
            turn = self.tracker.put(replace(turn, prompt=newest_prompt(parsed)))
        account_for_prompt(history, parsed)

        stop = turn.progress.stop if turn.phase is Phase.PAUSED else None
        is_idle = self._is_idle(parsed, stop)
        was_cancelled = parsed.ending is Ending.INTERRUPTED or was_taken_back(turn, parsed)
        # An error below an answer came after that answer, and the last error wins.
        is_stop_overruled = stop is not None and stop.ending is Ending.FINISHED and history.current_error is not None

        if is_idle and was_cancelled:
            self._signal(self._with_partial_from_screen(turn), Signal.CANCELLED, Witness.SCREEN)
        elif stop and ((is_idle and not is_stop_overruled) or self._is_failure_left_standing(stop)):
            self._signal(_with_truncation_from_screen(turn, stop, parsed), Signal.WENT_IDLE, Witness.TRANSCRIPT)
        elif history.current_error:
            recorded_fault_will_decide = stop is not None and stop.fault is not None and bool(history.idle_since)
            if not recorded_fault_will_decide:
                self._fail_if_error_is_confirmed(turn, parsed)
        elif self._may_take_reply_from_screen(turn, parsed):
            self._settle_by_screen(turn, parsed)

    def _settle_by_screen(self, turn: Turn, parsed: ParsedScreen) -> None:
        if parsed.reply_fault and self.observation.lacks_transcript:
            self._fail_by_reply(turn, parsed.reply or "", parsed.reply_fault)
        elif parsed.ending is Ending.CUT_OFF:
            self._settle_by_reply(turn, parsed.reply or "", Ending.CUT_OFF)
        elif parsed.ending or not parsed.is_guessed:
            # On a screen that no rule describes, an input box is no proof that the work is over.
            self._settle_by_reply(turn, parsed.reply or "", Ending.FINISHED)

    def _fail_by_reply(self, turn: Turn, reply: str, fault: Fault) -> None:
        context = SignalContext(self.history.idle_since or self.observation.now, Witness.SCREEN, fault, reply)
        self.tracker.signal(with_diagnostic(turn, REPLY_READS_AS_ERROR), Signal.SCREEN_ERROR, context)

    def _is_failure_left_standing(self, stop: Stop) -> bool:
        """Where the screen says nothing, a recorded failure that no retry has followed is the turn's end."""
        is_quiet = self.observation.now - self.history.progress_at >= self.timers.grace
        return stop.fault is not None and self.observation.activity is Activity.UNKNOWN and is_quiet

    def _has_transcript(self, turn: Turn) -> bool:
        return turn.key is not None and self.observation.is_bound

    def _is_on_screen(self, turn: Turn) -> bool:
        """Where other turns may have followed it unseen, its own prompt must be the last."""
        was_always_in_sight = turn.key is None and ANOTHER_PROMPT_SHOWN not in turn.diagnostics
        return was_always_in_sight or screen_matches(self.history.prompt, turn.prompt)

    def _is_back_on_screen(self, turn: Turn, parsed: ParsedScreen) -> bool:
        """Someone has scrolled up and down again, so the prompt that follows the known one is this turn's own."""
        return not self._is_on_screen(turn) and screen_matches(newest_prompt(parsed), turn.prompt)

    def _may_take_reply_from_screen(self, turn: Turn, parsed: ParsedScreen) -> bool:
        if self.observation.is_bound or not self._is_idle_for(self._wait_before_reply(parsed)):
            return False
        return self._is_on_screen(turn)

    def _wait_before_reply(self, parsed: ParsedScreen) -> float:
        if self.observation.transcript is not TranscriptStatus.NONE:
            return self.timers.grace
        return SECOND_LOOK if parsed.ending else STILL

    def _is_idle(self, parsed: ParsedScreen, stop: Stop | None) -> bool:
        """Whether the screen has looked idle for long enough to be believed. A recorded stop shortens that."""
        needed = min(STILL, self._wait_before_reply(parsed))
        if stop is not None:
            is_old = stop.at is not None and self.observation.now - stop.at >= 2 * STILL
            needed = 0 if is_old else min(needed, STILL / 2)
        return self._is_idle_for(needed)

    def _is_idle_for(self, seconds: float) -> bool:
        idle_since = self.history.idle_since
        return idle_since is not None and self.observation.now - idle_since >= seconds

    def _is_grace_over(self, turn: Turn) -> bool:
        grace = self.timers.grace
        is_old_enough = self.observation.now - turn.started_at >= grace
        return is_old_enough and self._is_idle_for(grace) and not turn.running_subagents

    def _signal(self, turn: Turn, signal: Signal, witness: Witness) -> Turn:
        context = SignalContext(self.observation.now, witness, exit_status=self.observation.exit_status)
        return self.tracker.signal(turn, signal, context)

    def _with_partial_from_screen(self, turn: Turn) -> Turn:
        parsed = self.observation.parsed
        if turn.key or turn.phase is Phase.SENT or parsed is None or not parsed.reply:
            return turn
        return replace(turn, progress=TurnProgress(all_text=parsed.reply, from_screen=True))

    def _fail_if_error_is_confirmed(self, turn: Turn, parsed: ParsedScreen) -> None:
        error = self.history.error
        if error is None or not error.is_confirmed(self.observation):
            return
        account_for_prompt(self.history, parsed)
        self.tracker.pointers.predates_process = False

        pane_text = ""
        if turn.key is None:
            # With no transcript, the screen has the only copy.
            pane_text = parsed.reply or "\n".join(row.rstrip() for row in self.observation.rows).strip()
        context = SignalContext(error.since, Witness.SCREEN, error.fault, pane_text)
        self.tracker.signal(turn, Signal.SCREEN_ERROR, context)

    def _settle_by_reply(self, turn: Turn, reply: str, ending: Ending) -> None:
        stop = Stop(self.history.idle_since or self.observation.now, ending)
        progress = TurnProgress(all_text=reply, message=reply, is_answer=True, from_screen=True, stop=stop)
        self._signal(replace(turn, progress=progress), Signal.STOPPED, Witness.SCREEN)
