"""The gist of a conversation: enough to compare it with a screen, or to say how a subagent's run ended."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from fleetview.agents.base import Cursor, TranscriptError
from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.journal import Journal
from fleetview.agents.toolkit.memo import Recent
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

EMPTY_RESULT = "EMPTY_RESULT"
WORKER_EXITED = "WORKER_EXITED_WITHOUT_RESULT"

_PROMPTS_KEPT = 4
_BUDGET = 4 << 20
_UNFINISHED = {Ending.CUT_OFF: Outcome.CUT_OFF, Ending.INTERRUPTED: Outcome.INTERRUPTED}


class Gist:
    """The latest prompts, and where the last turn stands."""

    def __init__(self, path: str = "", records: Iterable[Record] = ()) -> None:
        self.path = path
        self.prompts: deque[Prompt] = deque(maxlen=_PROMPTS_KEPT)
        self.model: str | None = None
        self.at: float | None = None  # the time of the latest record
        self.cursor: Cursor | None = None
        self.stamp: object = None
        self._open_turn()
        self.absorb(records)

    def _open_turn(self) -> None:
        self.message = self._message_id = self.tool = ""
        self.is_answer = False
        self.stop: Stop | None = None
        self._pending_calls: set[str] = set()
        self._is_after_gap = False
        self._is_prompt_lost = False  # the output is that of a turn whose opening was never read

    @property
    def partial(self) -> str:
        """The last message, if it is known to be a reply to the last prompt."""
        return "" if self._is_prompt_lost else self.message

    def absorb(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record, Prompt):
                self.prompts.append(record)
            if isinstance(record, Gap):
                self._is_after_gap = True
            elif self._is_after_gap and isinstance(record, Step | Text | ToolCall | ToolResult | Stop):
                self._cross_gap(record)
            if isinstance(record, Prompt | AutoResume | Step | Text | ToolCall | ToolResult | Stop):
                self.at = record.at or self.at
                self._advance(record)

    def _cross_gap(self, output: Record) -> None:
        """Only the result of a call that the turn has made proves that it goes on."""
        self._is_after_gap = False
        if not (isinstance(output, ToolResult) and output.id in self._pending_calls):
            self._open_turn()
            self._is_prompt_lost = True

    def _advance(self, record: Record) -> None:
        match record:
            case Prompt(steering=False) | AutoResume(absorbed=False):
                self._open_turn()
            case _ if self.stop and self.stop.final:
                pass
            case Step():
                self.model, self.stop = record.model or self.model, None
            case Text():
                self.message = f"{self.message}\n\n{record.text}" if record.id == self._message_id else record.text
                self._message_id, self.is_answer, self.stop = record.id, not record.interim, None
            case ToolCall():
                self.tool, self.is_answer, self.stop = record.summary, False, None
                self._pending_calls.add(record.id)
            case ToolResult():
                self._pending_calls.discard(record.id)
            case Stop():
                self.stop = record

    def verdict(self, run: Subagent) -> Subagent:
        """`run`, with the ending that this conversation gives it. Without one it stays as it is."""
        run = replace(run, model=run.model or self.model)
        if self.stop is None or self._is_prompt_lost:
            return run
        if self.stop.ending is Ending.FINISHED:
            return finished(run, self.message if self.is_answer else "", self.message)
        fault = self.stop.fault
        failure = Outcome.BACKEND_EXHAUSTED if fault and fault.cause is Cause.SPENT else Outcome.BACKEND_ERROR
        outcome = _UNFINISHED.get(self.stop.ending, failure)
        return replace(run, outcome=outcome, partial=self.message or None, error=fault.text if fault else None)

    def news(self, run: Subagent) -> SubagentUpdate:
        """The end of `run` if that is certain, and otherwise the time of its latest progress."""
        if self._is_prompt_lost and self.stop and self.stop.final:
            error = "rows of its transcript are lost, so its answer cannot be told from another run's"
            return SubagentUpdate(self.at, replace(run, outcome=Outcome.FAILED, error=error))
        return SubagentUpdate(self.at, self.verdict(run) if self.stop and self.stop.final else run)


def finished(run: Subagent, answer: str, partial: str = "") -> Subagent:
    """A run that its CLI calls a success, which it is only if it said something."""
    if answer.strip():
        return replace(run, outcome=Outcome.COMPLETED, answer=answer)
    error = f"{EMPTY_RESULT}: {run.model or 'the model'} returned no output"
    return replace(run, outcome=Outcome.EMPTY_RESULT, partial=partial or None, error=error, diagnostics=(EMPTY_RESULT,))


def vanished(run: Subagent) -> Subagent:
    error = f"{WORKER_EXITED}: the process that ran it is gone"
    return replace(run, outcome=Outcome.WORKER_EXITED, error=error, diagnostics=(WORKER_EXITED,))


def catch_up(gist: Gist, decoder: type[Decoder], turns: int = 1) -> Gist:
    """Add what the file has gained. One that cannot be read leaves the gist as it is."""
    stamp = stamp_of(gist.path)
    try:
        while stamp != gist.stamp:
            batch = Journal(gist.path, decoder).read(gist.cursor, _BUDGET, turns)
            gist.absorb(batch.records)
            gist.cursor, gist.stamp = batch.cursor, None if batch.more else stamp
            if stamp is None:
                break
    except TranscriptError:
        pass
    return gist


class Gists:
    """The gists of one CLI's files, each kept up to date by reading only what was added."""

    def __init__(self, decoder: type[Decoder]) -> None:
        self._decoder = decoder
        self._known: Recent[str, Gist] = Recent()

    def __getitem__(self, path: str) -> Gist:
        return catch_up(self._known.obtain(path, lambda: Gist(path)), self._decoder, _PROMPTS_KEPT)
