"""When the screen opens a turn: where no transcript does, or where the CLI has failed a prompt without a record."""

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.enums import Activity, Cause, Outcome, Witness
from fleetview.core.model.observation import Observation, ProcessStatus, TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.turn_state import ScreenError, ScreenHistory
from fleetview.core.text.match import screen_matches
from fleetview.core.turns.prompts import account_for_prompt, follows_known_prompt, has_new_prompt, newest_prompt
from fleetview.core.turns.tracker import TurnTracker


def open_from_screen(
    tracker: TurnTracker, history: ScreenHistory, observation: Observation, parsed: ParsedScreen
) -> None:
    """Open a turn, if the screen shows one that nothing has accounted for."""
    for turn in (*tracker.open_turns, tracker.latest):
        if turn and turn.is_open and turn.phase is not Phase.WAITING:
            return
    if not _Screen(tracker, history, observation, parsed).shows_new_turn():
        return

    tracker.pointers.predates_process = False
    if not tracker.template.model:
        tracker.template = replace(tracker.template, model=parsed.model)
    started_at = history.error.since if history.error else observation.now
    tracker.open(newest_prompt(parsed), started_at, source=Witness.SCREEN)

    account_for_prompt(history, parsed)
    history.progress_at = observation.now
    history.work_has_turn = True


class _Screen(Struct, frozen=True):
    tracker: TurnTracker
    history: ScreenHistory
    observation: Observation
    parsed: ParsedScreen

    def shows_new_turn(self) -> bool:
        observation = self.observation
        if self.history.error:
            return self._shows_new_failure(self.history.error)
        if observation.is_bound:
            self._account_for_recorded_prompt()
            return False
        if observation.process is ProcessStatus.GONE:
            return self._died_in_unseen_turn()
        if observation.headless or self._awaits_resumed_transcript():
            return False
        if observation.is_at_work:
            return has_new_prompt(self.history, self.parsed) or not self.history.work_has_turn
        return self._shows_whole_turn()

    def _account_for_recorded_prompt(self) -> None:
        latest = self.tracker.latest
        if latest and screen_matches(newest_prompt(self.parsed), latest.prompt):
            account_for_prompt(self.history, self.parsed)

    def _died_in_unseen_turn(self) -> bool:
        """Of an agent that is first seen dead, a frozen spinner is all that is left of a turn."""
        tracker = self.tracker
        if tracker.turns:
            return False
        if self.observation.headless:
            # A headless run was a turn even if it has left nothing.
            return tracker.latest is None or tracker.pointers.predates_process
        return tracker.latest is None and self.parsed.activity is Activity.BUSY

    def _awaits_resumed_transcript(self) -> bool:
        """A resumed conversation is drawn again, and may still be running in a daemon. Its transcript will tell."""
        observation = self.observation
        return observation.is_resumed and observation.transcript is TranscriptStatus.AWAITED and not self.tracker.turns

    def _shows_whole_turn(self) -> bool:
        """A whole turn can fit between two captures."""
        history = self.history
        parsed = self.parsed
        if not parsed.reply and not parsed.ending:
            return False
        is_first_prompt = not history.prompt and not self.observation.is_resumed and len(parsed.prompts) == 1
        if is_first_prompt and has_new_prompt(history, parsed):
            return True
        return follows_known_prompt(history, parsed)

    def _shows_new_failure(self, error: ScreenError) -> bool:
        if not error.is_confirmed(self.observation):
            return False
        latest = self.tracker.last_at_work
        if latest and self._belongs_to(latest, error):
            account_for_prompt(self.history, self.parsed)
            return False
        return True

    def _belongs_to(self, latest: Turn, error: ScreenError) -> bool:
        """Whether the last turn already stands for this error. If it were counted again, it would undo a release."""
        if self.observation.headless and self.tracker.pointers.predates_process:
            return False

        is_recorded = self.observation.is_bound and latest.key is not None
        has_same_cause = latest.fault is not None and latest.fault.cause is error.fault.cause
        if has_new_prompt(self.history, self.parsed):
            is_its_prompt = has_same_cause or screen_matches(newest_prompt(self.parsed), latest.prompt)
            if not (is_recorded and is_its_prompt):
                return False

        was_forced_after = latest.forced and error.since <= (latest.settled_at or 0)
        if has_same_cause or was_forced_after:
            return True
        if error.fault.cause is Cause.SPENT:
            return latest.is_open or (is_recorded and latest.fault is not None and latest.source is Witness.TRANSCRIPT)
        return latest.outcome is not Outcome.COMPLETED or latest.forced
