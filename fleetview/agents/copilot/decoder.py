"""Copilot's events as records.

What Copilot calls a turn is one step. No event ends the turn itself, so an answer counts once the pane is at rest.

The keys of its memory, which ledgers store:

- `running`: whether the model has yet to stop.
- `step`: the id of the latest step.
- `tokens`: what that step has used.
- `reply`: whether that step has called a tool (`call`), or has only spoken (`answer`).
- `cut`: whether that step reached the output limit.
- `continuations`: how often in a row the model has been asked to go on after that.
- `notified`: whether a notification has come at rest, which may set the model going.
- `runs`: the subagents, as `subagents.py` describes.
"""

from collections.abc import Iterable, Iterator

from fleetview.agents.copilot.edits import edits_of_call, recorded_edits
from fleetview.agents.copilot.subagents import Runs, is_subagent_event
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError
from fleetview.agents.toolkit.edits.results import reports_failed_exit, written
from fleetview.agents.toolkit.gaps import Continuity, Lineage
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.tools import main_argument, tool_result
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import AutoResume, Ending, Note, Prompt, Record, Step, Stop, Text, ToolCall
from fleetview.core.model.values import Fault
from fleetview.host.tail import Line

# The first part of an event's type. There are nearly a hundred types, and each release adds some.
_FAMILIES = frozenset(
    {
        "abort",
        "assistant",
        "external_tool",
        "hook",
        "human_response",
        "mcp",
        "model",
        "permission",
        "session",
        "skill",
        "subagent",
        "system",
        "tool",
        "tool_search",
        "user",
    }
)
# A message from one of these sources is a prompt, as is one with none. Copilot writes all others itself.
_PROMPT_SOURCES = ("user", "command", "schedule", "agent")
# With a message from one of these, it makes the model go on with the same turn.
_CONTINUING_SOURCES = ("skill", "system", "autopilot", "hook", "instruction")
# Older releases record no truncation, but ask the model to go on with this source, twice at most.
_AFTER_TRUNCATION = "thinking-exhausted-continuation"
_MOST_CONTINUATIONS = 2
_CAUSES = {"authentication": Cause.LOGIN, "context_limit": Cause.CONTEXT}
_EMPTY_RESPONSE = "No response was returned"
_WOKEN = "(Copilot went on after a notification)"


class CopilotDecoder(Decoder):
    """Decodes the events of a session."""

    background_mark = b'"background"'
    row_keys = ("type", "data", "id")
    _known_runs: Runs | None = None

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        prompt_offset = None
        for line in backwards:
            data = line.data or b""
            if prompt_offset is not None and b'"assistant.turn_start"' not in data:
                yield prompt_offset
            row = JsonObject.parse(data) if b'"user.message"' in data else JsonObject()
            prompt_offset = line.start if _is_prompt(row) and not _is_marked_as_steering(row) else None
        if prompt_offset is not None:
            yield prompt_offset

    def continuity(self, row: JsonObject) -> Continuity:
        """A prompt and the steps that answer it share an interaction id, which a notification or a steer may change."""
        interaction = row.text("data", "interactionId")
        if not interaction or is_subagent_event(row):
            return Continuity.UNKNOWN
        lineage = Lineage(self.ancestry)
        if _is_prompt(row) and not self._is_steering(row):
            lineage.restart(interaction)
            self.ancestry.pop("may_change", None)
            return Continuity.UNKNOWN
        continuity = lineage.judge(interaction)
        if continuity is Continuity.SAME_TURN:
            return continuity
        is_explained = row.text("type") == "user.message" or self.ancestry.pop("may_change", False)
        if is_explained:
            lineage.add(interaction)
            return Continuity.UNKNOWN
        # The gap must stand until it has been put before some output, which a step gives only after a rest.
        if continuity is Continuity.BROKEN:
            self.memory["running"] = False
        if row.text("type") in ("assistant.turn_start", "assistant.message"):
            lineage.restart(interaction)
        return continuity

    def survives_loss(self, remnant: JsonObject) -> bool:
        family, dot, _ = remnant.text("type").partition(".")
        return bool(dot) and family in _FAMILIES and family != "user"

    def snapshot(self, row: JsonObject) -> object:
        run = self._runs.state_of(row) if is_subagent_event(row) and "runs" in self.memory else {}
        return super().snapshot(row), dict(run)

    @property
    def _runs(self) -> Runs:
        state = self.memory.setdefault("runs", {})
        if self._known_runs is None or self._known_runs.state is not state:
            self._known_runs = Runs(self.path, state)
        return self._known_runs

    def decode(self, row: JsonObject) -> Iterator[Record]:
        kind = row.text("type")
        if not kind:
            raise MisshapenRowError
        if kind.partition(".")[0] not in _FAMILIES:
            raise UnknownRowError
        if kind in ("user.message", "assistant.message") and "data" not in row:
            raise MisshapenRowError
        if is_subagent_event(row):
            yield from self._runs.decode(row, self.offset)
            yield from written(row.text("data", "toolCallId"), row.time("timestamp"), recorded_edits(row.child("data")))
        elif kind.startswith("assistant.") or kind == "session.usage_record":
            yield from self._step_event(kind, row)
        else:
            yield from self._other_event(kind, row)

    def _step_event(self, kind: str, row: JsonObject) -> Iterator[Record]:
        data = row.child("data")
        at = row.time("timestamp")
        if kind == "assistant.turn_start":
            yield from self._start_step(row.text("id") or self.position, at)
        elif kind == "session.usage_record":
            yield from self._usage(data.child("usage"), at)
        elif kind == "assistant.message":
            yield from self._message(data, at)
        elif kind == "assistant.turn_end" and self.memory.get("running"):
            yield from self._end_step(at)

    def _end_step(self, at: float | None) -> Iterator[Record]:
        if self.memory.get("reply") == "answer":
            yield self._stop(at, Ending.CUT_OFF if self.memory.get("cut") else Ending.FINISHED, final=False)
        elif "reply" not in self.memory and "tokens" not in self.memory:
            # Some releases drop a truncated response without a word, and ask again.
            self._note_truncation()

    def _note_truncation(self) -> None:
        self.memory["cut"] = True
        self.memory["continuations"] = self.memory.get("continuations", 0) + 1

    def _other_event(self, kind: str, row: JsonObject) -> Iterator[Record]:
        data = row.child("data")
        at = row.time("timestamp")
        if _is_prompt(row):
            yield self._prompt(row)
        elif kind == "user.message":
            self._note_injection(data)
        elif kind == "tool.execution_complete" and not data.flag("isUserRequested"):
            yield from _tool_result(data, at)
            yield from self._runs.note_result(row)
        elif kind == "system.notification":
            yield from self._notification(row)
        elif kind == "session.task_complete":
            yield from self._task_complete(row)
        elif kind == "session.error":
            yield self._error(data, at)
        elif kind == "abort":
            yield from self._abort(at)
        elif kind == "session.resume":
            self.memory = {}
        elif kind == "tool.user_requested":
            yield Note(at, f"!{main_argument(data.child('arguments'))}")
        elif kind == "session.compaction_complete" and data.flag("success"):
            yield Note(at, "Conversation compacted")

    def _prompt(self, row: JsonObject) -> Prompt:
        is_steering = self._is_steering(row)
        if not is_steering:
            self.memory = {"running": True, "runs": self.memory.get("runs", {})}
        text = row.text("data", "content")
        return Prompt(row.text("id") or self.position, row.time("timestamp"), text, steering=is_steering)

    def _is_steering(self, row: JsonObject) -> bool:
        """Older releases mark none, and write one right after the start of a step."""
        is_unmarked = "delivery" not in row.child("data")
        is_step_starting = self.memory.get("running") and "step" in self.memory and "reply" not in self.memory
        return _is_marked_as_steering(row) or (is_unmarked and bool(is_step_starting))

    def _note_injection(self, message: JsonObject) -> None:
        source = message.text("source")
        if source == _AFTER_TRUNCATION:
            self._note_truncation()
        elif not message.flag("isAutopilotContinuation") and not source.startswith(_CONTINUING_SOURCES):
            self.memory["notified"] = not self.memory.get("running")

    def _stop(self, at: float | None, ending: Ending, final: bool = True, fault: Fault | None = None) -> Stop:
        self.memory["running"] = False
        return Stop(at, ending, final, fault)

    def _step(self, at: float | None, model: str) -> Step:
        return Step(self.memory.get("step") or self.position, at, model or None, self.memory.get("tokens", 0))

    def _start_step(self, step_id: str, at: float | None) -> Iterator[Record]:
        was_at_rest = not self.memory.get("running")
        was_notified = self.memory.get("notified")
        continuations = self.memory.get("continuations", 0) if self.memory.get("cut") else 0
        self.memory = {"running": True, "step": step_id, "runs": self.memory.get("runs", {})}
        if continuations:
            self.memory.update(continuations=continuations, cut=continuations >= _MOST_CONTINUATIONS)
        if was_notified:
            yield self.unprompted(step_id, at, _WOKEN)
        elif was_at_rest:
            # Autopilot, a hook or a steer has set the model going again, so its last words were no answer.
            yield self._step(at, "")

    def _usage(self, usage: JsonObject, at: float | None) -> Iterator[Record]:
        is_conversation = usage.text("interactionType") in ("", "conversation-agent", "conversation-user")
        if not is_conversation or not self.memory.get("running"):
            return
        fresh_input = max(0, usage.count("inputTokens") - usage.count("cacheReadTokens"))
        self.memory["tokens"] = self.memory.get("tokens", 0) + fresh_input + usage.count("outputTokens")
        self.memory["cut"] = usage.text("finishReason") == "length"
        yield self._step(at, usage.text("model"))

    def _message(self, message: JsonObject, at: float | None) -> Iterator[Record]:
        calls = message.children("toolRequests")
        text = message.text("content")
        if self.memory.pop("notified", False):
            yield self.unprompted(self.position, at, _WOKEN)
        self.memory["running"] = True
        # After a notification, Copilot itself fetches the result, and records that as a message of the model's.
        is_made_by_cli = "turnId" not in message and "interactionId" not in message and not text and bool(calls)
        if not is_made_by_cli:
            self.memory.setdefault("tokens", message.count("outputTokens"))  # Older releases record no other usage.
            yield self._step(at, message.text("model"))
        if text:
            is_interim = bool(calls) or message.text("phase") == "commentary"
            yield Text(message.text("messageId") or self.position, at, text, interim=is_interim)
        for call in calls:
            yield _tool_call(call, at)
            yield from self._runs.note_call(call, at)
        if not is_made_by_cli and self.memory.get("reply") != "call":
            self.memory["reply"] = "call" if calls else "answer"

    def _notification(self, row: JsonObject) -> Iterator[Record]:
        self.ancestry["may_change"] = True
        is_running = bool(self.memory.get("running"))
        call_id = self._runs.call_of(row.text("data", "kind", "agentId"))
        if call_id is None:
            self.memory["notified"] = not is_running
            return
        self._runs.forget(call_id)
        self.memory["running"] = True
        self.memory.pop("notified", None)
        yield AutoResume(row.text("id") or self.position, row.time("timestamp"), _WOKEN, call_id, absorbed=is_running)

    def _task_complete(self, row: JsonObject) -> Iterator[Record]:
        """In autopilot the model ends its work with a tool, and gives that its answer."""
        data = row.child("data")
        if "success" in data and not data.flag("success"):
            return
        at = row.time("timestamp")
        yield Text(row.text("id") or self.position, at, data.text("summary"))
        yield self._stop(at, Ending.FINISHED, final=False)

    def _error(self, error: JsonObject, at: float | None) -> Record:
        text = error.text("message")
        if text.startswith(_EMPTY_RESPONSE):
            return self._stop(at, Ending.FINISHED)
        fault = Fault(_CAUSES.get(error.text("errorType"), Cause.OTHER), text)
        # Copilot may offer to go on with another model.
        return self._stop(at, Ending.FAILED, final=not error.flag("eligibleForAutoSwitch"), fault=fault)

    def _abort(self, at: float | None) -> Iterator[Record]:
        """The same event is written when someone stops only a background job, after the answer."""
        if self.memory.get("running") or self.memory.get("runs"):
            yield from self._runs.abort(at)
            yield self._stop(at, Ending.INTERRUPTED)


def _tool_call(call: JsonObject, at: float | None) -> ToolCall:
    summary = main_argument(call.child("arguments"))
    return ToolCall(call.text("toolCallId"), at, call.text("name"), summary, edits_of_call(call))


def _tool_result(result: JsonObject, at: float | None) -> Iterator[Record]:
    call_id = result.text("toolCallId")
    output = result.text("result", "content") or result.text("error", "message")
    yield from written(call_id, at, recorded_edits(result), reports_failed_exit(output))
    yield tool_result(call_id, at, output, failed=not result.flag("success"))


def _is_prompt(row: JsonObject) -> bool:
    if row.text("type") != "user.message" or is_subagent_event(row):
        return False
    data = row.child("data")
    source = data.text("source")
    return not data.flag("isAutopilotContinuation") and (not source or source.startswith(_PROMPT_SOURCES))


def _is_marked_as_steering(row: JsonObject) -> bool:
    return row.text("data", "delivery") == "steering"
