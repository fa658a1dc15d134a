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

    def absorb(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record, Prompt):
                self.prompts.append(record)
            if isinstance(record, Prompt | AutoResume | Step | Text | ToolCall | ToolResult | Stop):
                self.at = record.at or self.at
                self._advance(record)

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
            case Stop():
                self.stop = record

    def verdict(self, run: Subagent) -> Subagent:
        """`run`, with the ending that this conversation gives it. Without one it stays as it is."""
        run = replace(run, model=run.model or self.model)
        if self.stop is None:
            return run
        if self.stop.ending is Ending.FINISHED:
            return finished(run, self.message if self.is_answer else "", self.message)
        fault = self.stop.fault
        failure = Outcome.BACKEND_EXHAUSTED if fault and fault.cause is Cause.SPENT else Outcome.BACKEND_ERROR
        outcome = _UNFINISHED.get(self.stop.ending, failure)
        return replace(run, outcome=outcome, partial=self.message or None, error=fault.text if fault else None)

    def news(self, run: Subagent) -> SubagentUpdate:
        """The end of `run` if that is certain, and otherwise the time of its latest progress."""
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
