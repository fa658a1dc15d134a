"""Codex's rollout rows as records.

Prompts and messages are each written twice. The events are used, because the model's own history also holds injected
context and summaries. Releases differ in what they keep: the oldest no start or end of a turn, later ones no errors.

Its memory is of the current turn: its id (`turn`) and the time of its first row (`began`); whether it has been
`announced` by a prompt; the `model`; the `steps` so far, and whether one is `responding`; what the `last` output was;
and when an allowance that is used up resets (`full_until`).
"""

import re
from collections.abc import Iterable, Iterator

from fleetview.agents.codex.faults import failure, meters_of
from fleetview.agents.codex.rollouts import born_at, find_rollout
from fleetview.agents.toolkit.decoder import (
    Decoder,
    MisshapenRowError,
    UnknownRowError,
    rows_with,
    summary_of,
    tool_result,
)
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gaps import Continuity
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
)
from fleetview.core.model.values import Fault, Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_BOOKKEEPING = {"session_meta", "world_state", "inter_agent_communication_metadata", "inter_agent_communication"}
_STARTS, _ENDS = ("task_started", "turn_started"), ("task_complete", "turn_complete")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_SCRIPTED_COMMAND = re.compile(r'\bcmd"?: ?("(?:[^"\\]|\\.){0,2000}")')


def _is_prompt(event: Fields) -> bool:
    return event.text("type") == "user_message" or event.text("item", "type") == "UserMessage"


class CodexDecoder(Decoder):
    row_keys = ("type", "payload")

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        """A start that a prompt follows. Where no starts are kept, the prompt."""
        prompt, is_bare = None, False
        marks = (b'_started"', b'"user_message"', b'"UserMessage"', b'"turn_context"')
        for offset, row in rows_with(backwards, *marks):
            event = row.child("payload")
            if row.text("type") == "turn_context":
                is_bare = "turn_id" not in event
            elif event.text("type") in _STARTS and prompt is not None:
                yield offset
                prompt = None
            elif _is_prompt(event) and is_bare:
                yield offset
            elif _is_prompt(event):
                prompt = offset

    def continuity(self, row: Fields) -> Continuity:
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
            or payload.text("type") in (*_ENDS, "turn_aborted")
            or payload.text("item", "type") in ("UserMessage", "AgentMessage", "Plan")
        )
        if not is_of_running_turn:
            return Continuity.UNKNOWN
        self._begin(turn_id, row.time("timestamp"), is_framed=True)
        return Continuity.BROKEN

    def survives_loss(self, remnant: Fields) -> bool:
        return (
            remnant.text("type") in ("response_item", "token_usage_record", "compacted", *_BOOKKEEPING)
            or remnant.text("payload", "type") in ("agent_message", "token_count")
            or remnant.text("payload", "item", "type") in ("AgentMessage", "CommandExecution")
        )

    def decode(self, row: Fields) -> Iterable[Record]:
        kind, payload, at = row.text("type"), row.child("payload"), row.time("timestamp")
        if kind in ("event_msg", "response_item") and not payload.text("type"):
            raise MisshapenRowError
        match kind:
            case "event_msg":
                return self._event(payload, at)
            case "response_item":
                return self._item(payload, at)
            case "token_usage_record":
                return self._usage(payload.child("usage"), at)
            case "compacted":
                return [Note(at, "Conversation compacted")]
            case "turn_context":
                self.memory["model"] = payload.text("model")
            case _ if kind not in _BOOKKEEPING:
                raise UnknownRowError
        return ()

    def _event(self, event: Fields, at: float | None) -> Iterable[Record]:
        kind = event.text("type")
        if kind in _STARTS:
            self._begin(event.text("turn_id") or self.position, at, is_framed=True)
        elif kind in _ENDS or kind == "turn_aborted":
            return self._end(event, at)
        elif kind == "item_completed":
            return self._completed(event.child("item"), at)
        elif kind == "user_message":
            return self._prompt(event.text("message"), at)
        elif kind == "agent_message":
            return self._message(event.text("message"), event.text("phase"), at)
        elif kind == "token_count":
            return self._counted(event, at)
        elif kind == "error":
            self.memory["error"] = one_line(event.text("message"))
        return ()

    def _completed(self, item: Fields, at: float | None) -> Iterable[Record]:
        match item.text("type"):
            case "UserMessage":
                return self._prompt(item.prose("content"), at)
            case "AgentMessage" | "Plan":
                return self._message(item.prose("content") or item.text("text"), item.text("phase"), at)
            case "CommandExecution" if item.text("source") == "user_shell":
                return [Note(at, f"!{''.join(item.texts('command')[-1:])}")]
            case "SubAgentActivity" if item.text("kind") == "started":
                name = item.text("agent_path").rpartition("/")[2]
                return self._spawned(item.text("agent_thread_id"), name, item.text("model"), at)
        return ()

    def _item(self, item: Fields, at: float | None) -> Iterator[Record]:
        kind, call_id = item.text("type"), item.text("call_id") or self.position
        if kind in _CALLS:
            yield from self._responding(at)
            self.memory["last"] = "call"
            yield ToolCall(call_id, at, item.text("name") or kind.removesuffix("_call"), _summary(item))
            if item.text("name") == "spawn_agent":
                self.memory["task"] = one_line(Fields.parse(item.text("arguments")).text("message"))
        elif kind.endswith("_call_output"):
            output = item.prose("output")
            yield tool_result(call_id, at, output)
            if "task" in self.memory and (spawned := Fields.parse(output)).text("agent_id"):
                yield from self._spawned(spawned.text("agent_id"), spawned.text("nickname"), "", at)

    def _spawned(self, thread_id: str, name: str, model: str, at: float | None) -> Iterator[Record]:
        """Its end is left to `follow_up`, because the parent's rollout does not record a failure."""
        description = self.memory.pop("task", "") or name
        yield SubagentUpdate(
            at, Subagent(thread_id, description, model or None, transcript=find_rollout(self.path, thread_id))
        )

    def _begin(self, turn_id: str, at: float | None, is_framed: bool) -> None:
        self.memory = {"turn": turn_id, "began": at, "framed": is_framed, "model": self.memory.get("model", "")}

    def _announce(self) -> tuple[str, float | None]:
        """The time in the turn's id survives a fork, which stamps the rows that it copies afresh."""
        self.memory["announced"] = True
        turn_id = self.memory.setdefault("turn", self.position)
        return turn_id, born_at(turn_id) or self.memory.get("began")

    def _prompt(self, text: str, at: float | None) -> Iterator[Record]:
        if not self.memory.get("framed"):
            self._begin(self.position, at, is_framed=False)
        if self.memory.get("announced"):
            yield Prompt(self.position, at, text, steering=True)
        else:
            yield Prompt(*self._announce(), text)

    def _step(self, at: float | None, tokens: int = 0) -> Step:
        step_id = f"{self.memory.get('turn')}:{self.memory.get('steps', 0)}"
        return Step(step_id, at, self.memory.get("model") or None, tokens)

    def _responding(self, at: float | None) -> Iterator[Record]:
        if not self.memory.get("announced"):
            yield self.unprompted(*self._announce(), "Codex started a turn by itself")
        if not self.memory.get("responding"):
            self.memory.update(responding=True, steps=self.memory.get("steps", 0) + 1)
            yield self._step(at)

    def _message(self, text: str, phase: str, at: float | None) -> Iterator[Record]:
        if text.strip():
            yield from self._responding(at)
            is_interim = phase == "commentary"
            self.memory["last"] = "commentary" if is_interim else "answer"
            yield Text(self.position if is_interim else self._step(at).id, at, text, is_interim)
            yield from self._presumed_end(at)

    def _presumed_end(self, at: float | None) -> Iterator[Record]:
        if not self.memory.get("framed") and self.memory.get("last") == "answer":
            yield Stop(at, Ending.FINISHED, final=False)

    def _usage(self, usage: Fields, at: float | None) -> Iterator[Record]:
        if usage and self.memory.pop("responding", False):
            fresh = max(0, usage.count("input_tokens") - usage.count("cached_input_tokens"))
            yield self._step(at, fresh + usage.count("output_tokens"))
            yield from self._presumed_end(at)

    def _counted(self, event: Fields, at: float | None) -> Iterator[Record]:
        limits = event.child("rate_limits")
        meters = meters_of(limits, at)
        full = [meter.resets_at for meter in meters if meter.used_percent >= 100 and meter.resets_at]
        self.memory["full_until"] = max(full, default=None)
        self.memory["refused"] = (
            bool(full) and not self.memory.get("responding") and not limits.flag("credits", "has_credits")
        )
        yield from self._usage(event.child("info", "last_token_usage"), at)
        if meters and limits.text("limit_id") in ("", "codex"):
            yield Meters(at, meters)

    def _end(self, event: Fields, at: float | None) -> Iterator[Record]:
        # A compaction or a shell escape is written as a turn too, and counts only if it fails.
        if self.memory.get("announced") or "error" in event or (self.is_after_gap and "last_agent_message" in event):
            if not self.memory.get("steps") and event.text("type") in _ENDS:
                yield from self._responding(at)  # so that a failure can name the model
            answer = event.text("last_agent_message")
            if answer and self.memory.get("last") not in ("answer", "call"):
                yield Text(self.position, at, answer)
            yield self._stop(event, at)
        self._begin(self.position, at=self.memory.get("began"), is_framed=False)

    def _stop(self, event: Fields, at: float | None) -> Stop:
        reset_at = self.memory.get("full_until")
        if event.text("type") == "turn_aborted":
            return Stop(at, Ending.INTERRUPTED)
        if "error" in event:
            return failure(event.child("error"), at, reset_at)
        if event.text("last_agent_message") or "root_turn_id" in event:
            return Stop(at, Ending.FINISHED)
        # This release records no errors, so a turn without an answer may have failed, and only the screen says how.
        if self.memory.get("refused"):
            return Stop(
                at, Ending.FAILED, fault=Fault(Cause.SPENT, "Codex recorded its usage limit as reached", reset_at)
            )
        if self.memory.get("error"):
            return Stop(at, Ending.FAILED, fault=Fault(Cause.OTHER, self.memory["error"]))
        return Stop(at, Ending.FINISHED, final=False)


def _summary(call: Fields) -> str:
    """The `exec` tool takes a script, which most often runs one command."""
    script = call.text("input")
    if found := _SCRIPTED_COMMAND.search(script[:4000]):
        return summary_of(Fields.parse(f'{{"cmd": {found[1]}}}')) or one_line(script)
    return one_line(script) or summary_of(Fields.parse(call.text("arguments")) or call.child("action"))
