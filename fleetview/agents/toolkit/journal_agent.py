"""The reading half of an agent whose transcripts are JSON Lines."""

from collections.abc import Hashable
from typing import ClassVar

from fleetview.agents.base import Agent, Batch, Binding, Cursor, Page
from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.gist import Gists
from fleetview.agents.toolkit.journal import Journal
from fleetview.host.tail import stamp_of


class JournalAgent(Agent):
    decoder: ClassVar[type[Decoder]]

    def __init__(self) -> None:
        self.gists = Gists(self.decoder)

    def stamp(self, binding: Binding) -> Hashable:
        return stamp_of(binding.path)

    def read(self, binding: Binding, cursor: Cursor | None, budget: int) -> Batch:
        return Journal(binding.path, self.decoder).read(cursor, budget)

    def page(self, binding: Binding, before: Cursor | None) -> Page:
        return Journal(binding.path, self.decoder).page(before)

    def excerpt(self, binding: Binding) -> tuple[str, str] | None:
        return ".jsonl", Journal(binding.path, self.decoder).last_turn().decode(errors="replace")
