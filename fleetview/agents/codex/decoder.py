"""Codex's rollout rows as records.

Prompts and messages are each written twice. The events are used, because the model's own history also holds injected
context and summaries. Releases differ in what they keep: the oldest no start or end of a turn, later ones no errors.

Its memory is of the current turn. The keys, which ledgers store:

- `turn` and `began`: its id, and the time of its first row.
- `framed`: whether a row started it, so that another will end it.
- `announced`: whether a record has opened it.
- `model`, `steps` and `responding`: the model, its responses so far, and whether one is under way.
- `last`: what the last output was, "commentary", "answer" or "call".
- `task`: what the subagent that is being spawned was asked.
- `editing`: the calls that would write files, and of whose end nothing has been recorded.
- `error`: the last error event.
- `full_until` and `refused`: when an allowance that is used up resets, and whether it stopped a response.
"""

import re
from collections.abc import Iterable, Iterator

from fleetview.agents.codex.edits import edits_of_call, edits_of_event, reports_success
from fleetview.agents.codex.faults import failure_in, is_truncation
from fleetview.agents.codex.meters import checksum_of_figures, meters_of
from fleetview.agents.codex.rollouts import find_rollout, time_in_id
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError, rows_with
from fleetview.agents.toolkit.gaps import Continuity
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.tools import main_argument, tool_result
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import (
    Ending,
    Meters,
    Note,
    Prompt,
    Record,
    Step,
    Stop,
    SubagentUpdate,
    Text,
    ToolCall,
    Written,
)
from fleetview.core.model.values import Fault, Meter, Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_BOOKKEEPING = {"session_meta", "world_state", "inter_agent_communication_metadata", "inter_agent_communication"}
_LONGEST_START = 10.0  # seconds from the making of a turn's id to the row that starts it
_START_EVENTS = ("task_started", "turn_started")
_COMPLETION_EVENTS = ("task_complete", "turn_complete")
_END_EVENTS = (*_COMPLETION_EVENTS, "turn_aborted")
_CALL_ITEMS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_OPENING_MARKS = (b'_started"', b'"user_message"', b'"UserMessage"', b'"turn_context"')
_SCRIPTED_COMMAND = re.compile(r'\bcmd"?: ?("(?:[^"\\]|\\.){0,2000}")')
_SCRIPT_CHARACTERS_SEARCHED = 4000


class CodexDecoder(Decoder):
    """Decodes the rollout of a thread, whether a user's or a subagent's."""

    row_keys = ("type", "payload")

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        """A start that a prompt follows. Where no starts are kept, the prompt."""
        is_before_prompt = False
        keeps_starts = True
        for offset, row in rows_with(backwards, *_OPENING_MARKS):
            event = row.child("payload")
            if row.text("type") == "turn_context":
                keeps_starts = "turn_id" in event
            elif event.text("type") in _START_EVENTS and is_before_prompt:
                yield offset
                is_before_prompt = False
            elif _is_prompt(event) and keeps_starts:
                is_before_prompt = True
            elif _is_prompt(event):
                yield offset

    def continuity(self, row: JsonObject) -> Continuity:
        """Also begins the turn that a row names, if the row that started it is lost."""
        if not self.memory.get("framed"):
            return Continuity.UNKNOWN
        payload = row.child("payload")
        turn_id = payload.text("turn_id") or payload.text("internal_chat_message_metadata_passthrough", "turn_id")
        if not turn_id:
            return Continuity.UNKNOWN
        if turn_id == self.memory.get("turn"):
            return Continuity.SAME_TURN if self.memory.get("announced") else Continuity.UNKNOWN
        # Other rows, such as the end of a command that was left running, may be written after their turn.
        is_of_running_turn = (
            row.text("type") == "turn_context"
            or payload.text("type") in _END_EVENTS
            or payload.text("item", "type") in ("UserMessage", "AgentMessage", "Plan")
        )
        if not is_of_running_turn:
            return Continuity.UNKNOWN
        self._begin_turn(turn_id, row.time("timestamp"), is_framed=True)
        return Continuity.BROKEN

    def survives_loss(self, remnant: JsonObject) -> bool:
        return (
            remnant.text("type") in ("response_item", "token_usage_record", "compacted", *_BOOKKEEPING)
            or remnant.text("payload", "type") in ("agent_message", "token_count")
            or remnant.text("payload", "item", "type") in ("AgentMessage", "CommandExecution")
        )

    def decode(self, row: JsonObject) -> Iterable[Record]:
        kind = row.text("type")
        payload = row.child("payload")
        at = row.time("timestamp")
        if kind in ("event_msg", "response_item") and not payload.text("type"):
            raise MisshapenRowError
        match kind:
            case "event_msg":
                return self._event(payload, at)
            case "response_item":
                return self._response_item(payload, at)
            case "token_usage_record":
                return self._usage(payload.child("usage"), at)
            case "compacted":
                return [Note(at, "Conversation compacted")]
            case "turn_context":
                self.memory["model"] = payload.text("model")
            case _ if kind not in _BOOKKEEPING:
                raise UnknownRowError
        return ()

    def _event(self, event: JsonObject, at: float | None) -> Iterable[Record]:
        kind = event.text("type")
        if kind in _START_EVENTS:
            self._begin_turn(event.text("turn_id") or self.position, at, is_framed=True)
        elif kind in _END_EVENTS:
            return self._end_turn(event, at)
        elif kind == "item_completed":
            return self._completed_item(event.child("item"), at)
        elif kind == "user_message":
            return [self._prompt(event.text("message"), at)]
        elif kind == "agent_message":
            return self._message(event.text("message"), event.text("phase"), at)
        elif kind == "patch_apply_end":
            return self._written(event.text("call_id"), event, at)
        elif kind == "token_count":
            return self._token_count(event, at)
        elif kind == "error":
            self.memory["error"] = one_line(event.text("message"))
        return ()

    def _completed_item(self, item: JsonObject, at: float | None) -> Iterable[Record]:
        match item.text("type"):
            case "UserMessage":
                return [self._prompt(item.prose("content"), at)]
            case "AgentMessage" | "Plan":
                return self._message(item.prose("content") or item.text("text"), item.text("phase"), at)
            case "CommandExecution" if item.text("source") == "user_shell":
                words = item.texts("command")
                typed = words[-1] if words else ""
                return [Note(at, f"!{typed}")]
            case "FileChange" | "CommandExecution":
                return self._written(item.text("id"), item, at)
            case "SubAgentActivity" if item.text("kind") == "started":
                name = item.text("agent_path").rpartition("/")[2]
                return [self._spawned(item.text("agent_thread_id"), name, item.text("model"), at)]
        return ()

    def _response_item(self, item: JsonObject, at: float | None) -> Iterator[Record]:
        kind = item.text("type")
        call_id = item.text("call_id") or self.position
        if kind in _CALL_ITEMS:
            yield from self._begin_response(at)
            self.memory["last"] = "call"
            edits = edits_of_call(item)
            if edits:
                self.memory.setdefault("editing", []).append(call_id)
            yield ToolCall(call_id, at, item.text("name") or kind.removesuffix("_call"), _call_summary(item), edits)
            if item.text("name") == "spawn_agent":
                self.memory["task"] = one_line(JsonObject.parse(item.text("arguments")).text("message"))
        elif kind.endswith("_call_output"):
            output = item.prose("output")
            if self._ends_editing(call_id) and not reports_success(output):
                yield Written(call_id, at, ())
            yield tool_result(call_id, at, output)
            if "task" in self.memory:
                spawned = JsonObject.parse(output)
                if spawned.text("agent_id"):
                    yield self._spawned(spawned.text("agent_id"), spawned.text("nickname"), "", at)

    def _written(self, event_id: str, event: JsonObject, at: float | None) -> Iterator[Record]:
        """The event of a direct call has that call's id. One of a script has an id of its own."""
        edits = edits_of_event(event)
        if self._ends_editing(event_id) or edits:
            yield Written(event_id or self.position, at, edits)

    def _ends_editing(self, call_id: str) -> bool:
        if call_id not in self.memory.get("editing", ()):
            return False
        self.memory["editing"].remove(call_id)
        return True

    def _spawned(self, thread_id: str, name: str, model: str, at: float | None) -> SubagentUpdate:
        """Its end is left to `follow_up`, because the parent's rollout does not record a failure."""
        description = self.memory.pop("task", "") or name
        transcript = find_rollout(self.path, thread_id)
        return SubagentUpdate(at, Subagent(thread_id, description, model or None, transcript=transcript))

    def _begin_turn(self, turn_id: str, at: float | None, is_framed: bool) -> None:
        figures = self.memory.get("figures")
        self.memory = {"turn": turn_id, "began": at, "framed": is_framed, "model": self.memory.get("model", "")}
        if figures:
            self.memory["figures"] = figures

    def _announce_turn(self) -> tuple[str, float | None]:
        """The turn's id and time. The time in the id survives a fork, which stamps the rows that it copies afresh."""
        self.memory["announced"] = True
        turn_id = self.memory.setdefault("turn", self.position)
        return turn_id, time_in_id(turn_id) or self.memory.get("began")

    def _prompt(self, text: str, at: float | None) -> Prompt:
        if not self.memory.get("framed"):
            self._begin_turn(self.position, at, is_framed=False)
        if self.memory.get("announced"):
            return Prompt(self.position, at, text, steering=True)
        turn_id, began_at = self._announce_turn()
        return Prompt(turn_id, began_at, text)

    def _step(self, at: float | None, tokens: int = 0) -> Step:
        step_id = f"{self.memory.get('turn')}:{self.memory.get('steps', 0)}"
        return Step(step_id, at, self.memory.get("model") or None, tokens)

    def _begin_response(self, at: float | None) -> Iterator[Record]:
        """Open the turn and the step, where they are not open yet."""
        if not self.memory.get("announced"):
            turn_id, began_at = self._announce_turn()
            yield self.unprompted(turn_id, began_at, "Codex started a turn by itself")
        if not self.memory.get("responding"):
            self.memory["responding"] = True
            self.memory["steps"] = self.memory.get("steps", 0) + 1
            yield self._step(at)

    def _message(self, text: str, phase: str, at: float | None) -> Iterator[Record]:
        if not text.strip():
            return
        yield from self._begin_response(at)
        if phase == "commentary":
            self.memory["last"] = "commentary"
            yield Text(self.position, at, text, interim=True)
        else:
            self.memory["last"] = "answer"
            yield Text(self._step(at).id, at, text)
            yield from self._presumed_end(at)

    def _presumed_end(self, at: float | None) -> Iterator[Record]:
        """Where no row will end the turn, an answer may be its end."""
        if not self.memory.get("framed") and self.memory.get("last") == "answer":
            yield Stop(at, Ending.FINISHED, final=False)

    def _usage(self, usage: JsonObject, at: float | None) -> Iterator[Record]:
        """The count of tokens ends a response."""
        if not usage or not self.memory.get("responding"):
            return
        del self.memory["responding"]
        fresh_input = max(0, usage.count("input_tokens") - usage.count("cached_input_tokens"))
        yield self._step(at, fresh_input + usage.count("output_tokens"))
        yield from self._presumed_end(at)

    def _token_count(self, event: JsonObject, at: float | None) -> Iterator[Record]:
        limits = event.child("rate_limits")
        meters = meters_of(limits, at)
        resets = [meter.resets_at for meter in meters if meter.used_percent >= 100 and meter.resets_at]
        is_served = self.memory.get("responding") or limits.flag("credits", "has_credits")
        self.memory["full_until"] = max(resets, default=None)
        self.memory["refused"] = bool(resets) and not is_served
        yield from self._usage(event.child("info", "last_token_usage"), at)
        if meters and self._is_new_reading(meters):
            yield Meters(at, meters)

    def _is_new_reading(self, meters: tuple[Meter, ...]) -> bool:
        """Codex repeats its last figures after a request that brought none, and a fork dates its copies afresh."""
        figures = checksum_of_figures(meters)
        is_repeat = figures == self.memory.get("figures") and not self.memory.get("steps")
        self.memory["figures"] = figures
        first_began_at = time_in_id(self.memory.get("turn", ""))
        is_copy = first_began_at is not None and (self.memory.get("began") or 0) - first_began_at > _LONGEST_START
        return not is_repeat and not is_copy

    def _end_turn(self, event: JsonObject, at: float | None) -> Iterator[Record]:
        answer = event.text("last_agent_message")
        is_all_that_is_left = self.is_after_gap and bool(answer)
        # A compaction or a shell escape is written as a turn too, and counts only if it fails.
        if self.memory.get("announced") or "error" in event or is_all_that_is_left:
            if not self.memory.get("steps") and event.text("type") in _COMPLETION_EVENTS:
                yield from self._begin_response(at)  # so that a failure can name the model
            if answer and self.memory.get("last") not in ("answer", "call"):
                yield Text(self.position, at, answer)
            yield self._stop(event, at)
        self._begin_turn(self.position, self.memory.get("began"), is_framed=False)

    def _stop(self, event: JsonObject, at: float | None) -> Stop:
        reset_at = self.memory.get("full_until")
        if event.text("type") == "turn_aborted":
            return Stop(at, Ending.INTERRUPTED)
        if "error" in event:
            return failure_in(event.child("error"), at, reset_at)
        if event.text("last_agent_message") or "root_turn_id" in event:
            return Stop(at, Ending.FINISHED)
        # This release records no errors, so a turn without an answer may have failed, and only the screen says how.
        if self.memory.get("refused"):
            fault = Fault(Cause.SPENT, "Codex recorded its usage limit as reached", reset_at)
            return Stop(at, Ending.FAILED, fault=fault)
        if is_truncation(self.memory.get("error") or ""):
            return Stop(at, Ending.CUT_OFF)
        if self.memory.get("error"):
            return Stop(at, Ending.FAILED, fault=Fault(Cause.OTHER, self.memory["error"]))
        return Stop(at, Ending.FINISHED, final=False)


def _is_prompt(event: JsonObject) -> bool:
    return event.text("type") == "user_message" or event.text("item", "type") == "UserMessage"


def _call_summary(call: JsonObject) -> str:
    """The `exec` tool takes a script, which most often runs one command."""
    script = call.text("input")
    command = _SCRIPTED_COMMAND.search(script[:_SCRIPT_CHARACTERS_SEARCHED])
    if command:
        return main_argument(JsonObject.parse(f'{{"cmd": {command[1]}}}')) or one_line(script)
    return one_line(script) or main_argument(JsonObject.parse(call.text("arguments")) or call.child("action"))
