"""What the screen, the process and the clock do to turns. It runs after the transcript has had its say."""

from dataclasses import dataclass, replace

from fleetview.core.budget import is_overspent
from fleetview.core.docket import Docket
from fleetview.core.lifecycle import Signal
from fleetview.core.model.enums import Activity, Outcome, Witness
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.turn import Phase, Turn, TurnProgress
from fleetview.core.opening import Opening
from fleetview.core.prompts import account_for_prompt, follows_known_prompt, has_new_prompt, newest_prompt
from fleetview.core.settlement import Grounds
from fleetview.core.sight import SECOND_LOOK, STILL, Life, Memory, Sight, Timers, Transcript
from fleetview.core.text.match import same_message, screen_matches
from fleetview.core.work import replacing_subagent


@dataclass(frozen=True, slots=True)
class Recheck:
    docket: Docket
    memory: Memory
    sight: Sight
    timers: Timers

    def run(self) -> None:
        if (reading := self.sight.reading) is not None:
            for turn in self.docket.open_turns:
                self._leave_behind(turn, reading)
            Opening(self.docket, self.memory, self.sight, reading).open_if_due()
        for turn in self.docket.open_turns:
            self._recheck(turn)
        if self.sight.runs_nothing or self._is_abandoned():
            self._fail_subagents()

    def _recheck(self, turn: Turn) -> None:
        sight = self.sight
        if is_overspent(turn):
            self._signal(turn, Signal.OVERSPENT, Witness.TRANSCRIPT)
        elif sight.runs_nothing and sight.reading and turn.phase is Phase.RUNNING and self._has_notice():
            if self._is_confirmed():  # its last word before it exited
                self._fail_by_notice(turn, sight.reading)
        elif sight.runs_nothing or (turn.key and self._is_abandoned()):
            self._signal(self._with_scraped_partial(turn), Signal.ORPHANED, Witness.PROCESS)
        elif sight.reading is not None and sight.life is Life.ALIVE:
            if turn.phase is Phase.SENT:
                self._look_for_receipt(turn, sight.reading)
            elif turn.phase is not Phase.WAITING:
                self._judge_by_screen(turn, sight.reading)
            if (turn := self.docket.turns[turn.id]).is_open and self._grace_is_over(turn):
                self._signal(turn, Signal.TIMED_OUT, Witness.SCREEN)

    def _signal(self, turn: Turn, signal: Signal, witness: Witness) -> Turn:
        return self.docket.signal(turn, signal, Grounds(self.sight.now, witness, exit_status=self.sight.exit_status))

    def _rested_for(self, seconds: float) -> bool:
        return self.memory.rest_since is not None and self.sight.now - self.memory.rest_since >= seconds

    def _grace_is_over(self, turn: Turn) -> bool:
        is_old_enough = self.sight.now - turn.started_at >= self.timers.grace
        return is_old_enough and self._rested_for(self.timers.grace) and not turn.running_subagents

    def _is_abandoned(self) -> bool:
        """The transcript stops before the process that would be writing it began, and nothing is running."""
        sight, turn = self.sight, self.docket.current
        if not self.docket.place.inherited or sight.reading is None or sight.is_at_work or turn is None:
            return False
        return sight.runner_born is None or (turn.work.recorded_at or turn.started_at) < sight.runner_born

    def _fail_subagents(self) -> None:
        for turn in list(self.docket.turns.values()):
            for child in turn.running_subagents:
                code = "WORKER_EXITED_WITHOUT_RESULT"
                error = f"{code}: the process that ran it is gone"
                lost = replace(child, outcome=Outcome.WORKER_EXITED, error=error, diagnostics=(code,), awaited=False)
                turn = self.docket.put(replacing_subagent(turn, lost))

    def _is_confirmed(self) -> bool:
        return self.memory.notice is not None and self.memory.notice.is_confirmed(self.sight)

    def _leave_behind(self, turn: Turn, reading: ParsedScreen) -> None:
        """A later prompt is on the screen, so what stands below it is not this turn's."""
        if (
            turn.key
            or turn.phase is not Phase.RUNNING
            or reading.joins
            or not follows_known_prompt(self.memory, reading)
        ):
            return
        if reading.earlier_reply and same_message(reading.prompts[-2], self.memory.prompt):
            self._settle_by_reply(turn, ParsedScreen(reply=reading.earlier_reply))
        else:
            self._signal(turn, Signal.SUPERSEDED, Witness.SCREEN)

    def _look_for_receipt(self, turn: Turn, reading: ParsedScreen) -> None:
        """A bound transcript gives the receipt itself, unless the CLI refuses the prompt without recording it."""
        memory, sight = self.memory, self.sight
        has_moved = sight.transcript is Transcript.NONE and memory.progress_at > turn.started_at
        is_shown = has_moved or has_new_prompt(memory, reading)
        if memory.notice and (is_shown or memory.notice.since > turn.started_at):
            if self._is_confirmed() and (sight.transcript is not Transcript.BOUND or sight.now - turn.started_at > 3):
                self._fail_by_notice(turn, reading)
        elif sight.transcript is not Transcript.BOUND and (is_shown or (sight.is_at_work and not memory.at_work)):
            self.docket.place.inherited = False
            memory.rest_since = memory.rest_since and sight.now
            self._judge_by_screen(
                self._signal(replace(turn, source=Witness.SCREEN), Signal.PROGRESSED, Witness.SCREEN), reading
            )

    def _judge_by_screen(self, turn: Turn, reading: ParsedScreen) -> None:
        self.memory.at_work = self.sight.activity is not Activity.READY
        is_scraped = turn.key is None or self.sight.transcript is not Transcript.BOUND
        if not turn.prompt and turn.key is None and has_new_prompt(self.memory, reading):
            turn = self.docket.put(replace(turn, prompt=newest_prompt(reading)))
        account_for_prompt(self.memory, reading)
        stop = turn.work.stop if turn.phase is Phase.PAUSED else None
        has_rested = self._rested_for(min(STILL, self._patience(reading))) or (
            stop is not None and self._rested_after(stop)
        )
        if has_rested and self._was_cancelled(turn, reading):
            self._signal(self._with_scraped_partial(turn), Signal.CANCELLED, Witness.SCREEN)
        elif stop and has_rested and (stop.ending is not Ending.FINISHED or not self._has_notice()):
            self._signal(turn, Signal.RESTED, Witness.TRANSCRIPT)
        elif self._has_notice():
            if self._is_confirmed() and (stop is None or stop.fault is None or not self.memory.rest_since):
                self._fail_by_notice(turn, reading)
        elif is_scraped and self._rested_for(self._patience(reading)):
            self._settle_by_reply(turn, reading)

    def _rested_after(self, stop: Stop) -> bool:
        return self._rested_for(0 if stop.at is not None and self.sight.now - stop.at >= 2 * STILL else STILL / 2)

    def _has_notice(self) -> bool:
        return self.memory.notice is not None and not self.memory.notice.dismissed

    def _patience(self, reading: ParsedScreen) -> float:
        if self.sight.transcript is not Transcript.NONE:
            return self.timers.grace
        return SECOND_LOOK if reading.ending else STILL

    def _was_cancelled(self, turn: Turn, reading: ParsedScreen) -> bool:
        """Interrupted before its first token, a CLI may record nothing and put the prompt back in the input box."""
        is_back = bool(reading.draft) and not turn.steps and screen_matches(reading.draft, turn.prompt)
        return is_back or reading.ending is Ending.INTERRUPTED

    def _with_scraped_partial(self, turn: Turn) -> Turn:
        reply = self.sight.reading.reply if self.sight.reading else None
        if turn.key or not reply or turn.phase is Phase.SENT:
            return turn
        return replace(turn, work=TurnProgress(spoken=reply, scraped=True))

    def _fail_by_notice(self, turn: Turn, reading: ParsedScreen) -> None:
        notice = self.memory.notice
        assert notice is not None
        account_for_prompt(self.memory, reading)
        pane_text = "" if turn.key else (reading.reply or "\n".join(row.rstrip() for row in self.sight.rows).strip())
        self.docket.place.inherited = False
        self.docket.signal(turn, Signal.NOTICED, Grounds(notice.since, Witness.SCREEN, notice.fault, pane_text))

    def _settle_by_reply(self, turn: Turn, reading: ParsedScreen) -> None:
        reply = reading.reply or ""
        stop = Stop(
            self.memory.rest_since or self.sight.now,
            Ending.CUT_OFF if reading.ending is Ending.CUT_OFF else Ending.FINISHED,
        )
        work = TurnProgress(spoken=reply, message=reply, is_answer=True, scraped=True, stop=stop)
        self._signal(replace(turn, work=work), Signal.STOPPED, Witness.SCREEN)
