"""Gemini's transcript rows as records.

The file is read as a log of events. Its rewinds are not replayed, because they erase failed turns and interrupts.
A message is written again each time that it gains a tool call or a result.

The keys of its memory, which ledgers store:

- `told`: the parts of the latest messages that have been turned into records.
- `step`: the id of the latest response.
- `cut`: whether the next message was truncated.
- `answered`: whether the last word is an answer.
- `copying`: whether old turns may be about to be written again as new, as compression does.
- `held`: the prompt that is waiting to turn out to be a copy or not.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from fleetview.agents.gemini import subagents
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError
from fleetview.agents.toolkit.edits.results import edits_in_display, reports_failed_exit, written
from fleetview.agents.toolkit.gaps import Continuity
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.tools import tool_call, tool_result
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Note, Prompt, Record, Step, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Fault, Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_CLI_MESSAGE_KINDS = ("info", "warning", "error")
_INJECTED = (
    "<session_context>",
    "<state_snapshot>",
    "System: ",
    "I ran the following shell command:",
    "User has manually exited Plan Mode.",
)
_FINAL_ERRORS = ("[API Error: ", "Model stream ended")
_RETURNED_STATUSES = ("success", "error", "cancelled")
_TOLD_KEPT = 128


class GeminiDecoder(Decoder):
    """Decodes the transcript of a chat."""

    row_keys = ("id", "type", "content")

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        following = None
        for line in backwards:
            is_prompt = line.data and b'"user"' in line.data and _typed_text(JsonObject.parse(line.data))
            if is_prompt and not _follows_copy(JsonObject.parse(following)):
                yield line.start
            following = line.data

    def continuity(self, row: JsonObject) -> Continuity:
        """Rows name no turn, but a response that is written again is still the same response."""
        is_same_response = "toolCalls" in row and row.text("id") == self.memory.get("step")
        return Continuity.SAME_TURN if is_same_response else Continuity.UNKNOWN

    def survives_loss(self, remnant: JsonObject) -> bool:
        return remnant.text("type") in ("gemini", *_CLI_MESSAGE_KINDS) or "$set" in remnant or _has_result(remnant)

    def decode(self, row: JsonObject) -> Iterator[Record]:
        kind = row.text("type")
        if kind not in ("", "user", "gemini", *_CLI_MESSAGE_KINDS):
            raise UnknownRowError
        if not kind and "projectHash" not in row and not any(name.startswith("$") for name in row.names()):
            raise MisshapenRowError
        held = self.memory.pop("held", None)
        if held and not _follows_copy(row):
            yield self._open_turn(Prompt(*held))
        row_id = row.text("id") or self.position
        at = row.time("timestamp")
        if kind == "gemini":
            yield from self._response(row, row_id, at)
        elif kind in _CLI_MESSAGE_KINDS:
            yield from self._cli_message(kind, row.prose("content"), at)
        elif kind == "user":
            yield from self._prompt(row_id, at, _typed_text(row))
        elif "sessionId" in row.child("$set"):
            self.memory["copying"] = True
        elif "removeIds" in row.child("$patch"):
            yield Note(None, "Conversation compacted")

    def _prompt(self, row_id: str, at: float | None, text: str) -> Iterator[Record]:
        if not text:
            return
        if self.memory.get("copying"):
            self.memory["held"] = [row_id, at, text]
        else:
            yield self._open_turn(Prompt(row_id, at, text))

    def _open_turn(self, prompt: Prompt) -> Prompt:
        self.memory = {}
        return prompt

    def _is_first_time(self, key: str) -> bool:
        """Whether a part of a message has yet to be turned into a record. It is true once for each key."""
        told = self.memory.get("told", [])
        if key in told:
            return False
        self.memory["told"] = [*told[-_TOLD_KEPT:], key]
        return True

    def _response(self, row: JsonObject, row_id: str, at: float | None) -> Iterator[Record]:
        if row.children("content") and "model" not in row:
            return  # a copy, or the filler that a resume adds
        calls = row.children("toolCalls")
        text = row.prose("content")
        is_new = self._is_first_time(row_id)
        if is_new or row_id == self.memory.get("step"):
            self.memory["step"] = row_id
            yield Step(row_id, at, row.text("model") or None, _fresh_tokens(row.child("tokens")))
        has_new_text = bool(text) and self._is_first_time(f"{row_id}:text")
        if has_new_text:
            yield Text(row_id, at, text, interim=bool(calls))
        for call in calls:
            yield from self._tool_call(call, call.time("timestamp") or at)
        self.memory["answered"] = not calls
        # Interim text is first written exactly like an answer.
        if (is_new or has_new_text) and not calls:
            is_cut_off = self.memory.pop("cut", False)
            yield Stop(at, Ending.CUT_OFF if is_cut_off else Ending.FINISHED, final=False)

    def _tool_call(self, call: JsonObject, at: float | None) -> Iterator[Record]:
        call_id = call.text("id")
        arguments = call.child("args")
        is_subagent = call.text("name") in subagents.TOOLS or "agentId" in call
        if self._is_first_time(call_id):
            yield tool_call(call_id, at, call.text("name"), arguments)
            if is_subagent:
                description = one_line(arguments.text("prompt") or call.text("name"))
                yield SubagentUpdate(at, Subagent(call_id, description))
        if call.text("status") in _RETURNED_STATUSES and self._is_first_time(f"{call_id}:result"):
            responses = [part.child("functionResponse", "response") for part in call.children("result")]
            report = "\n".join(response.text("output") or response.text("error") for response in responses)
            if call.text("status") == "success":
                edits = edits_in_display(call.child("resultDisplay"), arguments.text("file_path"))
                yield from written(call_id, at, edits, reports_failed_exit(report))
            yield tool_result(call_id, at, report, failed=call.text("status") != "success")
            if is_subagent:
                yield SubagentUpdate(at, subagents.ended_run(Path(self.path), call, report))

    def _cli_message(self, kind: str, text: str, at: float | None) -> Iterator[Record]:
        is_final_error = text.startswith(_FINAL_ERRORS)
        if "Response truncated due to token limits" in text:
            self.memory["cut"] = True
        elif text.startswith("Request cancelled"):
            # Esc in the quota dialog writes this too, and leaves the dialog up.
            yield Stop(at, Ending.INTERRUPTED, final=False)
        elif kind == "error" and text.startswith("The model returned an empty response"):
            yield Stop(at, Ending.FINISHED)
        elif kind == "error" and (is_final_error or not self.memory.get("answered")):
            yield Stop(at, Ending.FAILED, final=is_final_error, fault=Fault(Cause.OTHER, text))
        elif kind != "info" and text:
            yield Note(at, text)


def _has_result(row: JsonObject) -> bool:
    return any("functionResponse" in part for part in row.children("content"))


def _typed_text(row: JsonObject) -> str:
    """What a user typed, if the row is that. The text for the model has the files that it mentions spliced in."""
    if row.text("type") != "user" or _has_result(row):
        return ""
    text = row.prose("displayContent") or row.prose("content")
    if text.startswith(_INJECTED) or text == "Please continue.":
        return ""
    return text


def _follows_copy(row: JsonObject) -> bool:
    """A real prompt is followed by `$set`. Copies are written in one batch, with the model's as lists of parts."""
    if "$patch" in row or row.text("type") == "user":
        return True
    return row.text("type") == "gemini" and bool(row.children("content"))


def _fresh_tokens(tokens: JsonObject) -> int:
    fresh_input = max(0, tokens.count("input") - tokens.count("cached"))
    return fresh_input + tokens.count("output") + tokens.count("thoughts")
