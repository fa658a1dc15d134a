"""The reading half of an agent whose transcripts are JSON Lines."""

from collections.abc import Hashable
from typing import ClassVar

from fleetview.agents.base import Agent, Batch, Cursor, Page, TranscriptRef
from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.gist import Gists
from fleetview.agents.toolkit.journal import Journal
from fleetview.host.tail import stamp_of


class JournalAgent(Agent):
    decoder: ClassVar[type[Decoder]]

    def __init__(self) -> None:
        self.gists = Gists(self.decoder)

    def change_token(self, binding: TranscriptRef) -> Hashable:
        return stamp_of(binding.path)

    def read(self, binding: TranscriptRef, cursor: Cursor | None, budget: int) -> Batch:
        return Journal(binding.path, self.decoder).read(cursor, budget)

    def page(self, binding: TranscriptRef, before: Cursor | None) -> Page:
        return Journal(binding.path, self.decoder).page(before)

    def excerpt(self, binding: TranscriptRef) -> tuple[str, str] | None:
        return ".jsonl", Journal(binding.path, self.decoder).last_turn().decode(errors="replace")
