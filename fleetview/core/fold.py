"""From a transcript's records to turns. Feeding the same records again changes nothing, because turns have keys."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from fleetview.core.budget import is_nudge
from fleetview.core.docket import Docket
from fleetview.core.lifecycle import Signal
from fleetview.core.model.enums import Cause, Outcome, Witness
from fleetview.core.model.records import (
    AutoResume,
    Ending,
    Gap,
    Meters,
    Note,
    Prompt,
    Record,
    Stop,
    SubagentUpdate,
    Text,
    ToolCall,
)
from fleetview.core.model.turn import Phase, Turn, TurnProgress
from fleetview.core.model.values import Fault
from fleetview.core.settlement import Grounds
from fleetview.core.text.match import same_text, screen_matches
from fleetview.core.work import Output, goes_on, replacing_subagent, with_late_record, with_output, with_subagent

# A screen is looked at a little after its transcript is written, and a busy pane may hold a prompt back for a while.
_ADOPTION_WINDOW = 120.0


@dataclass(frozen=True, slots=True)
class Fold:
    docket: Docket
    now: float
    interpret: Callable[[Fault, float], Fault]  # adds what the wording says: the cause, the model, the reset time
    born: float | None = None  # when the agent's process started
    until: float | None = None  # when another process took the transcript over

    def feed(self, records: Iterable[Record]) -> None:
        for record in records:
            if not isinstance(record, Note | Meters | Gap):
                self._take(record)

    def _take(self, record: Prompt | AutoResume | Output | Stop | SubagentUpdate) -> None:
        if isinstance(record, Prompt):
            self._prompt(record)
        elif isinstance(record, AutoResume):
            self._wake(record)
        elif isinstance(record, SubagentUpdate):
            self._delegation(record)
        elif turn := self.docket.current:
            self._date(record.at)
            self._stop(turn, record) if isinstance(record, Stop) else self._output(turn, record)

    def _date(self, at: float | None) -> None:
        self.docket.place.inherited = self._is_before_birth(at)

    def _is_before_birth(self, at: float | None) -> bool:
        # A birth in the future means that the clock was set back, and then no record can be dated against it.
        return self.born is not None and at is not None and at < self.born <= self.now

    def _signal(self, turn: Turn, signal: Signal, at: float | None) -> Turn:
        return self.docket.signal(turn, signal, Grounds(at or self.now, Witness.TRANSCRIPT))

    def _prompt(self, prompt: Prompt) -> None:
        turn = self.docket.current
        if is_nudge(prompt.text):
            # One that came too late is answered like any prompt, and that reply belongs to no turn.
            self.docket.place.current = turn.id if turn and turn.is_open else None
        elif prompt.steering and turn:
            self._steer(turn, prompt)
        else:
            self._begin(prompt.id, prompt.at, prompt.text)

    def _steer(self, turn: Turn, prompt: Prompt) -> None:
        if turn.is_open:
            self.docket.put(replace(turn, steers=turn.steers + 1))

    def _wake(self, wake: AutoResume) -> None:
        awaiting = ((turn, child) for turn in self.docket.open_turns for child in turn.subagents if child.awaited)
        turn, child = next((pair for pair in awaiting if pair[1].id == wake.subagent), (None, None))
        if turn is None or child is None:
            if not wake.absorbed:
                self._begin(wake.id, wake.at, wake.text)
            return
        turn = self.docket.put(replacing_subagent(turn, replace(child, awaited=False)))
        if not wake.absorbed:
            self._leave(wake.at, unless=turn)
            self.docket.place.current = self._signal(turn, Signal.PROGRESSED, wake.at).id
        elif turn.phase is Phase.WAITING and not turn.awaits_subagents:
            self._signal(turn, Signal.STOPPED if turn.work.stop else Signal.CANCELLED, wake.at)

    def _begin(self, record_id: str, at: float | None, prompt: str) -> None:
        docket, key = self.docket, f"{self.docket.blank.agent}:{record_id}:{at}"
        known = next((turn for turn in docket.turns.values() if turn.key == key), None)
        if known is None and self.until is not None and (at or self.now) >= self.until:
            self._leave(at, process_changed=True)
            return
        if known or (known := docket.register.turn_with_key(key)):
            self._return_to(known, at)
            return
        adopted = self._adoptable(prompt, at)
        self._leave(at, unless=adopted)
        self._date(at)
        turn = (
            self._adopt(adopted, key, at, prompt)
            if adopted
            else docket.open(key=key, prompt=prompt, started_at=at or self.now)
        )
        docket.place.current = docket.place.latest = turn.id

    def _return_to(self, known: Turn, at: float | None) -> None:
        """A turn that is read again, or that a fork or a resume has copied here."""
        docket = self.docket
        is_ours = known.id in docket.turns
        docket.place.current, docket.place.latest = known.id if is_ours else None, known.id
        self._date(at)
        if not is_ours:
            docket.borrowed = known
        elif known.is_open:
            afresh = replace(
                known, work=TurnProgress(nudged=known.work.nudged), steps=0, tokens=0, steers=0, subagents=()
            )
            self._signal(afresh, Signal.PROGRESSED, at)

    def _leave(self, at: float | None, unless: Turn | None = None, process_changed: bool = False) -> None:
        """Another turn has the model now, so those that it was running are over."""
        docket = self.docket
        process_changed |= docket.place.inherited and not self._is_before_birth(at)
        for turn in docket.open_turns:
            is_later = turn.key is None and at is not None and turn.started_at > at
            if (unless and turn.id == unless.id) or is_later:
                continue
            if process_changed and turn.key:
                docket.signal(turn, Signal.ORPHANED, Grounds(at or self.now, Witness.PROCESS))
            elif turn.awaits_subagents:
                self._signal(turn, Signal.DEFERRED, at)
            else:
                # A turn that was woken and has said nothing since still has its earlier answer.
                self._signal(turn, Signal.STOPPED if turn.work.stop else Signal.SUPERSEDED, at)
        docket.place.current = None

    def _adoptable(self, prompt: str, at: float | None) -> Turn | None:
        """The oldest turn that the screen or `send` opened for this very prompt."""
        for turn in self.docket.turns.values():
            if turn.key is not None:
                continue
            is_timely = at is None or turn.started_at - _ADOPTION_WINDOW <= at <= (turn.settled_at or self.now) + 2
            if turn.sent:
                is_it = same_text(turn.prompt, prompt) or (turn.is_open and screen_matches(prompt, turn.prompt))
                if is_it and (at is None or at >= turn.started_at - 1):
                    return turn
            elif is_timely and (not turn.prompt or screen_matches(turn.prompt, prompt) or turn.is_open):
                return turn
        return None

    def _adopt(self, turn: Turn, key: str, at: float | None, prompt: str) -> Turn:
        blank = self.docket.blank
        turn = replace(turn, key=key, transcript=blank.transcript, session_id=blank.session_id, work=TurnProgress())
        if not turn.sent:
            turn = replace(turn, prompt=prompt, started_at=min(turn.started_at, at or self.now))
        if turn.is_open:
            turn = replace(turn, source=Witness.TRANSCRIPT)
        return self._signal(turn, Signal.PROGRESSED, at)

    def _output(self, turn: Turn, record: Output) -> None:
        if turn.is_open:
            after = self.docket.put(with_output(turn, record))
            if goes_on(turn, record):
                self._signal(after, Signal.PROGRESSED, record.at)
        elif _resumes_after_limit(turn, record):
            self._begin(record.id, record.at, turn.prompt)
            if resumed := self.docket.current:
                self.docket.put(with_output(resumed, record)) if resumed.is_open else None
        else:
            self.docket.put(with_late_record(turn, record))

    def _stop(self, turn: Turn, stop: Stop) -> None:
        if stop.fault:
            stop = replace(stop, fault=self.interpret(stop.fault, stop.at or self.now))
        if not turn.is_open:
            self._late_stop(self.docket.put(with_late_record(turn, stop)), stop)
            return
        turn = replace(turn, work=replace(turn.work, stop=stop, recorded_at=stop.at or turn.work.recorded_at))
        if stop.ending is Ending.FINISHED and turn.awaits_subagents:
            self._signal(turn, Signal.DEFERRED, stop.at)
        else:
            self._signal(turn, Signal.STOPPED if stop.final else Signal.PAUSED, stop.at)

    def _late_stop(self, turn: Turn, stop: Stop) -> None:
        """The outcome stands, but an account that has run out has run out all the same."""
        is_known = turn.source is Witness.TRANSCRIPT or (turn.fault is not None and turn.fault.cause is Cause.SPENT)
        if stop.fault and not is_known and not self.docket.place.inherited:
            turn = self.docket.put(replace(turn, fault=stop.fault))
            self.docket.late_faults.append(replace(turn, settled_at=stop.at or self.now, tokens=0))

    def _delegation(self, news: SubagentUpdate) -> None:
        parents = (
            turn for turn in self.docket.turns.values() for child in turn.subagents if child.id == news.subagent.id
        )
        if turn := next(parents, self.docket.current):
            self.docket.put(with_subagent(turn, news.subagent))


def _resumes_after_limit(turn: Turn, record: Output) -> bool:
    is_later = record.at is not None and record.at > (turn.settled_at or 0)
    return turn.outcome is Outcome.BACKEND_EXHAUSTED and is_later and isinstance(record, Text | ToolCall)
