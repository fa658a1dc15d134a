"""Puts a `Gap` before model output that may not belong to the turn that was being read.

A reader reports what it sees: a row that is lost, a transcript that was rewritten, and what each row says of its own
turn. The `Gap` itself waits for the next model output, because a row in between may yet prove that the turn goes on,
and because a new prompt makes it needless.

The state is kept in a cursor under `gaps`. A cursor without it has no gap pending.
"""

import zlib
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeGuard

from fleetview.core.model.records import AutoResume, Gap, Prompt, Record, Step, Stop, Text, ToolCall, ToolResult

_LOST = "lost"
_TRUNCATED = "truncated"
_OUTPUT = (Step, Text, ToolCall, ToolResult, Stop)
_UNTIMED_PROMPTS_KEPT = 8
_IDS_KEPT = 32
_ID_ENDING = 8  # this many characters of an id tell it from its neighbours, and keep a cursor small


class Continuity(Enum):
    """What the ids in a row say about the turn that was being read."""

    SAME_TURN = auto()
    BROKEN = auto()  # the row follows from something that was never read, or from another turn
    UNKNOWN = auto()


def opens_turn(record: Record) -> TypeGuard[Prompt | AutoResume]:
    """Whether the output that follows a record is not that of the turn before it."""
    if isinstance(record, Prompt):
        return not record.steering
    return isinstance(record, AutoResume) and not record.absorbed


class _Rewrite(NamedTuple):
    """How far a transcript had been read when it was rewritten."""

    opened_at: float  # the time of the last turn's opening
    last_at: float  # the time of the last record
    kind: str


class GapDetector:
    """Decides where the records of one transcript need a `Gap`."""

    def __init__(self, state: dict[str, Any] | None = None) -> None:
        state = state or {}
        self._pending: str | None = state.get("pending")
        self._opened_at: float = state.get("opened_at", 0.0)
        self._last_at: float = state.get("last_at", 0.0)
        # This is kept until reading has caught up with it.
        self._rewrite = _Rewrite(*state["rewrite"]) if "rewrite" in state else None
        # Where a transcript keeps no times, only its id shows that a prompt is an earlier one.
        self._untimed_prompts: list[int] = state.get("untimed_prompts", [])
        self._is_in_earlier_turn: bool = state.get("in_earlier_turn", False)

    def state(self) -> dict[str, Any]:
        state = {
            "pending": self._pending,
            "opened_at": self._opened_at,
            "last_at": self._last_at,
            "rewrite": list(self._rewrite or ()),
            "untimed_prompts": self._untimed_prompts,
            "in_earlier_turn": self._is_in_earlier_turn,
        }
        return {key: value for key, value in state.items() if value}

    @property
    def is_pending(self) -> bool:
        return self._pending is not None

    @property
    def may_be_due(self) -> bool:
        """Whether `admit` may put a gap among the next records."""
        return self._pending is not None or self._rewrite is not None

    def note_loss(self) -> None:
        """A row is lost, and may have opened a turn."""
        self._pending = _LOST

    def note_rewrite(self, in_place: bool) -> None:
        """The transcript does not go on from where reading stopped, and is about to be read again."""
        is_only_truncated = in_place and self._pending != _LOST
        self._pending = _TRUNCATED if is_only_truncated else _LOST
        if self._rewrite:
            self._rewrite = self._rewrite._replace(kind=self._pending)
        elif self._last_at:
            self._rewrite = _Rewrite(self._opened_at, self._last_at, self._pending)

    def note_continuity(self, continuity: Continuity) -> None:
        if continuity is Continuity.SAME_TURN:
            self._pending = None
        elif continuity is Continuity.BROKEN:
            self._pending = self._pending or _LOST

    def note_end(self) -> None:
        """All that the transcript holds has been read. If that ends in an earlier turn, what comes next is not its."""
        if self._is_in_earlier_turn:
            self._is_in_earlier_turn = False
            self.note_loss()

    def admit(self, records: Iterable[Record], continuity: Continuity, place: str) -> list[Record]:
        """The records of one row, with a `Gap` among them if one is due. `place` names the row."""
        admitted: list[Record] = []
        for record in records:
            if isinstance(record, _OUTPUT):
                if self._rewrite and record.at:
                    self._check_against(self._rewrite, record.at, continuity)
                if self._pending:
                    admitted.append(Gap(f"gap:{place}", record.at, truncated=self._pending == _TRUNCATED))
                    self._pending = None
                self._last_at = record.at or self._last_at
            elif opens_turn(record):
                self._open_turn(record)
            admitted.append(record)
        return admitted

    def _check_against(self, rewrite: _Rewrite, at: float, continuity: Continuity) -> None:
        """Output that is newer than records which the rewritten transcript lacks was appended to an older copy."""
        is_in_earlier_turn = self._opened_at < rewrite.opened_at
        if at < (rewrite.opened_at if is_in_earlier_turn else rewrite.last_at):
            return
        self._rewrite = None
        if continuity is Continuity.SAME_TURN:
            return
        if is_in_earlier_turn:
            self._pending = _LOST
        elif at > rewrite.last_at:
            self._pending = self._pending or rewrite.kind

    def _open_turn(self, opening: Prompt | AutoResume) -> None:
        self._pending = None
        if opening.at is None:
            self._open_untimed_turn(zlib.crc32(opening.id.encode()))
            return
        self._opened_at = opening.at
        self._last_at = opening.at
        if self._rewrite and opening.at >= self._rewrite.last_at:
            self._rewrite = None

    def _open_untimed_turn(self, checksum: int) -> None:
        self._is_in_earlier_turn = checksum in self._untimed_prompts[:-1]
        if checksum not in self._untimed_prompts:
            self._untimed_prompts = [*self._untimed_prompts, checksum][-_UNTIMED_PROMPTS_KEPT:]


class Lineage:
    """The latest rows that descend from the opening of the current turn, for a CLI whose rows name their parents.

    It keeps `ids` and `opening` in the dictionary that it is given. Without `ids`, no parent can be judged.
    """

    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    def judge(self, parent_id: str) -> Continuity:
        ids = self._state.get("ids")
        if ids is None or not parent_id:
            return Continuity.UNKNOWN
        return Continuity.SAME_TURN if parent_id[-_ID_ENDING:] in ids else Continuity.BROKEN

    def add(self, row_id: str) -> None:
        ids = [*self._state.get("ids", ()), row_id[-_ID_ENDING:]]
        self._state["ids"] = ids[-_IDS_KEPT:]

    def discard(self, row_id: str) -> None:
        if "ids" in self._state:
            self._state["ids"] = [known for known in self._state["ids"] if known != row_id[-_ID_ENDING:]]

    def restart(self, opening_id: str) -> None:
        """Begin another turn. One that is only being read again keeps the rows that are known to be its own."""
        if self._state.get("opening") != opening_id:
            self._state.update(opening=opening_id, ids=[])
        self.add(opening_id)

    def forget(self) -> None:
        """Judge nothing until the next row is added."""
        self._state.pop("ids", None)
