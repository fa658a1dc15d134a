"""The reading half of an agent whose transcripts are JSON Lines."""

from collections.abc import Hashable
from typing import ClassVar

from fleetview.agents.base import Agent, Batch, Count, Cursor, Move, Page, Reach
from fleetview.agents.toolkit.copying import copy_files, outdated_copies
from fleetview.agents.toolkit.counter import Counter
from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.jsonl_reader import JsonlReader
from fleetview.agents.toolkit.summary import JsonlSummaries
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.tail import stamp_of

_FIRST_ROWS = 64 << 10  # bytes


class JsonlAgent(Agent):
    """Reads, pages and summarises transcripts, given the `decoder` and the `counter` for their rows."""

    decoder: ClassVar[type[Decoder]]
    counter: ClassVar[type[Counter] | None] = None  # None if the CLI records no tokens

    def __init__(self) -> None:
        self.summaries = JsonlSummaries(self.decoder)

    def change_token(self, binding: TranscriptRef) -> Hashable:
        return stamp_of(binding.path)

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        return JsonlReader(binding.path, self.decoder).read(cursor, budget)

    def count(self, binding: TranscriptRef, cursor: Cursor | None, reach: Reach) -> Count:
        from fleetview.agents.toolkit.counting import CountingPass  # only an agent with news needs it

        if self.counter is None:
            return super().count(binding, cursor, reach)
        return CountingPass(self.counter, self.decoder, reach).count(binding.path, cursor)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        return JsonlReader(binding.path, self.decoder).page(before)

    def excerpt(self, binding: TranscriptRef) -> tuple[str, str] | None:
        rows = JsonlReader(binding.path, self.decoder).last_turn()
        return ".jsonl", rows.decode(errors="replace")

    def can_resume(self, binding: TranscriptRef) -> bool:
        """Some CLIs begin the file before the first prompt, and then refuse to resume it."""
        if stamp_of(binding.path) is None:
            return False
        cursor = self.beginning(binding)
        while True:
            batch = self.read(binding, cursor, _FIRST_ROWS)
            if batch.records or not batch.more:
                return bool(batch.records)
            cursor = batch.cursor

    def check_copy(self, binding: TranscriptRef, move: Move) -> None:
        outdated_copies(self, move)

    def copy(self, binding: TranscriptRef, move: Move) -> None:
        copy_files(self, move)
