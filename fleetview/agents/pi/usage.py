"""Pi's tokens. It does not record how long a cache write is kept.

A subagent's are taken from the log of its run, because its transcript is shared with other runs. For a log, the memory
holds the `run`, its `model`, and the number of its `responses` so far. For a transcript, it holds the last `model` and
`provider`.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetview.agents.pi.runs import foreground_log
from fleetview.agents.toolkit.counter import Counter
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.usage import UNKNOWN_MODEL, Response, Usage


class PiCounter(Counter):
    """Counts a transcript, or the log of a subagent's run."""

    marks = (b'"usage"', b'"runId"')

    def responses(self, row: JsonObject) -> Iterator[Response]:
        if self.is_subagent:
            yield from self._in_log(row)
            return
        message = row.child("message")
        if message.text("role") == "assistant":
            self.memory.update(model=message.text("model"), provider=message.text("provider"))
            yield self._response(row, message)
        elif "usage" in row:
            yield self._response(row, row)  # a call beside the conversation, such as a compaction
        elif log := foreground_log(self.path, message.text("details", "runId")):
            self.named_files.append(log)

    def _response(self, row: JsonObject, call: JsonObject) -> Response:
        """An id has only 32 bits. A fork keeps both it and the time."""
        response_id = f"{row.text('id')}:{row.text('timestamp')}"
        model = call.text("model") or self.memory.get("model", "")
        response = self.response(response_id, row, model, _usage_of(call.child("usage")))
        return replace(response, provider=call.text("provider") or self.memory.get("provider", ""))

    def _in_log(self, row: JsonObject) -> Iterator[Response]:
        memory = self.memory
        if row.text("type") == "run:meta":
            memory.update(run=row.text("runId"), model=row.text("model"), delegated_at=row.time("startedAt"))
        elif row.text("role") == "assistant" and "run" in memory:
            memory["responses"] = memory.get("responses", 0) + 1
            provider, _, model = memory["model"].partition("/")
            yield Response(
                id=f"{memory['run']}:{memory['responses']}",
                at=memory["delegated_at"] or 0.0,
                model=model or provider or UNKNOWN_MODEL,
                usage=_usage_of(row.child("usage")),
                provider=provider if model else "",
            )


def _usage_of(counts: JsonObject) -> Usage:
    return Usage(counts.count("input"), counts.count("output"), counts.count("cacheRead"), counts.count("cacheWrite"))
