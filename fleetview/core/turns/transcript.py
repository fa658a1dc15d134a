"""From a transcript's records to turns. Applying the same records again makes no new turn, because turns have keys."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.enums import Cause, Outcome, Witness
from fleetview.core.model.inputs import Witnessed
from fleetview.core.model.records import (
    AutoResume,
    Ending,
    Gap,
    Prompt,
    Record,
    Step,
    Stop,
    SubagentUpdate,
    Text,
    ToolCall,
    ToolResult,
    Written,
)
from fleetview.core.model.turn import Phase, Turn, TurnProgress
from fleetview.core.model.values import Subagent
from fleetview.core.nudge import is_nudge
from fleetview.core.text.match import screen_matches
from fleetview.core.turns.adoption import adopted, find_adoptable
from fleetview.core.turns.lifecycle import Signal
from fleetview.core.turns.progress import (
    Output,
    shows_work,
    with_edits,
    with_late_output,
    with_late_stop,
    with_output,
)
from fleetview.core.turns.prompts import newest_prompt
from fleetview.core.turns.settlement import SignalContext, with_diagnostic
from fleetview.core.turns.subagents import Rosters
from fleetview.core.turns.tracker import TurnTracker

TRANSCRIPT_GAP = "TRANSCRIPT_GAP"

_LONGEST_CLOCK_STEP = 86400.0  # a record that is further out of order has a wrong date
_AN_INSTANT = 0.001

_Opening = Prompt | AutoResume | Text | ToolCall | Gap
"""The records that a turn can begin with. Output does so when the CLI goes on after a limit."""


def apply_records(tracker: TurnTracker, records: Iterable[Record], inputs: Witnessed) -> None:
    rosters = Rosters(tracker)
    applier = _Applier(tracker, rosters, inputs, inputs.observation.now)
    for record in records:
        applier.apply(record)
    rosters.put_back()


def possible_keys(agent: str, records: Iterable[Record]) -> list[str]:
    return [_key(agent, record) for record in records if isinstance(record, _Opening)]


def _key(agent: str, opening: _Opening) -> str:
    """Keys are stored, so their form never changes."""
    return f"{agent}:{opening.id}:{opening.at}"


class _Applier(Struct, frozen=True):
    tracker: TurnTracker
    rosters: Rosters
    inputs: Witnessed
    now: float

    def apply(self, record: Record) -> None:
        match record:
            case Step() | Text() | ToolCall() | ToolResult() | Stop():
                self._apply_to_current_turn(record)
            case Written():
                self._apply_written(record)
            case Prompt():
                self._apply_prompt(record)
            case AutoResume():
                self._apply_auto_resume(record)
            case SubagentUpdate():
                self._apply_subagent_update(record.subagent, record.at)
            case Gap():
                self._apply_gap(record)

    def _signal(self, turn: Turn, signal: Signal, at: float | None) -> Turn:
        return self.tracker.signal(turn, signal, SignalContext(at or self.now, Witness.TRANSCRIPT))

    def _awaits_subagents(self, turn: Turn) -> bool:
        return bool(self.rosters.of(turn).awaited)

    def _is_before_process(self, at: float | None) -> bool:
        started_at = self.inputs.process_started_at
        if at is None or started_at is None:
            return False
        # A start in the future means that the clock was set back, and then no record can be dated against it.
        return at < started_at <= self.now

    def _date(self, at: float | None, clock_offset: float) -> None:
        """Note whether the record that is being applied is older than the agent's process."""
        self.tracker.pointers.predates_process = at is not None and self._is_before_process(at + clock_offset)

    # Records that open a turn

    def _apply_prompt(self, prompt: Prompt) -> None:
        turn = self.tracker.current
        if is_nudge(prompt.text):
            # One that came too late is answered like any prompt, and that reply belongs to no turn.
            if turn is None or not turn.is_open:
                self.tracker.pointers.current = None
        elif not prompt.steering or turn is None:
            self._begin(prompt, prompt.text, prompt.at)
        elif turn.is_open:
            self.tracker.put(replace(turn, steers=turn.steers + 1))

    def _apply_auto_resume(self, resume: AutoResume) -> None:
        for turn in self.tracker.open_turns:
            if resume.subagent is not None and resume.subagent in self.rosters.of(turn).awaited:
                self._take_subagent_report(turn, resume.subagent, resume)
                return
        if resume.absorbed:
            return
        parent = self._parent_that_took(resume)
        if parent is None:
            # With no text, it stands for a prompt whose row was lost.
            self._begin(resume, resume.text or None, resume.at)
        else:
            self.tracker.pointers.current = parent.id if parent.id in self.tracker.turns else None
            self.tracker.pointers.gap = None

    def _parent_that_took(self, resume: AutoResume) -> Turn | None:
        """A report that woke its parent has no key of its own, so only that turn shows that it was read before."""
        tracker = self.tracker
        stored = list(self.inputs.known_turns.values())
        if tracker.foreign_turn:
            stored.append(tracker.foreign_turn)
        known = [(turn, self.rosters.of(turn)) for turn in tracker.turns.values()]
        known += [(turn, self.rosters.as_stored(turn)) for turn in stored]
        key = _key(tracker.template.agent, resume)
        if resume.at is None or any(turn.key == key for turn, _ in known):
            return None
        for turn, roster in known:
            if roster.has_report_of(resume.subagent) and turn.settled_at is not None and turn.settled_at >= resume.at:
                return turn
        return None

    def _take_subagent_report(self, turn: Turn, child_id: str, resume: AutoResume) -> None:
        self.rosters.of(turn).take_report(child_id)
        if not resume.absorbed:
            self._close_running_turns(resume.at, except_for=turn)
            self._signal(turn, Signal.PROGRESSED, resume.at)
            self.tracker.pointers.current = turn.id
            self.tracker.pointers.gap = None
        elif turn.phase is Phase.WAITING and not self._awaits_subagents(turn):
            self._signal(turn, Signal.STOPPED if turn.progress.stop else Signal.CANCELLED, resume.at)

    def _begin(self, opening: _Opening, prompt: str | None, at: float | None) -> None:
        """Make the turn that starts with this record the current one. `prompt` is None if its row was lost."""
        tracker = self.tracker
        tracker.pointers.gap = None
        key = _key(tracker.template.agent, opening)
        for turn in tracker.turns.values():
            if turn.key == key:
                self._return_to_own(turn, at)
                return

        taken_over_at = self.inputs.taken_over_at
        if taken_over_at is not None and (at or self.now) >= taken_over_at:
            self._close_running_turns(at, process_changed=True)
        elif key in self.inputs.known_turns:
            self._return_to_foreign(self.inputs.known_turns[key], at)
        else:
            self._begin_new(key, prompt, at, _limit_behind(opening, tracker.latest))

    def _return_to_own(self, turn: Turn, at: float | None) -> None:
        """The turn is being read again, so what was counted of it is counted afresh."""
        self.tracker.pointers.current = turn.id
        self._return_latest_to(turn)
        self._date(at, turn.clock_offset)
        if turn.is_open:
            progress = TurnProgress(nudged=turn.progress.nudged)
            afresh = replace(turn, progress=progress, steps=0, tokens=0, steers=0)
            self.rosters.clear(turn)
            self._signal(self._in_present_transcript(afresh), Signal.PROGRESSED, at)
        elif turn.outcome is Outcome.BACKEND_EXHAUSTED and turn.source is Witness.TRANSCRIPT:
            # Until this stop has been read again, no output is work that resumed after it, whatever its time says.
            stop = Stop(turn.settled_at, Ending.FAILED, fault=turn.fault)
            self.tracker.put(replace(turn, progress=replace(turn.progress, stop=stop)))

    def _in_present_transcript(self, turn: Turn) -> Turn:
        """An open turn that is found in a copy goes on there, under the credential of whoever writes the copy."""
        present = self.tracker.template
        if turn.transcript == present.transcript:
            return turn
        return replace(
            turn, transcript=present.transcript, session_id=present.session_id, credential=present.credential
        )

    def _return_to_foreign(self, turn: Turn, at: float | None) -> None:
        """A fork or a resume has copied the turn here. It is shown, and its records change nothing."""
        self.tracker.pointers.current = None
        self._return_latest_to(turn)
        self.tracker.foreign_turn = turn
        self._date(at, turn.clock_offset)

    def _return_latest_to(self, turn: Turn) -> None:
        """Reading on would never lead back to a later turn that the transcript does not have, so that one stays."""
        latest = self.tracker.latest
        is_unrecorded = latest is not None and latest.key is None and latest.transcript == turn.transcript
        if not is_unrecorded or self.tracker.is_newer_than_latest(turn):
            self.tracker.pointers.latest = turn.id

    def _begin_new(self, key: str, prompt: str | None, at: float | None, continues: str | None) -> None:
        tracker = self.tracker
        started_at = at or self.now
        clock_offset = _clock_offset(tracker.current, tracker.template.transcript, started_at)
        keyless = find_adoptable(tracker.turns.values(), prompt, at, self.now)
        self._close_running_turns(at, except_for=keyless)
        self._date(at, clock_offset)

        if keyless:
            turn = adopted(keyless, key, prompt, started_at, tracker.template)
            turn = self._signal(turn, Signal.PROGRESSED, at)
        else:
            turn = tracker.open(prompt or "", started_at, key, continues=continues)
        if clock_offset:
            tracker.put(replace(turn, clock_offset=clock_offset))
        tracker.pointers.current = turn.id
        tracker.pointers.latest = turn.id

    def _close_running_turns(
        self, at: float | None, except_for: Turn | None = None, process_changed: bool = False
    ) -> None:
        """Another turn has the model now, so those that it was running are over."""
        tracker = self.tracker
        if tracker.pointers.predates_process and not self._is_before_process(at):
            process_changed = True

        for turn in tracker.open_turns:
            is_yet_to_be_read = turn.key is None and at is not None and turn.started_at > at
            if is_yet_to_be_read or (except_for and turn.id == except_for.id):
                continue
            if process_changed and turn.key:
                tracker.signal(turn, Signal.PROCESS_GONE, SignalContext(at or self.now, Witness.PROCESS))
            elif self._awaits_subagents(turn):
                self._signal(turn, Signal.AWAITS_SUBAGENTS, at)
            elif turn.progress.stop:
                # A turn that was woken and has said nothing since still has its earlier answer.
                self._signal(turn, Signal.STOPPED, at)
            else:
                self._signal(turn, Signal.SUPERSEDED, at)
        tracker.pointers.current = None

    # Lost rows

    def _apply_gap(self, gap: Gap) -> None:
        """Of several gaps in a row, the one that leaves most doubt counts, unless one is being read again."""
        pending = self.tracker.pointers.gap
        if pending is None or pending.truncated or self._has_opened_turn(gap):
            self.tracker.pointers.gap = gap

    def _cross_gap(self, gap: Gap, record: Output | Stop) -> None:
        """Decide whose turn the first record after lost rows belongs to. In doubt it is not the earlier turn's."""
        tracker = self.tracker
        turn = tracker.current
        if self._was_crossed_before(gap, record) or (turn and self._has_outlived(gap, turn, record)):
            tracker.pointers.gap = None
        elif isinstance(record, ToolResult):
            pass  # it may answer any of several calls, and it changes no outcome
        elif isinstance(record, Stop) and record.fault is None:
            # An end with no words can be given to the earlier turn, if that cannot make interim text its answer.
            if turn and turn.is_open and turn.progress.stop is None:
                progress = replace(turn.progress, is_answer=False)
                tracker.put(with_diagnostic(replace(turn, progress=progress), TRANSCRIPT_GAP))
        else:
            self._begin_after_gap(gap, record.at)

    def _begin_after_gap(self, gap: Gap, at: float | None) -> None:
        self._note_gap_on_current_turn()
        self._begin(gap, None, at)
        self._note_gap_on_current_turn()

    def _was_crossed_before(self, gap: Gap, record: Output | Stop) -> bool:
        """Whether the settled turn that is being read again went on beyond this gap when it was first read."""
        turn = self.tracker.latest
        if turn is None or turn.source is not Witness.TRANSCRIPT or turn.settled_at is None or record.at is None:
            return False
        is_read_again = turn is self.tracker.foreign_turn
        return is_read_again and not self._has_opened_turn(gap) and turn.started_at <= record.at <= turn.settled_at

    def _has_opened_turn(self, gap: Gap) -> bool:
        return _key(self.tracker.template.agent, gap) in self.inputs.known_turns

    def _has_outlived(self, gap: Gap, turn: Turn, record: Output | Stop) -> bool:
        if isinstance(record, ToolResult) and record.id == turn.progress.tool_id:
            return True
        if isinstance(record, Step) and record.id == turn.progress.step_id:
            return True
        parsed = self.inputs.observation.parsed
        if not gap.truncated or parsed is None or not parsed.prompts:
            return False
        return screen_matches(newest_prompt(parsed), turn.prompt)

    def _note_gap_on_current_turn(self) -> None:
        turn = self.tracker.current
        if turn and turn.is_open:
            self.tracker.put(with_diagnostic(turn, TRANSCRIPT_GAP))

    # Records within a turn

    def _apply_to_current_turn(self, record: Output | Stop) -> None:
        gap = self.tracker.pointers.gap
        if gap:
            self._cross_gap(gap, record)
        turn = self.tracker.current
        if turn is None:
            return
        self._date(record.at, turn.clock_offset)
        if isinstance(record, Stop):
            self._apply_stop(turn, record)
        else:
            self._apply_output(turn, record)

    def _apply_written(self, written: Written) -> None:
        turn = self.tracker.current
        if turn and turn.is_open and self.tracker.pointers.gap is None:
            self.tracker.put(with_edits(turn, written))

    def _apply_output(self, turn: Turn, record: Output) -> None:
        if turn.is_open:
            after = self.tracker.put(with_output(turn, record))
            if shows_work(turn, record):
                self._signal(after, Signal.PROGRESSED, record.at)
        elif turn.progress.stop:
            pass  # it is being read again, and this came before its limit
        elif isinstance(record, Text | ToolCall) and _goes_on_after_limit(turn, record):
            self._begin(record, turn.prompt, record.at)
            resumed = self.tracker.current
            if resumed and resumed.is_open:
                self.tracker.put(with_output(resumed, record))
        else:
            self.tracker.put(with_late_output(turn, record))

    def _apply_stop(self, turn: Turn, stop: Stop) -> None:
        if stop.fault:
            stop = replace(stop, fault=self.inputs.interpret(stop.fault, stop.at or self.now))
        if not turn.is_open:
            self._apply_late_stop(turn, stop)
            return

        progress = replace(turn.progress, stop=stop, recorded_at=stop.at or turn.progress.recorded_at)
        turn = replace(turn, progress=progress)
        if stop.ending is Ending.FINISHED and self._awaits_subagents(turn):
            self._signal(turn, Signal.AWAITS_SUBAGENTS, stop.at)
        elif stop.final:
            self._signal(turn, Signal.STOPPED, stop.at)
        else:
            self._signal(turn, Signal.PAUSED, stop.at)

    def _apply_late_stop(self, turn: Turn, stop: Stop) -> None:
        """The outcome stands, but a credential that has run out has run out all the same."""
        tracker = self.tracker
        if turn.progress.stop and stop.fault and stop.fault.cause is Cause.SPENT:
            turn = replace(turn, progress=replace(turn.progress, stop=None))
        turn = tracker.put(with_late_stop(turn, stop))
        has_limit = turn.fault is not None and turn.fault.cause is Cause.SPENT
        is_known = has_limit or (turn.source is Witness.TRANSCRIPT and not _is_limit_after_error(turn, stop))
        if stop.fault and not is_known and not tracker.pointers.predates_process:
            turn = tracker.put(replace(turn, fault=stop.fault))
            tracker.late_faults.append(replace(turn, settled_at=stop.at or self.now, tokens=0))

    def _apply_subagent_update(self, update: Subagent, at: float | None) -> None:
        tracker = self.tracker
        for turn in tracker.turns.values():
            roster = self.rosters.of(turn)
            if update.id in roster:
                roster.take_update(update)
                return
        if tracker.pointers.gap and update.awaited:
            # The reply to its report will be its parent's answer, so in doubt it is not the earlier turn's either.
            self._begin_after_gap(tracker.pointers.gap, at)
        if tracker.current:
            self.rosters.of(tracker.current).take_update(update)


def _is_limit_after_error(turn: Turn, stop: Stop) -> bool:
    """The turn was settled by an error that the CLI then retried after all, and the retry has met a limit."""
    is_limit = stop.fault is not None and stop.fault.cause is Cause.SPENT
    return is_limit and turn.outcome is Outcome.BACKEND_ERROR


def _limit_behind(opening: _Opening, latest: Turn | None) -> str | None:
    """The turn that a limit has stopped, if this record is the CLI going on with its work by itself."""
    is_after_limit = latest is not None and latest.outcome is Outcome.BACKEND_EXHAUSTED
    if latest is None or not is_after_limit or isinstance(opening, Prompt | Gap):
        return None
    is_report = isinstance(opening, AutoResume) and opening.subagent is not None
    return None if is_report else latest.id


def _goes_on_after_limit(turn: Turn, record: Text | ToolCall) -> bool:
    is_later = record.at is not None and record.at > (turn.settled_at or 0)
    return turn.outcome is Outcome.BACKEND_EXHAUSTED and is_later


def _clock_offset(previous: Turn | None, transcript: str | None, started_at: float) -> float:
    """A transcript is in order even where its times are not. This is by how much a new turn's time falls short."""
    if previous is None or previous.transcript != transcript:
        return 0.0
    if previous.settled_at and previous.source is Witness.TRANSCRIPT:
        previous_end = previous.settled_at
    else:
        previous_end = previous.progress.recorded_at or previous.started_at
    shortfall = previous_end + previous.clock_offset - started_at
    if 0 < shortfall < _LONGEST_CLOCK_STEP:
        return shortfall + _AN_INSTANT
    return 0.0
