"""opencode 2's messages as records. An unfinished response is seen again, and yields only what is new.

The keys of its memory, which ledgers store:

- `told`: the pieces of that response that have been turned into records.
- `open`: whether a turn is running.
- `until`: when the last step ended, if another was to follow.
- `faltered`: whether the last response ended badly, which the turn's end must not overrule.
- `cut`: the id of a response that was cut short, whose text the next one continues.
- `agents`: the call of each subagent that runs in the background, by its session.
"""

import zlib
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from fleetview.agents.opencode.decoder import fresh_tokens, is_first_time, steers
from fleetview.agents.opencode.edits import written_by
from fleetview.agents.opencode.tables import address_of
from fleetview.agents.opencode.v2 import subagents
from fleetview.agents.opencode.v2.endings import ending_of_response, ending_of_turn
from fleetview.agents.opencode.v2.store import Message, Store
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.agents.toolkit.tools import tool_call, tool_result
from fleetview.core.model.records import AutoResume, Ending, Note, Prompt, Record, Step, SubagentUpdate, Text
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line

_BOOKKEEPING = {"system", "skill", "agent-switched", "model-switched", "location-switched"}
KINDS = {"user", "assistant", "idle", "synthetic", "shell", "compaction", *_BOOKKEEPING}


class MessageDecoder:
    """Decodes the messages of one session, in order."""

    def __init__(
        self, store: Store, session_id: str, memory: dict[str, Any], summarise: Callable[[str], TranscriptSummary]
    ) -> None:
        """`summarise` gives the summary of a subagent's session from its id."""
        self.memory = memory
        self._store = store
        self._session_id = session_id
        self._summarise = summarise

    def decode(self, message: Message, is_final: bool) -> Iterator[Record]:
        """`is_final` says that the message will change no more."""
        match message.kind:
            case "user":
                yield self._prompt(message)
            case "assistant":
                yield from self._response(message, is_final)
            case "idle":
                yield from self._end_turn(message)
            case "synthetic":
                yield from self._notice(message)
            case "shell":
                yield Note(message.created_at, f"!{one_line(message.data.text('command'))}")
            case "compaction":
                yield Note(message.created_at, "Compaction")
        if is_final:
            self.memory["told"] = []

    def _open_turn(self) -> None:
        self.memory.update(open=True, until=None, faltered=False, cut=None)

    def _prompt(self, message: Message) -> Prompt:
        is_steering = steers(self.memory.get("until"), message.created_at)
        if not is_steering:
            self._open_turn()
        return Prompt(self._store.original_id(message), message.created_at, message.data.text("text"), is_steering)

    def _resume(self, message: Message, text: str, subagent: str | None = None) -> AutoResume:
        self._open_turn()
        return AutoResume(self._store.original_id(message), message.created_at, text, subagent)

    def _end_turn(self, idle: Message) -> Iterator[Record]:
        stop = ending_of_turn(idle)
        is_overruled = stop.ending is Ending.FINISHED and self.memory.get("faltered")
        if self.memory.get("open") and not is_overruled:
            yield stop
        self.memory.update(open=False, until=None)

    def _notice(self, message: Message) -> Iterator[Record]:
        """Words that opencode itself puts to the model."""
        details = message.data.child("metadata")
        if details.text("notice") == "restart":
            # The turn has failed with its server, as whoever was watching has been told already.
            yield self._resume(message, "opencode went on after its server restarted")
            return
        child_id = details.text("childID")
        call_id = self.memory.get("agents", {}).pop(child_id, None)
        if call_id is None:
            return
        run = Subagent(call_id, transcript=address_of(self._store.path, child_id))
        run = subagents.ended_run(run, details.text("state"), message.data.text("text"), self._summarise(child_id))
        yield SubagentUpdate(message.created_at, run)
        text = f"Subagent ended: {one_line(message.data.text('description'))}"
        if self.memory.get("until") is None:
            yield self._resume(message, text, call_id)
        else:
            yield AutoResume(self._store.original_id(message), message.created_at, text, call_id, absorbed=True)

    def _response(self, message: Message, is_final: bool) -> Iterator[Record]:
        if not self.memory.get("open"):
            yield self._resume(message, "opencode went on by itself")
        if is_first_time(self.memory, "step"):
            self.memory.update(until=None, faltered=False)
            yield _step(message, message.created_at)
        content = self._store.content(message)
        for index, part in enumerate(content):
            if part.text("type") == "tool":
                yield from self._tool(part)
            elif part.text("type") == "text":
                yield from self._text(message, index, part.text("text"))
        if message.completed_at and is_first_time(self.memory, f"end:{message.completed_at}"):
            yield from self._end_response(message, content)
        if is_final:
            is_cut = message.data.text("finish") == "length" or "retry" in message.data
            self.memory["cut"] = self._text_id(message) if is_cut else None

    def _end_response(self, message: Message, content: list[JsonObject]) -> Iterator[Record]:
        yield _step(message, message.completed_at)
        stop = ending_of_response(message, content)
        self.memory["until"] = running_until(message, content)
        self.memory["faltered"] = stop is not None and stop.ending is not Ending.FINISHED
        if stop:
            yield stop

    def _text_id(self, message: Message) -> str:
        return str(self.memory.get("cut") or message.id)

    def _text(self, message: Message, index: int, text: str) -> Iterator[Record]:
        """A text that is still streaming is empty. A retry can put another in its place."""
        if text and is_first_time(self.memory, f"{index}:{zlib.crc32(text.encode())}"):
            yield Text(self._text_id(message), message.data.time("time", "streamed") or message.created_at, text)

    def _tool(self, part: JsonObject) -> Iterator[Record]:
        state = part.child("state")
        status = state.text("status")
        if status == "streaming":
            return
        call_id = part.text("id")
        if is_first_time(self.memory, call_id):
            yield tool_call(call_id, part.time("time", "created"), part.text("name"), state.child("input"))
        is_subagent = part.text("name") == subagents.TOOL
        child_id = self._child_of(part) if is_subagent else ""
        if is_subagent and is_first_time(self.memory, f"{call_id}:{child_id}"):
            yield SubagentUpdate(part.time("time", "created"), self._run(part, child_id))
        if status in ("completed", "error") and is_first_time(self.memory, f"{call_id}:result"):
            ended_at = part.time("time", "completed")
            output = state.text("error", "message") or state.prose("content")
            yield from written_by(call_id, ended_at, part.text("name"), state)
            yield tool_result(call_id, ended_at, output, status == "error")
            if is_subagent:
                yield SubagentUpdate(ended_at, self._run_after_call(part, child_id, output))

    def _child_of(self, call: JsonObject) -> str:
        state = call.child("state")
        named = state.text("metadata", "sessionID") or state.text("input", "sessionID")
        if named:
            return named
        since = call.time("time", "created") or 0.0
        return self._store.child_with_task(self._session_id, state.text("input", "prompt"), since) or ""

    def _run(self, call: JsonObject, child_id: str) -> Subagent:
        description = one_line(call.text("state", "input", "description"))
        transcript = address_of(self._store.path, child_id) if child_id else None
        return Subagent(call.text("id"), description, transcript=transcript)

    def _run_after_call(self, call: JsonObject, child_id: str, output: str) -> Subagent:
        run = self._run(call, child_id)
        status = call.text("state", "status")
        if status == "completed" and call.text("state", "metadata", "status") == "running":
            self.memory.setdefault("agents", {})[child_id] = run.id
            return replace(run, awaited=True)
        return subagents.ended_run(run, status, output, self._summarise(child_id))


def running_until(response: Message, content: list[JsonObject]) -> float | None:
    """When a step ended, if it left its turn running."""
    return None if ending_of_response(response, content) else response.completed_at


def _step(message: Message, at: float | None) -> Step:
    model = message.data.child("model")
    return Step(message.id, at, model.text("id") or None, fresh_tokens(message.data), model.text("providerID") or None)
