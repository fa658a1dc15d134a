"""Copilot's tokens. Its subagents' events are among their parent's. It does not record how long a cache write is kept.

Older releases record only the output of each message. The memory's `recorded` says that this release has records of
usage, `model` is the last one that was named, and `compacted` says that the present compaction has had such a record.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetview.agents.toolkit.counter import Counter, from_whole_input
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.usage import Response


class CopilotCounter(Counter):
    """Counts the events of a session."""

    marks = (b'"outputTokens"', b'"session.compaction_', b'"subagent.started"', b'"session.resume"')

    def responses(self, row: JsonObject) -> Iterator[Response]:
        data = row.child("data")
        match row.text("type"):
            case "session.usage_record":
                self.memory["recorded"] = True
                if "compact" in data.text("usage", "interactionType"):
                    self.memory["compacted"] = True
                yield self._response(row, data.child("usage"))
            case "assistant.message" if not self.memory.get("recorded"):
                yield self._response(row, data)
            case "session.compaction_complete" if not self.memory.pop("compacted", False):
                yield self._response(row, data.child("compactionTokensUsed"))
            case "subagent.started":
                self.note_task(row.text("agentId"), row.time("timestamp"))
            case "session.resume":
                self.memory.pop("recorded", None)

    def _response(self, row: JsonObject, call: JsonObject) -> Response:
        usage = from_whole_input(
            call.count("inputTokens"),
            call.count("outputTokens"),
            call.count("cacheReadTokens"),
            call.count("cacheWriteTokens"),
        )
        self.memory["model"] = call.text("model") or self.memory.get("model", "")
        response = self.response(row.text("id"), row, self.memory["model"], usage)
        started = dict(self.memory.get("tasks", ()))
        return replace(response, delegated_at=started.get(row.text("agentId") or None))
