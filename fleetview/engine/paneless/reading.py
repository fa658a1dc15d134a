"""Reading the part of a conversation that is one run's own."""

from collections.abc import Hashable, Sequence
from typing import TypeGuard

from msgspec import Struct
from msgspec.structs import replace

from fleetview.agents.base import Cursor
from fleetview.agents.toolkit.caches import LruCache
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.inputs import TranscriptPart
from fleetview.core.model.records import Prompt, Record
from fleetview.core.text.match import letters
from fleetview.engine.intake import Intake
from fleetview.engine.paneless.runs import PanelessRun

_MOST_PAGES = 20


class Stretch(Struct, frozen=True):
    """A conversation from its first prompt since a run began. With no such prompt, it has no records."""

    records: tuple[Record, ...]
    cursor: Cursor  # after its end
    has_history: bool

    @property
    def prompt(self) -> Prompt | None:
        first = self.records[0] if self.records else None
        return first if isinstance(first, Prompt) else None


class Reader:
    """It remembers what it has read of conversations that are not recorded yet."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._stretches: LruCache[tuple[int, TranscriptRef], Stretch] = LruCache()

    def stretch(self, run: PanelessRun, ref: TranscriptRef) -> Stretch:
        version: Hashable = run.tracked.agent.change_token(ref)
        return self._stretches.get_or_make((run.id, ref), lambda: self._read_stretch(run, ref), version)

    def _read_stretch(self, run: PanelessRun, ref: TranscriptRef) -> Stretch:
        tracked = run.tracked
        page = self._intake.page(tracked.run, tracked.agent, ref, None)
        cursor = page.later
        records = page.records
        for _ in range(_MOST_PAGES):
            if page.earlier is None or _has_prompt_before(records, run.since):
                break
            page = self._intake.page(tracked.run, tracked.agent, ref, page.earlier)
            records = page.records + records

        has_history = _has_prompt_before(records, run.since)
        for position, record in enumerate(records):
            if _is_prompt(record) and (record.at or 0) >= run.since:
                return Stretch(records[position:], cursor, has_history)
        return Stretch((), cursor, has_history)

    def read_on(self, run: PanelessRun) -> None:
        """Leaves what is new in `pending`. The run's process must have been checked first."""
        tracked = run.tracked
        position = tracked.transcript.position
        ref = position.ref
        if ref is None:
            return
        if position.cursor is None:
            stretch = self.stretch(run, ref)
            records = list(stretch.records)
            position.cursor = stretch.cursor if records else None
        else:
            records = []
            has_more = True
            while has_more:
                batch = self._intake.read(tracked.run, tracked.agent, ref, position.cursor)
                records += batch.records
                position.cursor = batch.cursor
                has_more = batch.more
        own = own_part(run, ref, records)
        was_resumed = len(own.records) < len(records)
        if was_resumed:
            tracked.spending.until = records[len(own.records)].at
        if tracked.is_gone and not was_resumed and (own.records or tracked.has_live_turns):
            failure = self._intake.unrecorded_failure(tracked.run, tracked.agent, run.described, ref)
            own = replace(own, records=(*own.records, failure)) if failure else own
        if own.records:
            tracked.transcript.pending.append(own)


def own_part(run: PanelessRun, ref: TranscriptRef, records: Sequence[Record]) -> TranscriptPart:
    """Someone may have resumed a dead run's conversation. That begins at the first prompt that the run did not give."""
    died_at = run.tracked.run.died_at
    has_had_prompt = run.tracked.state.pointers.latest is not None
    own = []
    for record in records:
        if died_at and _is_prompt(record):
            if (record.at or 0) > died_at or (has_had_prompt and not _may_be_further_prompt(run, record)):
                break
            has_had_prompt = True
        own.append(record)
    return TranscriptPart(ref.path, ref.session_id, tuple(own))


def _may_be_further_prompt(run: PanelessRun, prompt: Prompt) -> bool:
    arguments = run.invocation.arguments
    takes_many = not run.tracked.run.headless or any(word.startswith("--input-format") for word in arguments)
    is_another_argument = prompt.text != run.invocation.prompt and prompt.text in arguments
    return takes_many or (is_another_argument and bool(letters(prompt.text)))


def _is_prompt(record: Record) -> TypeGuard[Prompt]:
    return isinstance(record, Prompt) and not record.steering


def _has_prompt_before(records: Sequence[Record], since: float) -> bool:
    return any(_is_prompt(record) and (record.at or 0) < since for record in records)
