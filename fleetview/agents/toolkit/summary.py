"""Enough of a conversation to compare it with a screen, or to say how a subagent's run ended."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from fleetview.agents.base import Cursor, TranscriptError
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.gaps import opens_turn
from fleetview.agents.toolkit.jsonl_reader import JsonlReader
from fleetview.agents.toolkit.subagents import finished_run
from fleetview.core.model.enums import Cause, Outcome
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
)
from fleetview.core.model.values import Subagent
from fleetview.host.tail import stamp_of

PROMPTS_KEPT = 4
_READ_BUDGET = 4 << 20


class TranscriptSummary:
    """The latest prompts of a conversation, and where its last turn stands."""

    def __init__(self, path: str = "", records: Iterable[Record] = ()) -> None:
        self.path = path
        self.prompts: deque[Prompt] = deque(maxlen=PROMPTS_KEPT)
        self.model: str | None = None
        self.updated_at: float | None = None  # the time of the latest record
        self.cursor: Cursor | None = None
        self.change_token: object = None  # the transcript's, when it was last read to its end
        self._open_turn()
        self.add(records)

    def _open_turn(self) -> None:
        self.last_message = ""
        self.last_tool = ""
        self.stop: Stop | None = None
        self._message_id = ""
        self._is_answer = False
        self._pending_calls: set[str] = set()
        self._is_after_gap = False
        self._is_prompt_lost = False  # the output is that of a turn whose opening was never read

    @property
    def prompted_at(self) -> float | None:
        """The time of the latest prompt."""
        return self.prompts[-1].at if self.prompts else None

    @property
    def partial(self) -> str:
        """The last message, if it is known to be a reply to the last prompt."""
        return "" if self._is_prompt_lost else self.last_message

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record, Gap):
                self._is_after_gap = True
            elif isinstance(record, Prompt | AutoResume):
                self._add_opening(record)
            elif isinstance(record, Step | Text | ToolCall | ToolResult | Stop):
                self._add_output(record)

    def _add_opening(self, record: Prompt | AutoResume) -> None:
        self.updated_at = record.at or self.updated_at
        if isinstance(record, Prompt):
            self.prompts.append(record)
        if opens_turn(record):
            self._open_turn()

    def _add_output(self, record: Step | Text | ToolCall | ToolResult | Stop) -> None:
        self.updated_at = record.at or self.updated_at
        if self._is_after_gap:
            self._cross_gap(record)
        if self.stop and self.stop.final:
            return
        match record:
            case Step():
                self.model = record.model or self.model
                self.stop = None
            case Text():
                self._add_text(record)
            case ToolCall():
                self.last_tool = record.summary
                self.stop = None
                self._is_answer = False
                self._pending_calls.add(record.id)
            case ToolResult():
                self._pending_calls.discard(record.id)
            case Stop():
                self.stop = record

    def _add_text(self, text: Text) -> None:
        if text.id == self._message_id:
            self.last_message = f"{self.last_message}\n\n{text.text}"
        else:
            self.last_message = text.text
        self.stop = None
        self._message_id = text.id
        self._is_answer = not text.interim

    def _cross_gap(self, output: Record) -> None:
        """Only the result of a call that the turn has made proves that it goes on."""
        self._is_after_gap = False
        if not (isinstance(output, ToolResult) and output.id in self._pending_calls):
            self._open_turn()
            self._is_prompt_lost = True

    def with_ending(self, run: Subagent) -> Subagent:
        """`run`, with the ending that this conversation gives it. Without one it stays open."""
        run = replace(run, model=run.model or self.model)
        if self.stop is None or self._is_prompt_lost:
            return run
        if self.stop.ending is Ending.FINISHED:
            answer = self.last_message if self._is_answer else ""
            return finished_run(run, answer, partial=self.last_message)
        error = self.stop.fault.text if self.stop.fault else None
        return replace(run, outcome=_unfinished_outcome(self.stop), partial=self.last_message or None, error=error)

    def update_for(self, run: Subagent) -> SubagentUpdate:
        """The end of `run` if that is certain, and otherwise the time of its latest progress."""
        if self.stop is None or not self.stop.final:
            return SubagentUpdate(self.updated_at, run)
        if self._is_prompt_lost:
            error = "rows of its transcript are lost, so its answer cannot be told from another run's"
            return SubagentUpdate(self.updated_at, replace(run, outcome=Outcome.FAILED, error=error))
        return SubagentUpdate(self.updated_at, self.with_ending(run))


def _unfinished_outcome(stop: Stop) -> Outcome:
    if stop.ending is Ending.CUT_OFF:
        return Outcome.CUT_OFF
    if stop.ending is Ending.INTERRUPTED:
        return Outcome.INTERRUPTED
    if stop.fault and stop.fault.cause is Cause.SPENT:
        return Outcome.BACKEND_EXHAUSTED
    return Outcome.BACKEND_ERROR


def catch_up(summary: TranscriptSummary, decoder: type[Decoder], turns: int = 1) -> TranscriptSummary:
    """Add what a JSON Lines file has gained. One that cannot be read leaves the summary as it is."""
    change_token = stamp_of(summary.path)
    if change_token == summary.change_token:
        return summary
    reader = JsonlReader(summary.path, decoder)
    with suppress(TranscriptError):
        more = True
        while more:
            batch = reader.read(summary.cursor, _READ_BUDGET, turns)
            summary.add(batch.records)
            summary.cursor = batch.cursor
            more = batch.more
        summary.change_token = change_token
    return summary


class JsonlSummaries:
    """The summaries of one CLI's files, each kept up to date by reading only what was added."""

    def __init__(self, decoder: type[Decoder]) -> None:
        self._decoder = decoder
        self._summaries: LruCache[str, TranscriptSummary] = LruCache()

    def of(self, path: str) -> TranscriptSummary:
        summary = self._summaries.get_or_make(path, lambda: TranscriptSummary(path))
        return catch_up(summary, self._decoder, PROMPTS_KEPT)
