"""Whether a row of Claude Code's belongs to the turn being read.

Every row of the conversation names its parent. A tool result also names its prompt, and the rows of one response share
a message id. Beside the lineage, the state holds the turn's `prompt` id, the latest `message` id, which row is
`excused` from naming a known parent because that parent is torn, and whether such an excuse `was_used` in this turn.
"""

from typing import Any

from fleetview.agents.claude.rows import is_bookkeeping, is_inline_subagent_row
from fleetview.agents.toolkit.damage import CUT
from fleetview.agents.toolkit.gaps import Continuity, Lineage
from fleetview.agents.toolkit.json_object import JsonObject

_ANY_ROW = "any"
_TOOL_RESULT = "result"


class Ancestry:
    """Follows the ids from row to row."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state
        self._lineage = Lineage(state)

    def restart(self, opening: JsonObject) -> None:
        """Begin another turn at this row."""
        self._lineage.restart(opening.text("uuid"))
        self._state["prompt"] = opening.text("promptId")
        for key in ("message", "excused", "was_used"):
            self._state.pop(key, None)

    def forget(self) -> None:
        self._lineage.forget()

    def follow(self, row: JsonObject) -> Continuity:
        row_id = row.text("uuid")
        if not row_id or is_inline_subagent_row(row):
            return Continuity.UNKNOWN
        kind = row.text("type")
        parent_id = row.text("parentUuid")
        if not parent_id or kind == "progress":
            # A compaction starts a new chain, and releases differ on whether progress rows are part of one.
            self._lineage.forget()
        is_result = kind == "user" and _has_tool_result(row)
        continuity = self._lineage.judge(parent_id)
        if self._is_excused(row, continuity, is_result):
            self._lineage.add(row_id)
            return Continuity.UNKNOWN
        if kind == "assistant":
            return self._follow_response(row, continuity)
        if is_result:
            return self._follow_result(row, continuity)
        if continuity is Continuity.SAME_TURN:
            self._lineage.add(row_id)
            return continuity
        # A stray row matters only if a response descends from it, and that response is judged in its turn.
        return Continuity.UNKNOWN

    def _is_excused(self, row: JsonObject, continuity: Continuity, is_result: bool) -> bool:
        excused = self._state.pop("excused", None)
        if excused is None or continuity is not Continuity.BROKEN:
            return False
        if is_result and "promptId" in row:
            return False  # it has better evidence
        if excused == _TOOL_RESULT and not is_result:
            return False
        self._state["was_used"] = True
        return True

    def _follow_response(self, row: JsonObject, continuity: Continuity) -> Continuity:
        message_id = row.text("message", "id")
        if message_id and message_id == self._state.get("message"):
            continuity = Continuity.SAME_TURN
        self._admit(row, continuity)
        self._state["message"] = message_id
        return continuity

    def _follow_result(self, row: JsonObject, continuity: Continuity) -> Continuity:
        prompt_id = row.text("promptId")
        known_id = self._state.get("prompt")
        if prompt_id and prompt_id == known_id:
            continuity = Continuity.SAME_TURN
        elif prompt_id and known_id and self._state.get("was_used"):
            # More was lost than the torn row. This result has its call, so the gap goes before the next response.
            self._lineage.restart(prompt_id)
            return Continuity.UNKNOWN
        self._admit(row, continuity)
        return continuity

    def _admit(self, row: JsonObject, continuity: Continuity) -> None:
        if continuity is Continuity.BROKEN:
            self.restart(row)
        else:
            self._lineage.add(row.text("uuid"))

    def survives_loss(self, remnant: JsonObject) -> bool:
        """Whether a damaged row opened no turn. If so, the next row may name it as its parent."""
        kind = remnant.text("type")
        row_id = remnant.text("uuid")
        is_response = _begins(kind, "assistant") or remnant.text("message", "role") == "assistant"
        is_incidental = kind in ("attachment", "system") or "attachment" in remnant or is_bookkeeping(kind)
        if not (is_response or is_incidental or _has_tool_result(remnant)):
            self._lineage.discard(row_id)
            return False
        if self._lineage.judge(remnant.text("parentUuid")) is not Continuity.SAME_TURN:
            return True
        if row_id and not row_id.endswith(CUT):
            self._lineage.add(row_id)
        elif is_response:
            # Only more of the same response, or the result of its call, can follow a response within its turn.
            self._state.update(message=remnant.text("message", "id"), excused=_TOOL_RESULT)
        else:
            self._state["excused"] = _ANY_ROW
        return True


def _has_tool_result(row: JsonObject) -> bool:
    blocks = row.children("message", "content")
    return any("tool_use_id" in block or block.text("type") == "tool_result" for block in blocks)


def _begins(value: str, word: str) -> bool:
    """Whether a value, which may be cut short, is this word."""
    beginning = value.removesuffix(CUT)
    return len(beginning) > 1 and word.startswith(beginning)
