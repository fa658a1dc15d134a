"""Binding each agent to its transcript, and reading what is new there."""

from pathlib import Path

from fleetview.agents.base import Batch, BindResult, TranscriptError
from fleetview.core.model.checkpoint import ParseStats
from fleetview.core.model.enums import Outcome
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.inputs import TranscriptPart
from fleetview.core.model.records import AutoResume, Prompt, Record, SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.engine.intake import Intake
from fleetview.engine.paneless.panes import NotedRuns
from fleetview.engine.watch.catching_up import is_catching_up_within_turn
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.peers import Peers, bind_request
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.engine.watch.usage import count_responses

_CATCH_UP_PAGES = 20
_BIND_AFTER_DEATH = 3.0  # a short run may write its transcript only as it exits


class TranscriptReader:
    """What it reads waits in each agent's `pending` for the next step."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def bind(self, tracked: TrackedAgent, peers: Peers, now: float) -> None:
        with isolate_errors(tracked, "binding"):
            named = tracked.listed.transcript_option.strip() if tracked.listed else ""
            if named:
                self._bind_named(tracked, Path(tracked.run.cwd, Path(named).expanduser()))
            else:
                self._bind_by_evidence(tracked, peers, now)
        tracked.transcript.bound_at = now
        tracked.spending.looked_at = now
        peers.update(tracked)

    def _bind_by_evidence(self, tracked: TrackedAgent, peers: Peers, now: float) -> None:
        if tracked.process and not tracked.is_gone:
            tracked.process.follow_cwd()
        dead_for = now - (tracked.run.died_at or now)
        is_last_try = not tracked.transcript.position.is_bound and dead_for < _BIND_AFTER_DEATH
        request = bind_request(tracked, even_if_dead=is_last_try)
        if request:
            self._accept(tracked, tracked.agent.bind(request, peers.others(tracked)))

    def bind_as_noted(self, tracked: TrackedAgent, noted: NotedRuns) -> None:
        """The transcript of an agent that `run` started can still be found after its death."""
        ref = None if tracked.transcript.position.ref else noted.transcript_of(tracked.run)
        if ref:
            with isolate_errors(tracked, "binding"):
                self._accept(tracked, BindResult(ref))

    def follow_handover(self, tracked: TrackedAgent, now: float) -> None:
        """An agent may hand its turn to a background process as it exits, and its pane may close with it."""
        ref = tracked.transcript.position.ref
        is_just_dead = now - (tracked.run.died_at or now) < _BIND_AFTER_DEATH
        if ref is None or not tracked.is_gone or not (tracked.has_live_turns or is_just_dead):
            return
        with isolate_errors(tracked, "handover"):
            result = tracked.agent.successor(ref)
            if result:
                self._accept(tracked, result)

    def _bind_named(self, tracked: TrackedAgent, path: Path) -> None:
        """A file that is missing from the start is a slip, or a path on another machine, or has yet to appear."""
        known = tracked.transcript.position.ref
        was_read_before = known is not None and known.path == str(path)
        if not was_read_before and not path.exists():
            self._accept(tracked, BindResult(why_unbound="the file that @fleetview-transcript names does not exist"))
            raise TranscriptError(f"@fleetview-transcript names {path}, which does not exist")
        self._accept(tracked, BindResult(tracked.agent.bind_file(str(path))))

    def _accept(self, tracked: TrackedAgent, result: BindResult) -> None:
        reading = tracked.transcript
        position = reading.position
        if result.binding and result.binding != position.ref:
            self._switch_to(tracked, result.binding)
        if result != reading.last_result:
            tracked.has_news = True
        if (result.runner, result.runner_pays) != (reading.last_result.runner, reading.last_result.runner_pays):
            tracked.credentials.is_current = False
        cwd = result.cwd or (tracked.process.cwd if tracked.process and not tracked.is_gone else "")
        if cwd and cwd != tracked.run.cwd:
            tracked.move_to(cwd)
        reading.last_result = result
        position.ref = result.binding or position.ref
        position.is_bound = result.binding is not None
        position.why_unbound = result.why_unbound
        position.daemon = result.runner or position.daemon
        position.is_resumed = position.is_resumed or result.replays

    def _switch_to(self, tracked: TrackedAgent, ref: TranscriptRef) -> None:
        self.read(tracked)  # the end of the conversation that it leaves
        count_responses(self._intake, tracked)
        position = tracked.transcript.position
        before = (position.cursor, position.usage_cursor, position.stats)
        position.cursor = None
        position.usage_cursor = None
        tracked.spending.since = tracked.spending.looked_at
        position.stats = ParseStats()
        # Of an agent that was there before fleetview was, only the last turn is recorded.
        was_there_before = tracked.stored.run_id is None and tracked.run.record_since is None
        try:
            if not was_there_before:
                with isolate_errors(tracked, "transcript"):
                    self._catch_up(tracked, ref)
        except Exception:
            position.cursor, position.usage_cursor, position.stats = before
            raise
        tracked.transcript.is_behind = True

    def _catch_up(self, tracked: TrackedAgent, ref: TranscriptRef) -> None:
        """A conversation that is bound late may hold several turns from the time that its pane was watched."""
        since = tracked.run.record_since or tracked.run.first_seen
        page = self._intake.page(tracked.run, tracked.agent, ref, None)
        cursor = page.later
        records = page.records
        for _ in range(_CATCH_UP_PAGES):
            reaches_back_enough = bool(records) and (records[0].at or 0) < since
            if page.earlier is None or reaches_back_enough:
                break
            page = self._intake.page(tracked.run, tracked.agent, ref, page.earlier)
            records = page.records + records
        _add_pending(tracked, ref, Batch(records[_first_turn_since(records, since) :], cursor))

    def has_grown(self, tracked: TrackedAgent) -> bool:
        """Whether there is anything to read. It costs about one `stat`."""
        reading = tracked.transcript
        ref = reading.position.ref
        if ref is None or not (reading.position.is_bound or tracked.shows_live_turn):
            return False
        try:
            token = tracked.agent.change_token(ref)
        except Exception:
            return True  # `read` will fail in the same way, and report it
        if token != reading.change_token:
            reading.change_token = token
            reading.is_behind = True
        return reading.is_behind or "transcript" in tracked.diagnostics

    def read(self, tracked: TrackedAgent) -> None:
        reading = tracked.transcript
        ref = reading.position.ref
        if tracked.has_stuck_records:
            # Records would only pile up behind those that the step cannot take.
            reading.change_token = None
            reading.is_behind = False
            return
        has_more = False
        if ref is not None and self.has_grown(tracked):
            with isolate_errors(tracked, "transcript"):
                batch = self._intake.read(tracked.run, tracked.agent, ref, reading.position.cursor)
                _add_pending(tracked, ref, batch)
                has_more = batch.more
        reading.is_behind = has_more

    def follow_subagents_if_due(self, tracked: TrackedAgent, is_routine: bool) -> None:
        reading = tracked.transcript
        is_due = is_routine or bool(reading.pending) or reading.are_subagents_due
        reading.are_subagents_due = is_due and is_catching_up_within_turn(tracked)
        if is_due and not reading.are_subagents_due:
            self.follow_subagents(tracked)

    def follow_subagents(self, tracked: TrackedAgent) -> None:
        ref = tracked.transcript.position.ref
        running = _running_subagents(tracked)
        if ref is None or not running or tracked.has_stuck_records:
            return
        with isolate_errors(tracked, "subagents"):
            records = self._intake.follow_up(tracked.run, tracked.agent, ref, running)
            if records:
                tracked.transcript.pending.append(TranscriptPart(ref.path, ref.session_id, records))


def _add_pending(tracked: TrackedAgent, ref: TranscriptRef, batch: Batch) -> None:
    position = tracked.transcript.position
    if batch.cursor != position.cursor:
        position.is_usage_due = True
    position.cursor = batch.cursor
    position.stats = position.stats.plus(len(batch.records), batch.unknown, batch.unreadable)
    if batch.records:
        tracked.transcript.pending.append(TranscriptPart(ref.path, ref.session_id, batch.records))
    tracked.has_news = True


def _running_subagents(tracked: TrackedAgent) -> list[Subagent]:
    """One that has only just been read may have ended already, and its parent may settle in this very pass."""
    running = {child.id: child for turn in tracked.state.turns for child in turn.running_subagents}
    for part in tracked.transcript.pending:
        for record in part.records:
            if not isinstance(record, SubagentUpdate):
                continue
            if record.subagent.outcome is Outcome.OPEN:
                running.setdefault(record.subagent.id, record.subagent)
            else:
                running.pop(record.subagent.id, None)
    return list(running.values())


def _first_turn_since(records: tuple[Record, ...], since: float) -> int:
    """The position of the first turn that began since then, or else of the last turn."""
    last_start = 0
    for position, record in enumerate(records):
        if _opens_turn(record):
            if (record.at or 0) >= since:
                return position
            last_start = position
    return last_start


def _opens_turn(record: Record) -> bool:
    if isinstance(record, Prompt):
        return not record.steering
    return isinstance(record, AutoResume) and not record.subagent
