"""Qwen's tokens, from its telemetry rows, which its subagents' calls and its own chores have too.

It does not record cache writes apart from the input.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetview.agents.qwen.subagents import TOOLS
from fleetview.agents.toolkit.counter import Counter, from_whole_input
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.usage import Response


class QwenCounter(Counter):
    """Counts a chat."""

    marks = (b'.api_response"', b'"functionCall"')

    def responses(self, row: JsonObject) -> Iterator[Response]:
        for part in row.children("message", "parts"):
            if part.text("functionCall", "name") in TOOLS:
                self.note_task(part.text("functionCall", "id"), row.time("timestamp"))
        event = row.child("systemPayload", "uiEvent")
        if event.text("event.name").endswith(".api_response"):
            yield self._response(row, event)

    def _response(self, row: JsonObject, event: JsonObject) -> Response:
        whole_input = event.count("input_token_count")
        # Some providers count the reasoning in the output, and others only in the total.
        output = max(event.count("output_token_count"), event.count("total_token_count") - whole_input)
        usage = from_whole_input(whole_input, output, event.count("cached_content_token_count"))
        # A server of one's own may give every response the same id.
        made_at = event.text("event.timestamp")
        response_id = f"{event.text('response_id')}:{made_at}" if made_at else row.text("uuid")
        response = self.response(response_id, row, event.text("model"), usage)
        at = event.time("event.timestamp") or response.at
        return replace(response, at=at, delegated_at=self._delegated_at(event))

    def _delegated_at(self, event: JsonObject) -> float | None:
        """The id of a subagent's prompt has that of the call which started it."""
        for call_id, at in reversed(self.memory.get("tasks", ())):
            if f"-{call_id}#" in event.text("prompt_id"):
                return float(at) if at else None
        return None
