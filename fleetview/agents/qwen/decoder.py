"""Qwen's transcript rows as records.

No row ends a turn, and an `assistant` row does not say why the model stopped. What there is to know comes from the
telemetry row that is written for each call of the model, just before it:

| Telemetry | `assistant` row | Means |
|---|---|---|
| a response | follows | a step |
| a response | none | the response was empty or broke off, and may be retried |
| an error | none | the call failed, and may be retried |
| none | all the same | someone interrupted the response, and this is its beginning |

The keys of its memory, which ledgers store:

- `step`: the id of a step that has begun, and has no `assistant` row yet.
- `responded`: whether the telemetry has a response that has no `assistant` row yet.
- `answer`: the id of the answer, if the last word is one.
- `parts`: in how many responses that answer came.
- `after_tool`: whether the last word is a tool's result.
"""

import re
from collections.abc import Iterable, Iterator

from fleetview.agents.qwen import subagents
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError, rows_with
from fleetview.agents.toolkit.edits.results import edits_in_display, reports_failed_exit, written
from fleetview.agents.toolkit.gaps import Continuity, Lineage
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.tools import tool_call, tool_result
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import AutoResume, Ending, Note, Prompt, Record, Step, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Fault, Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_KINDS_WITHOUT_PROMPT = ("assistant", "tool_result", "system")
_STEERING = "mid_turn_user_message"
_OPENING_SUBTYPES = ("", "cron", "goal_runtime")
# Qwen asks the model three times to go on with a truncated answer, and then gives up.
_MOST_PARTS = 4
# The calls of subagents and of Qwen's own chores have other prompt ids.
_MAIN_CONVERSATION = "########"
_SPLICED_FILES = "\n--- Content from referenced files ---"
_REMINDERS = re.compile(r"\A(?:<system-reminder>.*?</system-reminder>\s*)+", re.DOTALL)
_RESPONSE = ".api_response"
_ERROR = ".api_error"
_BROKEN_OFF = Fault(Cause.OTHER, "the model's response broke off before its end")


class QwenDecoder(Decoder):
    """Decodes the transcript of a chat."""

    background_mark = b'"background"'
    row_keys = ("uuid", "type", "sessionId")

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        for offset, row in rows_with(backwards, b'"user"'):
            if _opens_turn(row):
                yield offset

    def continuity(self, row: JsonObject) -> Continuity:
        """Each row names the one before it."""
        row_id = row.text("uuid")
        lineage = Lineage(self.ancestry)
        if not row_id:
            return Continuity.UNKNOWN
        if _opens_turn(row) or row.text("subtype") == "rewind":
            lineage.restart(row_id)
            return Continuity.UNKNOWN
        continuity = lineage.judge(row.text("parentUuid"))
        if continuity is not Continuity.BROKEN:
            lineage.add(row_id)
            return continuity
        self.memory = {}
        # Stray bookkeeping stays out of the lineage, so that the gap stands until the next output.
        if row.text("type") != "system" or _call_event(row):
            lineage.restart(row_id)
        return continuity

    def survives_loss(self, remnant: JsonObject) -> bool:
        row_id = remnant.text("uuid")
        lineage = Lineage(self.ancestry)
        if remnant.text("type") not in _KINDS_WITHOUT_PROMPT:
            lineage.discard(row_id)
            return False
        if lineage.judge(remnant.text("parentUuid")) is Continuity.SAME_TURN:
            lineage.add(row_id)
        if remnant.text("type") == "system":
            self.memory["responded"] = True  # It may have been the telemetry.
        return True

    def stand_in(self, row: JsonObject) -> dict[str, str] | None:
        return {"uuid": row.text("uuid"), "parentUuid": row.text("parentUuid"), "type": "system"}

    def decode(self, row: JsonObject) -> Iterator[Record]:
        kind = row.text("type")
        if kind and kind not in ("user", *_KINDS_WITHOUT_PROMPT):
            raise UnknownRowError
        if not kind or (kind == "user" and not row.children("message", "parts")):
            raise MisshapenRowError
        row_id = row.text("uuid") or self.position
        at = row.time("timestamp")
        if kind == "user":
            yield from self._user_row(row, row_id, at)
        elif kind == "assistant":
            yield from self._response(row, row_id, at)
        elif kind == "tool_result":
            yield from self._tool_results(row, at)
        else:
            yield from self._system_row(row, row_id, at)

    def _user_row(self, row: JsonObject, row_id: str, at: float | None) -> Iterator[Record]:
        text = row.text("systemPayload", "displayText") or _without_additions(_words(row))
        if _opens_turn(row):
            self.memory = {}
            yield Prompt(row_id, at, text)
        elif row.text("subtype") == _STEERING:
            self.memory = {}
            yield Prompt(row_id, at, text, steering=True)
            yield self._begin_step(row_id, at)
        elif row.text("subtype") == "notification":
            yield from self._notification(row, row_id, at, text)

    def _begin_step(self, row_id: str, at: float | None) -> Step:
        """The model is at work again, so the stop before this was none. Its response will be the same step."""
        self.memory["step"] = row_id
        return Step(row_id, at)

    def _notification(self, row: JsonObject, row_id: str, at: float | None, text: str) -> Iterator[Record]:
        is_absorbed = bool(self.memory.get("after_tool"))
        self.memory = {"after_tool": True}  # Any notification that follows at once shares this one's reply.
        runs = list(subagents.runs_in_notification(_words(row)))
        if not runs:
            yield AutoResume(row_id, at, text, absorbed=is_absorbed)
        for index, run in enumerate(runs):
            yield SubagentUpdate(at, run)
            yield AutoResume(row_id, at, text, run.id, absorbed=is_absorbed or index > 0)

    def _system_row(self, row: JsonObject, row_id: str, at: float | None) -> Iterator[Record]:
        payload = row.child("systemPayload")
        subtype = row.text("subtype")
        if event := _call_event(row):
            yield from self._telemetry(event, row_id, at)
        elif subtype == "chat_compression":
            # The response that came last was the summary.
            if self.memory.pop("responded", False) and not self.memory.get("answer"):
                yield self._begin_step(row_id, at)
            yield Note(at, "Conversation compacted")
        elif subtype == "slash_command" and payload.text("phase") == "invocation":
            yield Note(at, payload.text("rawCommand"))

    def _telemetry(self, event: JsonObject, row_id: str, at: float | None) -> Iterator[Record]:
        if event.text("event.name").endswith(_ERROR):
            self.memory.pop("responded", None)
            text = event.text("error_message") or event.text("error")
            yield Stop(at, Ending.FAILED, final=False, fault=Fault(Cause.OTHER, text))
        else:
            yield from self._responded(event, row_id, at)

    def _responded(self, event: JsonObject, row_id: str, at: float | None) -> Iterator[Record]:
        was_retried = self.memory.get("responded")
        self.memory["responded"] = True
        self.memory.pop("after_tool", None)
        if self.memory.get("answer"):
            return  # Qwen may only be asking a model who should speak next.
        if was_retried or "step" not in self.memory:
            self.memory["step"] = row_id
        tokens = _fresh_tokens(event, "input_token_count", "cached_content_token_count", "output_token_count")
        yield Step(self.memory["step"], at, event.text("model") or None, tokens)
        if not was_retried:
            return  # Its `assistant` row follows, or else Qwen tries again.
        if event.text("response_text").strip():
            yield Stop(at, Ending.FAILED, final=False, fault=_BROKEN_OFF)
        else:
            yield Stop(at, Ending.FINISHED, final=False)

    def _response(self, row: JsonObject, row_id: str, at: float | None) -> Iterator[Record]:
        before = self.memory
        self.memory = {}
        usage = row.child("usageMetadata")
        tokens = _fresh_tokens(usage, "promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount")
        yield Step(before.get("step", row_id), at, row.text("model") or None, tokens)
        calls = [part.child("functionCall") for part in row.children("message", "parts") if "functionCall" in part]
        text = _words(row)
        # Releases that give no provenance record nothing of an interrupted response.
        is_interrupted = "provenance" in row and not before.get("responded")
        message_id = before.get("answer", row_id)
        if text:
            yield Text(message_id, at, text, interim=bool(calls) or is_interrupted)
        for call in calls:
            yield from _tool_call(call, at)
        if is_interrupted:
            yield Stop(at, Ending.INTERRUPTED, final=False)
        elif not calls:
            parts = before.get("parts", 0) + 1
            self.memory = {"answer": message_id, "parts": parts}
            yield Stop(at, Ending.CUT_OFF if parts >= _MOST_PARTS else Ending.FINISHED, final=False)

    def _tool_results(self, row: JsonObject, at: float | None) -> Iterator[Record]:
        result = row.child("toolCallResult")
        status = result.text("status")
        self.memory = {"after_tool": status != "cancelled"}
        for part in row.children("message", "parts"):
            response = part.child("functionResponse")
            if not response:
                continue
            call_id = response.text("id") or result.text("callId")
            report = response.prose("response", "output") or response.text("response", "error")
            has_failed = status in ("error", "cancelled")
            # A subagent's results have no status.
            is_refused = not status and "error" in response.child("response")
            if not has_failed:
                edits = edits_in_display(result.child("resultDisplay"))
                yield from written(call_id, at, edits, is_refused or reports_failed_exit(report))
            yield tool_result(call_id, at, report, has_failed)
            if response.text("name") in subagents.TOOLS:
                yield SubagentUpdate(at, subagents.run_after_result(call_id, result, report))
        if status == "cancelled":
            # The model goes on if another call of the same step was allowed.
            yield Stop(at, Ending.INTERRUPTED, final=False)


def _opens_turn(row: JsonObject) -> bool:
    return row.text("type") == "user" and row.text("subtype") in _OPENING_SUBTYPES


def _call_event(row: JsonObject) -> JsonObject:
    """The telemetry of one of the conversation's own calls of the model. It is empty for any other row."""
    event = row.child("systemPayload", "uiEvent")
    # Only the prompt id tells: after a background run, the conversation's calls can carry that subagent's name.
    prompt_id = event.text("prompt_id")
    is_own = _MAIN_CONVERSATION in prompt_id or prompt_id.isalnum()  # Older headless runs have a random word.
    return event if is_own and event.text("event.name").endswith((_RESPONSE, _ERROR)) else JsonObject()


def _words(row: JsonObject) -> str:
    """A message's text, without the model's thoughts."""
    return "".join(part.text("text") for part in row.children("message", "parts") if not part.flag("thought"))


def _without_additions(prompt: str) -> str:
    """Qwen puts its reminders before what was typed, and the files that it mentions after."""
    return _REMINDERS.sub("", prompt).partition(_SPLICED_FILES)[0]


def _tool_call(call: JsonObject, at: float | None) -> Iterator[Record]:
    arguments = call.child("args")
    yield tool_call(call.text("id"), at, call.text("name"), arguments)
    if call.text("name") in subagents.TOOLS:
        yield SubagentUpdate(at, Subagent(call.text("id"), one_line(arguments.text("description"))))


def _fresh_tokens(usage: JsonObject, input_key: str, cached_key: str, output_key: str) -> int:
    return max(0, usage.count(input_key) - usage.count(cached_key)) + usage.count(output_key)
