"""What a CLI with a JSON Lines transcript must supply: the meaning of a row, and where turns begin."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from fleetview.agents.toolkit.gaps import Continuity
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.records import AutoResume, Record
from fleetview.host.tail import Line


class UnknownRowError(Exception):
    """The row is of a kind that the decoder has never heard of."""


class MisshapenRowError(Exception):
    """The row lacks what its kind promises, which is how a change of format shows."""


class Decoder:
    """Translates the rows of one file, in order.

    It may be replaced between any two rows by a decoder with the same `memory` and `ancestry`. The first is for
    `decode`, and the second for `continuity`. Both are stored as JSON.
    """

    # These bytes occur in any row that starts an awaited subagent.
    background_mark: ClassVar[bytes | None] = None
    # Every prompt and response has these keys, and the objects inside a row do not.
    row_keys: ClassVar[tuple[str, ...]] = ("type", "message")

    def __init__(self, path: str, memory: dict[str, Any], ancestry: dict[str, Any] | None = None) -> None:
        self.path = path
        self.memory = memory
        self.ancestry = {} if ancestry is None else ancestry  # replace its values, and change none in place
        self.offset = 0  # of the row being decoded
        self.is_after_gap = False  # rows were lost before this one, and a prompt may have been among them

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        """The offsets from which a fresh decoder reads a whole turn, given a file's lines from the last."""
        raise NotImplementedError

    def decode(self, row: JsonObject) -> Iterable[Record]:
        """The records in a row. Raises `UnknownRowError` or `MisshapenRowError` for one that it cannot translate."""
        raise NotImplementedError

    def continuity(self, row: JsonObject) -> Continuity:
        """What the ids in a row say about its turn. It is called once for each row, before `decode`."""
        return Continuity.UNKNOWN

    def survives_loss(self, remnant: JsonObject) -> bool:
        """Whether what is left of a damaged row shows that it opened no turn."""
        return False

    def snapshot(self, row: JsonObject) -> object:
        """A value that differs after a row which gives no record, if that row has changed the memory.

        It is taken for every row, and the memory may name thousands of subagents, so it is no deep copy. A decoder must
        extend it if such a row changes one of the memory's values in place.
        """
        return dict(self.memory)

    def stand_in(self, row: JsonObject) -> dict[str, str] | None:
        """A small row to put in an excerpt for one that is left out, where later rows may name it as their parent."""
        return None

    @property
    def position(self) -> str:
        """An id for a row that has none."""
        return f"{_stem_of(self.path)}:{self.offset}"

    def unprompted(self, turn_id: str, at: float | None, explanation: str) -> AutoResume:
        """Opens a turn for output that follows no prompt. After a gap, nobody knows that there was none."""
        return AutoResume(turn_id, at, "" if self.is_after_gap else explanation)


@lru_cache(maxsize=1024)
def _stem_of(path: str) -> str:
    return Path(path).stem


def rows_with(lines: Iterable[Line], *marks: bytes) -> Iterator[tuple[int, JsonObject]]:
    """Each line that holds one of `marks`, parsed, with its offset. Searching is far cheaper than parsing."""
    for line in lines:
        if line.data and any(mark in line.data for mark in marks):
            yield line.start, JsonObject.parse(line.data)
