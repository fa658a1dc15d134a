"""opencode's messages and their parts as records. An unfinished message is seen again, and yields only what is new.

Its memory: `told`, what has been passed on of that message; `open`, whether a turn is running; `until`, when the last
step ended if another was to follow; `shell`, whether the next response is a user's own shell command.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from fleetview.agents.opencode.endings import ending_of
from fleetview.agents.opencode.store import Message, Part, Store, address
from fleetview.agents.toolkit.decoder import summary_of, tool_call, tool_result
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gist import Gist, finished
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import AutoResume, Note, Prompt, Record, Step, SubagentUpdate, Text
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line

_SHELL_ESCAPE = "The following tool was executed by the user"
_BETWEEN_STEPS = 1.0


def _is_spoken(part: Fields) -> bool:
    return part.text("type") == "text" and bool(part.text("text")) and not part.flag("synthetic")


def prompt_text(parts: list[Part]) -> str:
    typed = (part.data for part in parts if _is_spoken(part.data))
    delegated = (part.data.text("prompt") for part in parts if part.data.text("type") == "subtask")
    return "\n\n".join([*(part.text("text") for part in typed), *delegated]).strip()


def running_until(response: Fields, parts: list[Part]) -> float | None:
    """When a step ended, if it left its turn running."""
    return None if ending_of(response, parts) else response.time("time", "completed")


def steers(until: float | None, prompt_at: float) -> bool:
    return until is not None and prompt_at <= until + _BETWEEN_STEPS


class MessageDecoder:
    def __init__(self, store: Store, memory: dict[str, Any], run_of: Callable[[str], Gist]) -> None:
        self.memory = memory
        self._store = store
        self._run_of = run_of

    def decode(self, message: Message, parts: list[Part], is_final: bool) -> Iterator[Record]:
        role = message.data.text("role")
        if role == "user" and is_final:
            yield from self._request(message, parts)
        elif role == "assistant":
            yield from self._response(message, parts, is_final)
        if is_final:
            self.memory["told"] = []

    def _is_news(self, key: str) -> bool:
        told = self.memory.setdefault("told", [])
        if key in told:
            return False
        told.append(key)
        return True

    def _request(self, message: Message, parts: list[Part]) -> Iterator[Record]:
        at = message.key[0] / 1000
        self.memory["shell"] = any(part.data.text("text") == _SHELL_ESCAPE for part in parts)
        if text := prompt_text(parts):
            self.memory["open"] = True
            yield Prompt(self._store.original_id(message), at, text, steering=steers(self.memory.get("until"), at))
        elif any(part.data.text("type") == "compaction" for part in parts):
            yield Note(at, "Conversation compacted")

    def _response(self, message: Message, parts: list[Part], is_final: bool) -> Iterator[Record]:
        data, began = message.data, message.key[0] / 1000
        is_summary = data.flag("summary")
        if self.memory.get("shell"):
            yield from (Note(began, f"!{summary_of(part.data.child('state', 'input'))}") for part in parts if is_final)
            return
        if not self.memory.get("open"):
            if is_summary:
                return
            self.memory["open"] = True
            yield AutoResume(self._store.original_id(message), began, "opencode went on by itself")
        if self._is_news("step"):
            yield _step(message, began)
        for part in () if is_summary else parts:
            yield from self._part(message, part, is_final)
        if is_final:
            yield from self._close(message, parts)

    def _close(self, message: Message, parts: list[Part]) -> Iterator[Record]:
        self.memory["until"] = running_until(message.data, parts)
        if at := message.data.time("time", "completed"):
            yield _step(message, at)
        if stop := ending_of(message.data, parts):
            self.memory["open"] = not stop.final
            yield stop

    def _part(self, message: Message, part: Part, is_final: bool) -> Iterator[Record]:
        data = part.data
        if data.text("type") == "tool":
            yield from self._tool(data, data.text("callID") or part.id)
        # A part that is still streaming holds no text.
        elif _is_spoken(data) and (is_final or "end" in data.child("time")) and self._is_news(part.id):
            yield Text(message.key[1], data.time("time", "end") or message.key[0] / 1000, data.text("text"))

    def _tool(self, part: Fields, call_id: str) -> Iterator[Record]:
        state, is_task = part.child("state"), part.text("tool") == "task"
        status, began, ended = state.text("status"), state.time("time", "start"), state.time("time", "end")
        child = state.text("metadata", "sessionId")
        run = Subagent(
            call_id, one_line(state.text("input", "description")), state.text("metadata", "model", "modelID") or None
        )
        run = replace(run, transcript=address(self._store.path, child) if child else None)
        if status != "pending" and self._is_news(call_id):
            yield tool_call(call_id, began, part.text("tool"), state.child("input"))
        if is_task and status != "pending" and self._is_news(f"{call_id}:{child}"):
            yield SubagentUpdate(began, run)
        if status in ("completed", "error") and self._is_news(f"{call_id}:result"):
            yield tool_result(call_id, ended, state.text("output") or state.text("error"), status == "error")
            if is_task and not state.flag("metadata", "background"):
                yield SubagentUpdate(ended, _ended(run, state, self._run_of(child)))


def _step(message: Message, at: float) -> Step:
    data, used = message.data, message.data.child("tokens")
    tokens = used.count("input") + used.count("output") + used.count("reasoning") + used.count("cache", "write")
    return Step(message.key[1], at, data.text("modelID") or None, tokens, data.text("providerID") or None)


def _ended(run: Subagent, state: Fields, child: Gist) -> Subagent:
    own = child.verdict(run)
    if own.outcome not in (Outcome.OPEN, Outcome.COMPLETED):
        return own
    if state.text("status") == "error":
        return replace(run, outcome=Outcome.FAILED, error=state.text("error"), partial=child.partial or None)
    _, wrapper, result = state.text("output").partition("<task_result>")
    return finished(run, result.rpartition("</task_result>")[0].strip() if wrapper else state.text("output"))
