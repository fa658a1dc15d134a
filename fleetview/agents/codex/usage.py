"""Codex's tokens.

Each response has a `token_usage_record`. Older releases have only `token_count`, which they repeat, and which a fork
or a subagent replays from its parent under new times.

The keys of the memory:

- `turn` and `model`: those of the present turn.
- `total`: the running total of the last `token_count`. It is missing until that is known.
- `responded`: while it is missing, whether the model has said anything.
- `recorded`: whether the present turn has had a `token_usage_record`.
"""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from fleetview.agents.codex.rollouts import find_rollout, thread_of, time_in_id
from fleetview.agents.toolkit.counter import Counter, from_whole_input
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.usage import Response, Usage

_KINDS_OF_PARENT = ("forked_from_id", "parent_thread_id", "history_base")


class CodexCounter(Counter):
    """Counts the rollout of a thread, whether a user's or a subagent's."""

    marks = (
        *(b'"token_usage_record"', b'"token_count"', b'"turn_context"', b'"session_meta"', b'_started"'),
        *(b"agent_thread_id", b"agent_id"),
    )

    def wants(self, line: bytes) -> bool:
        return super().wants(line) or ("total" not in self.memory and b'"response_item"' in line)

    def responses(self, row: JsonObject) -> Iterator[Response]:
        kind = row.text("type")
        payload = row.child("payload")
        if kind == "token_usage_record":
            yield self._recorded(row, payload)
        elif payload.text("type") == "token_count":
            yield from self._counted(row, payload.child("info"))
        elif payload.text("type") in ("task_started", "turn_started"):
            self._begin_turn(row, payload)
        elif kind == "turn_context":
            self.memory["model"] = payload.text("model")
        elif kind == "session_meta" and not self.is_subagent:
            if not any(name in payload for name in _KINDS_OF_PARENT):
                self.memory.setdefault("total", 0)
        else:
            self._note_item(payload)

    def _begin_turn(self, row: JsonObject, event: JsonObject) -> None:
        self.memory.update(turn=event.text("turn_id"), recorded=False)
        if self.is_subagent:
            asked_in = event.text("root_turn_id") or event.text("turn_id")
            self.memory["delegated_at"] = time_in_id(asked_in) or row.time("timestamp")

    def _note_item(self, item: JsonObject) -> None:
        is_output = item.text("role") == "assistant" or item.text("type").endswith(("_call", "reasoning"))
        if is_output and "total" not in self.memory:
            self.memory["responded"] = True
        thread_id = item.text("item", "agent_thread_id") or JsonObject.parse(item.text("output")).text("agent_id")
        rollout = find_rollout(self.path, thread_id)
        # A subagent's rows may name its parent too.
        if rollout and thread_of(rollout).is_subagent:
            self.named_files.append(rollout)

    def _recorded(self, row: JsonObject, record: JsonObject) -> Response:
        self.memory["recorded"] = True
        usage = _usage_of(record.child("usage"))
        response_id = record.text("response_id") or f"{self.memory.get('turn')}:{usage.counts}"
        return self._response(response_id, row, record.text("model"), usage)

    def _counted(self, row: JsonObject, info: JsonObject) -> Iterator[Response]:
        if not info:
            return
        usage = _usage_of(info.child("last_token_usage"))
        total = _usage_of(info.child("total_token_usage")).tokens
        is_new = total != self.memory["total"] if "total" in self.memory else self.memory.pop("responded", False)
        self.memory["total"] = total
        if is_new and not self.memory.get("recorded"):
            turn = self.memory.get("turn") or self._thread_id
            yield self._response(f"{turn}:{total}", row, "", usage)

    def _response(self, response_id: str, row: JsonObject, model: str, usage: Usage) -> Response:
        """One that is replayed gets the time of its turn, which is older than the thread."""
        response = self.response(response_id, row, model or self.memory.get("model", ""), usage)
        turn_at = time_in_id(self.memory.get("turn", ""))
        is_replayed = turn_at is not None and turn_at < (time_in_id(self._thread_id) or 0)
        return replace(response, at=turn_at) if is_replayed else response

    @cached_property
    def _thread_id(self) -> str:
        return thread_of(self.path).id


def _usage_of(counts: JsonObject) -> Usage:
    """The output includes the reasoning."""
    return from_whole_input(
        counts.count("input_tokens"),
        counts.count("output_tokens"),
        counts.count("cached_input_tokens"),
        counts.count("cache_write_input_tokens"),
    )
