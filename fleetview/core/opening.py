"""When the screen opens a turn: where no transcript does, or where the CLI has failed a prompt without a record."""

from dataclasses import dataclass

from fleetview.core.docket import Docket
from fleetview.core.model.enums import Activity, Cause, Outcome, Witness
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.prompts import account_for_prompt, follows_known_prompt, has_new_prompt, newest_prompt
from fleetview.core.sight import Life, Memory, Sight, Sighting, Transcript
from fleetview.core.text.match import screen_matches


@dataclass(frozen=True, slots=True)
class Opening:
    docket: Docket
    memory: Memory
    sight: Sight
    reading: ParsedScreen

    def open_if_due(self) -> None:
        docket, memory, reading = self.docket, self.memory, self.reading
        turns = (*docket.open_turns, docket.latest)
        if any(turn and turn.is_open and turn.phase is not Phase.WAITING for turn in turns) or not self._is_due():
            return
        docket.place.inherited = False
        since, model = memory.notice.since if memory.notice else self.sight.now, docket.blank.model or reading.model
        docket.open(prompt=newest_prompt(reading), started_at=since, source=Witness.SCREEN, model=model)
        account_for_prompt(memory, reading)
        memory.progress_at, memory.at_work = self.sight.now, True

    def _is_due(self) -> bool:
        memory, sight, reading, latest = self.memory, self.sight, self.reading, self.docket.latest
        if notice := memory.notice:
            return notice.is_confirmed(sight) and not (latest and self._is_accounted_for(notice, latest))
        if sight.transcript is Transcript.BOUND:
            if latest and screen_matches(newest_prompt(reading), latest.prompt):
                account_for_prompt(memory, reading)
            return False
        if sight.life is Life.GONE:
            # Seen for the first time after its death, a frozen spinner is all that is left of a turn. A headless
            # run was one even if it has left nothing.
            has_no_turn = not self.docket.turns and (latest is None or self.docket.place.inherited)
            return has_no_turn and (sight.headless or (latest is None and reading.activity is Activity.BUSY))
        # A resumed conversation is drawn again, and may still be running in its server. Its transcript will tell.
        if sight.headless or (sight.replays and sight.transcript is Transcript.AWAITED and not self.docket.turns):
            return False
        if sight.is_at_work:
            return has_new_prompt(memory, reading) or not memory.at_work
        # A whole turn can fit between two looks.
        is_first = not memory.prompt and not sight.replays and len(reading.prompts) == 1
        is_later = follows_known_prompt(memory, reading) or (is_first and has_new_prompt(memory, reading))
        return is_later and bool(reading.reply or reading.ending)

    def _is_accounted_for(self, notice: Sighting, latest: Turn) -> bool:
        """Whether this notice belongs to the last turn. An operator's release depends on it."""
        reading, cause = self.reading, notice.fault.cause
        if self.sight.headless and self.docket.place.inherited:
            return False
        is_recorded = self.sight.transcript is Transcript.BOUND and latest.key is not None
        has_same_cause = latest.fault is not None and latest.fault.cause is cause
        is_its_prompt = is_recorded and (has_same_cause or screen_matches(newest_prompt(reading), latest.prompt))
        if has_new_prompt(self.memory, reading) and not is_its_prompt:
            return False
        if latest.is_open or has_same_cause or (latest.forced and notice.since <= (latest.settled_at or 0)):
            is_its_own = True
        elif cause is Cause.SPENT:
            is_its_own = is_recorded and latest.fault is not None and latest.source is Witness.TRANSCRIPT
        else:
            is_its_own = latest.outcome is not Outcome.COMPLETED or latest.forced
        if is_its_own:
            account_for_prompt(self.memory, reading)
        return is_its_own
