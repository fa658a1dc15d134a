"""Claude Code's tokens. Each block of a message has a row that repeats its usage, and the last has the whole output.

A call that is part of no conversation, such as a compaction, is in a record of its own among the subagents' files. The
memory's `model` is that of the last such call.
"""

from collections.abc import Iterator
from pathlib import Path

from fleetview.agents.claude.prompts import UserRowKind, kind_of
from fleetview.agents.claude.subagents import subagents_folder, transcript_of_agent
from fleetview.agents.toolkit.counter import Counter
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.usage import Response, Usage
from fleetview.host.tail import files_like


class ClaudeCounter(Counter):
    """Counts a conversation's transcript, or a subagent's."""

    marks = (b'"usage"', b'"model_call"')

    @staticmethod
    def subagent_files(path: str) -> list[Path]:
        files = files_like(subagents_folder(path), "**/*.jsonl*")
        return [file for file in files if file.name.endswith((".jsonl", ".jsonl.record"))]

    def wants(self, line: bytes) -> bool:
        if self.is_subagent:
            return super().wants(line) or (b'"user"' in line and b'"tool_result"' not in line)
        return super().wants(line) or b'"agentId"' in line

    def responses(self, row: JsonObject) -> Iterator[Response]:
        kind = row.text("type")
        if kind == "assistant":
            message = row.child("message")
            response_id = message.text("id") or row.text("uuid")
            yield self.response(response_id, row, message.text("model"), _usage_of(message.child("usage")))
        elif kind == "user":
            self._note_user_row(row)
        elif row.text("attachment", "type") == "model_call":
            yield from self._other_call(row, row.child("attachment"))

    def _note_user_row(self, row: JsonObject) -> None:
        # Older releases keep a subagent's file beside its parent's.
        file = transcript_of_agent(self.path, row.text("toolUseResult", "agentId"))
        if file and not self.is_subagent:
            self.named_files.append(file)
        text = row.prose("message", "content")
        if self.is_subagent and text and kind_of(row, text) is UserRowKind.PROMPT:
            self.memory["delegated_at"] = row.time("timestamp")

    def _other_call(self, row: JsonObject, call: JsonObject) -> Iterator[Response]:
        self.memory.pop("delegated_at", None)
        if "sent" in call:
            self.memory["model"] = call.text("sent", "model")
        if "came" in call:
            usage = _usage_of(call.child("came", "usage"))
            yield self.response(row.text("uuid"), row, self.memory.get("model", ""), usage)


def _usage_of(counts: JsonObject) -> Usage:
    written = counts.count("cache_creation_input_tokens")
    for_an_hour = counts.count("cache_creation", "ephemeral_1h_input_tokens")
    return Usage(
        input=counts.count("input_tokens"),
        output=counts.count("output_tokens"),
        cache_read=counts.count("cache_read_input_tokens"),
        cache_write=max(written - for_an_hour, counts.count("cache_creation", "ephemeral_5m_input_tokens")),
        cache_write_1h=for_an_hour,
    )
