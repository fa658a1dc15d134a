"""What a CLI with a JSON Lines transcript must supply: the meaning of a row, and where turns begin."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from fleetview.agents.toolkit.fields import Fields
from fleetview.core.model.records import Record, ToolCall, ToolResult
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_LONGEST_RESULT = 4000
_TELLING_ARGUMENTS = ("command", "cmd", "file_path", "filePath", "path", "pattern", "query", "url", "description")


class UnknownRowError(Exception):
    """The row is of a kind that the decoder has never heard of."""


class MisshapenRowError(Exception):
    """The row lacks what its kind promises, which is how a change of format shows."""


class Decoder:
    """Translates the rows of one file, in order. It may be replaced between any two by one with the same `memory`."""

    background_mark: ClassVar[bytes | None] = None  # occurs in any row that starts an awaited subagent

    def __init__(self, path: str, memory: dict[str, Any]) -> None:
        self.path = path
        self.memory = memory
        self.offset = 0  # of the row being decoded

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        """The offsets from which a fresh decoder reads a whole turn, given a file's lines from the last."""
        raise NotImplementedError

    def decode(self, row: Fields) -> Iterable[Record]:
        raise NotImplementedError

    @property
    def position(self) -> str:
        """An id for a row that has none."""
        return f"{Path(self.path).stem}:{self.offset}"


def rows_with(lines: Iterable[Line], *marks: bytes) -> Iterator[tuple[int, Fields]]:
    """Each line that holds one of `marks`, parsed, with its offset. Searching is far cheaper than parsing."""
    for line in lines:
        if line.data and any(mark in line.data for mark in marks):
            yield line.start, Fields.parse(line.data)


def summary_of(arguments: Fields) -> str:
    """The argument that says most about a tool call."""
    values = (
        arguments.text(name) or " ".join(arguments.texts(name)) for name in (*_TELLING_ARGUMENTS, *arguments.names())
    )
    return one_line(next(filter(None, values), ""))


def tool_call(call_id: str, at: float | None, name: str, arguments: Fields) -> ToolCall:
    return ToolCall(call_id, at, name, summary_of(arguments))


def tool_result(call_id: str, at: float | None, text: str, failed: bool = False) -> ToolResult:
    """Output is only ever glanced at, and can run to megabytes."""
    return ToolResult(call_id, at, text if len(text) <= _LONGEST_RESULT else f"{text[:_LONGEST_RESULT]}…", failed)
