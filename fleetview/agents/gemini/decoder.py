"""Gemini's transcript rows as records.

The file is read as a log of events. Its rewinds are not replayed, because they erase failed turns and interrupts.
A message is written again each time that it gains a tool call or a result.

Its memory: `told`, what has been passed on of the latest messages; `cut`, whether the next message was truncated;
`answered`, whether the last word is an answer; `copying`, whether old turns may be about to be written again as new,
as compression does, and `held`, the prompt that is waiting to turn out to be a copy or not.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from fleetview.agents.gemini import subagents
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError, tool_call, tool_result
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gaps import Continuity
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Note, Prompt, Record, Step, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Fault, Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_INJECTED = ("<session_context>", "<state_snapshot>", "System: ", "I ran the following shell command:")
_FINAL_ERRORS = ("[API Error: ", "Model stream ended")
_RETURNED = ("success", "error", "cancelled")
_TOLD_KEPT = 128


def _typed(row: Fields) -> str:
    """What a user typed, if the row is that. The text for the model has the files that it mentions spliced in."""
    if row.text("type") != "user" or any("functionResponse" in part for part in row.children("content")):
        return ""
    text = row.prose("displayContent") or row.prose("content")
    return "" if text.startswith(_INJECTED) or text == "Please continue." else text


def _follows_copy(row: Fields) -> bool:
    """A real prompt is followed by `$set`. Copies are written in one batch, with the model's as lists of parts."""
    return (
        "$patch" in row
        or row.text("type") == "user"
        or (row.text("type") == "gemini" and bool(row.children("content")))
    )


class GeminiDecoder(Decoder):
    row_keys = ("id", "type", "content")

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        following = None
        for line in backwards:
            is_prompt = line.data and b'"user"' in line.data and _typed(Fields.parse(line.data))
            if is_prompt and not _follows_copy(Fields.parse(following)):
                yield line.start
            following = line.data

    def continuity(self, row: Fields) -> Continuity:
        """Rows name no turn, but a response that is written again is still the same response."""
        is_same_response = "step" in self.memory and row.text("id") == self.memory["step"]
        return Continuity.SAME_TURN if is_same_response and "toolCalls" in row else Continuity.UNKNOWN

    def survives_loss(self, remnant: Fields) -> bool:
        if remnant.text("type") in ("gemini", "info", "warning", "error") or "$set" in remnant:
            return True
        return any("functionResponse" in part for part in remnant.children("content"))

    def decode(self, row: Fields) -> Iterator[Record]:
        kind = row.text("type")
        if kind not in ("", "user", "gemini", "info", "warning", "error"):
            raise UnknownRowError
        if not kind and "projectHash" not in row and not any(name.startswith("$") for name in row.names()):
            raise MisshapenRowError
        if (held := self.memory.pop("held", None)) and not _follows_copy(row):
            yield self._open(Prompt(*held))
        row_id, at = row.text("id") or self.position, row.time("timestamp")
        if kind == "gemini":
            yield from self._response(row, row_id, at)
        elif kind in ("info", "warning", "error"):
            yield from self._notice(kind, row.prose("content"), at)
        elif (text := _typed(row)) and self.memory.get("copying"):
            self.memory["held"] = [row_id, at, text]
        elif text:
            yield self._open(Prompt(row_id, at, text))
        elif "sessionId" in row.child("$set"):
            self.memory["copying"] = True
        elif "removeIds" in row.child("$patch"):
            yield Note(None, "Conversation compacted")

    def _open(self, prompt: Prompt) -> Prompt:
        self.memory = {}
        return prompt

    def _is_news(self, key: str) -> bool:
        told = self.memory.get("told", [])
        self.memory["told"] = told if key in told else [*told[-_TOLD_KEPT:], key]
        return key not in told

    def _response(self, row: Fields, row_id: str, at: float | None) -> Iterator[Record]:
        if row.children("content") and "model" not in row:
            return  # a copy, or the filler that a resume adds
        used, calls, text = row.child("tokens"), row.children("toolCalls"), row.prose("content")
        tokens = max(0, used.count("input") - used.count("cached")) + used.count("output") + used.count("thoughts")
        is_new = self._is_news(row_id)
        if is_new or row_id == self.memory.get("step"):
            self.memory["step"] = row_id
            yield Step(row_id, at, row.text("model") or None, tokens)
        if has_spoken := bool(text) and self._is_news(f"{row_id}:text"):
            yield Text(row_id, at, text, interim=bool(calls))
        for call in calls:
            yield from self._call(call, call.time("timestamp") or at)
        self.memory["answered"] = not calls
        # Interim text is first written exactly like an answer.
        if (is_new or has_spoken) and not calls:
            yield Stop(at, Ending.CUT_OFF if self.memory.pop("cut", False) else Ending.FINISHED, final=False)

    def _call(self, call: Fields, at: float | None) -> Iterator[Record]:
        call_id, arguments = call.text("id"), call.child("args")
        delegates = call.text("name") in subagents.TOOLS or "agentId" in call
        if self._is_news(call_id):
            yield tool_call(call_id, at, call.text("name"), arguments)
            if delegates:
                yield SubagentUpdate(at, Subagent(call_id, one_line(arguments.text("prompt") or call.text("name"))))
        if call.text("status") in _RETURNED and self._is_news(f"{call_id}:result"):
            responses = [part.child("functionResponse", "response") for part in call.children("result")]
            report = "\n".join(response.text("output") or response.text("error") for response in responses)
            yield tool_result(call_id, at, report, call.text("status") != "success")
            if delegates:
                yield SubagentUpdate(at, subagents.ended(Path(self.path), call, report))

    def _notice(self, kind: str, text: str, at: float | None) -> Iterator[Record]:
        if "Response truncated due to token limits" in text:
            self.memory["cut"] = True
        elif text.startswith("Request cancelled"):
            # Esc in the quota dialog writes this too, and leaves the dialog up.
            yield Stop(at, Ending.INTERRUPTED, final=False)
        elif kind == "error" and text.startswith("The model returned an empty response"):
            yield Stop(at, Ending.FINISHED)
        elif kind == "error" and (text.startswith(_FINAL_ERRORS) or not self.memory.get("answered")):
            yield Stop(at, Ending.FAILED, text.startswith(_FINAL_ERRORS), Fault(Cause.OTHER, text))
        elif kind != "info" and text:
            yield Note(at, text)
