"""What a CLI with a JSON Lines transcript must supply for its tokens to be counted."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.usage import UNKNOWN_MODEL, Response, Usage

_TASKS_KEPT = 32


class Counter:
    """Finds the responses in the rows of one file, in order.

    It may be replaced between any two rows by a counter with the same `memory`, which is stored as JSON. In a
    subagent's file, its key `delegated_at` holds the time at which the present task was given.
    """

    # A row with none of these bytes is not even parsed.
    marks: ClassVar[tuple[bytes, ...]]

    def __init__(self, path: str, memory: dict[str, Any], is_subagent: bool) -> None:
        self.path = path
        self.memory = memory
        self.is_subagent = is_subagent
        self.named_files: list[str] = []  # of the subagents that its rows have named

    @staticmethod
    def subagent_files(path: str) -> Iterable[Path]:
        """Those of a conversation's subagents that can be found without reading it."""
        return ()

    def wants(self, line: bytes) -> bool:
        return any(mark in line for mark in self.marks)

    def responses(self, row: JsonObject) -> Iterable[Response]:
        raise NotImplementedError

    def response(self, response_id: str, row: JsonObject, model: str, usage: Usage) -> Response:
        """A row that has no time gets 0."""
        at = row.time("timestamp") or 0.0
        return Response(response_id, at, model or UNKNOWN_MODEL, usage, delegated_at=self.memory.get("delegated_at"))

    def note_task(self, task_id: str, at: float | None) -> None:
        """For a CLI that writes its subagents' responses among their parent's. The key is `tasks`."""
        earlier = self.memory.get("tasks", [])
        self.memory["tasks"] = [*earlier[1 - _TASKS_KEPT :], [task_id, at]]


def from_whole_input(whole_input: int, output: int, cache_read: int, cache_write: int = 0) -> Usage:
    """For a CLI whose count of the input includes what was read from the cache and written to it."""
    return Usage(max(0, whole_input - cache_read - cache_write), output, cache_read, cache_write)
