"""The reading half of an agent whose transcripts are JSON Lines."""

from collections.abc import Hashable
from typing import ClassVar

from fleetview.agents.base import Agent, Batch, Cursor, Page
from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.jsonl_reader import JsonlReader
from fleetview.agents.toolkit.summary import JsonlSummaries
from fleetview.core.model.ids import TranscriptRef
from fleetview.host.tail import stamp_of


class JsonlAgent(Agent):
    """Reads, pages and summarises transcripts, given the `decoder` for their rows."""

    decoder: ClassVar[type[Decoder]]

    def __init__(self) -> None:
        self.summaries = JsonlSummaries(self.decoder)

    def change_token(self, binding: TranscriptRef) -> Hashable:
        return stamp_of(binding.path)

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        return JsonlReader(binding.path, self.decoder).read(cursor, budget)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        return JsonlReader(binding.path, self.decoder).page(before)

    def excerpt(self, binding: TranscriptRef) -> tuple[str, str] | None:
        rows = JsonlReader(binding.path, self.decoder).last_turn()
        return ".jsonl", rows.decode(errors="replace")
