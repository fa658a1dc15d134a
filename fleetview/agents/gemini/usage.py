"""Gemini CLI's tokens. A message is written again as it grows, under the same id."""

from collections.abc import Iterator
from pathlib import Path

from fleetview.agents.gemini.subagents import subagents_folder
from fleetview.agents.toolkit.counter import Counter, from_whole_input
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.usage import Response
from fleetview.host.tail import files_like


class GeminiCounter(Counter):
    """Counts a chat, whether a user's or a subagent's."""

    marks = (b'"tokens"', b'"startTime"')

    @staticmethod
    def subagent_files(path: str) -> list[Path]:
        folder = subagents_folder(Path(path))
        return files_like(folder, "**/*.jsonl") if folder else []

    def responses(self, row: JsonObject) -> Iterator[Response]:
        if self.is_subagent and "startTime" in row:
            self.memory["delegated_at"] = row.time("startTime")
        if row.text("type") == "gemini":
            counts = row.child("tokens")
            whole_input = counts.count("input") + counts.count("tool")
            output = counts.count("output") + counts.count("thoughts")
            usage = from_whole_input(whole_input, output, counts.count("cached"))
            yield self.response(row.text("id"), row, row.text("model"), usage)
