"""opencode 1's messages and their parts as records. An unfinished message is seen again, and yields only what is new.

The keys of its memory, which ledgers store:

- `told`: the parts of that message that have been turned into records.
- `open`: whether a turn is running.
- `until`: when the last step ended, if another was to follow.
- `shell`: whether the next response is a user's own shell command.
"""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from fleetview.agents.opencode.edits import written_by
from fleetview.agents.opencode.endings import ending_of
from fleetview.agents.opencode.store import Message, Part, Store
from fleetview.agents.opencode.tables import address_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.subagents import finished_run, went_wrong
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.agents.toolkit.tools import main_argument, tool_call, tool_result
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import AutoResume, Note, Prompt, Record, Step, SubagentUpdate, Text
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line

_SHELL_ESCAPE = "The following tool was executed by the user"
_SECONDS_BETWEEN_STEPS = 1.0


class MessageDecoder:
    """Decodes the messages of one session, in order."""

    def __init__(self, store: Store, memory: dict[str, Any], summarise: Callable[[str], TranscriptSummary]) -> None:
        """`summarise` gives the summary of a subagent's session from its id."""
        self.memory = memory
        self._store = store
        self._summarise = summarise

    def decode(self, message: Message, parts: list[Part], is_final: bool) -> Iterator[Record]:
        """`is_final` says that the message will change no more."""
        if message.role == "user" and is_final:
            yield from self._request(message, parts)
        elif message.role == "assistant" and not self.memory.get("shell"):
            yield from self._response(message, parts, is_final)
        elif message.role == "assistant" and is_final:
            for part in parts:
                yield Note(message.created_at, f"!{main_argument(part.data.child('state', 'input'))}")
        if is_final:
            self.memory["told"] = []

    def _request(self, message: Message, parts: list[Part]) -> Iterator[Record]:
        at = message.created_at
        text = prompt_text(parts)
        self.memory["shell"] = any(part.data.text("text") == _SHELL_ESCAPE for part in parts)
        if text:
            self.memory["open"] = True
            yield Prompt(self._store.original_id(message), at, text, steering=steers(self.memory.get("until"), at))
        elif any(part.kind == "compaction" for part in parts):
            yield Note(at, "Conversation compacted")

    def _response(self, message: Message, parts: list[Part], is_final: bool) -> Iterator[Record]:
        is_compaction = message.data.flag("summary")
        if not self.memory.get("open"):
            if is_compaction:
                return
            self.memory["open"] = True
            yield AutoResume(self._store.original_id(message), message.created_at, "opencode went on by itself")
        if is_first_time(self.memory, "step"):
            yield _step(message, message.created_at)
        if not is_compaction:
            for part in parts:
                yield from self._part(message, part, is_final)
        if is_final:
            yield from self._end_response(message, parts)

    def _end_response(self, message: Message, parts: list[Part]) -> Iterator[Record]:
        self.memory["until"] = running_until(message.data, parts)
        completed_at = message.data.time("time", "completed")
        if completed_at:
            yield _step(message, completed_at)
        stop = ending_of(message.data, parts)
        if stop:
            self.memory["open"] = not stop.final
            yield stop

    def _part(self, message: Message, part: Part, is_final: bool) -> Iterator[Record]:
        if part.kind == "tool":
            yield from self._tool(part)
            return
        # A part that is still streaming holds no text.
        is_written = is_final or "end" in part.data.child("time")
        if _is_visible_text(part) and is_written and is_first_time(self.memory, part.id):
            at = part.data.time("time", "end") or message.created_at
            yield Text(message.id, at, part.data.text("text"))

    def _tool(self, part: Part) -> Iterator[Record]:
        state = part.data.child("state")
        status = state.text("status")
        if status == "pending":
            return
        call_id = part.data.text("callID") or part.id
        is_subagent = part.data.text("tool") == "task"
        child_id = state.text("metadata", "sessionId")
        started_at = state.time("time", "start")
        ended_at = state.time("time", "end")
        if is_first_time(self.memory, call_id):
            yield tool_call(call_id, started_at, part.data.text("tool"), state.child("input"))
        if is_subagent and is_first_time(self.memory, f"{call_id}:{child_id}"):
            yield SubagentUpdate(started_at, self._run(call_id, state))
        if status in ("completed", "error") and is_first_time(self.memory, f"{call_id}:result"):
            yield from written_by(call_id, ended_at, part.data.text("tool"), state)
            yield tool_result(call_id, ended_at, state.text("output") or state.text("error"), status == "error")
            if is_subagent and not state.flag("metadata", "background"):
                run = _ended_run(self._run(call_id, state), state, self._summarise(child_id))
                yield SubagentUpdate(ended_at, run)

    def _run(self, call_id: str, state: JsonObject) -> Subagent:
        child_id = state.text("metadata", "sessionId")
        return Subagent(
            call_id,
            description=one_line(state.text("input", "description")),
            model=state.text("metadata", "model", "modelID") or None,
            transcript=address_of(self._store.path, child_id) if child_id else None,
        )


def is_first_time(memory: dict[str, Any], key: str) -> bool:
    """Whether a part of the message has yet to be turned into a record. It is true once for each key."""
    told = memory.setdefault("told", [])
    if key in told:
        return False
    told.append(key)
    return True


def prompt_text(parts: list[Part]) -> str:
    """What a user typed, followed by any task that it hands straight to a subagent."""
    typed = [part.data.text("text") for part in parts if _is_visible_text(part)]
    delegated = [part.data.text("prompt") for part in parts if part.kind == "subtask"]
    return "\n\n".join(typed + delegated).strip()


def running_until(response: JsonObject, parts: list[Part]) -> float | None:
    """When a step ended, if it left its turn running."""
    if ending_of(response, parts):
        return None
    return response.time("time", "completed")


def steers(until: float | None, prompt_at: float) -> bool:
    """Whether a prompt joins the turn that was running until then."""
    return until is not None and prompt_at <= until + _SECONDS_BETWEEN_STEPS


def _is_visible_text(part: Part) -> bool:
    return part.kind == "text" and bool(part.data.text("text")) and not part.data.flag("synthetic")


def fresh_tokens(response: JsonObject) -> int:
    used = response.child("tokens")
    return used.count("input") + used.count("output") + used.count("reasoning") + used.count("cache", "write")


def _step(message: Message, at: float) -> Step:
    tokens = fresh_tokens(message.data)
    return Step(message.id, at, message.data.text("modelID") or None, tokens, message.data.text("providerID") or None)


def _ended_run(run: Subagent, state: JsonObject, summary: TranscriptSummary) -> Subagent:
    """The subagent's own session says more about a failure than its parent's tool call does."""
    by_own_rows = summary.with_ending(run)
    if went_wrong(by_own_rows):
        return by_own_rows
    if state.text("status") == "error":
        return replace(run, outcome=Outcome.FAILED, error=state.text("error"), partial=summary.partial or None)
    output = state.text("output")
    if "<task_result>" in output:
        output = output.partition("<task_result>")[2].rpartition("</task_result>")[0].strip()
    return finished_run(run, output)
