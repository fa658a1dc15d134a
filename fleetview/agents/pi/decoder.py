"""Pi's transcript rows as records.

Rows are taken in the order of the file, whichever branch of the conversation they are on: an abandoned turn was
still a turn. The keys of its memory, which ledgers store:

- `open`: whether a turn is running.
- `tool_at`: the time of a tool result that the model has yet to see.
- `calls`: the subagent calls that have no result.
- `editing`: the file of each edit that has no result, by the id of its call.

Its ancestry holds the turn's lineage, and the id of the last `torn_response`.
"""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from fleetview.agents.pi import runs
from fleetview.agents.pi.edits import recorded_hunks
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError
from fleetview.agents.toolkit.gaps import Continuity, Lineage
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.tools import tool_call, tool_result
from fleetview.core.changes.hunks import change_of
from fleetview.core.model.changes import FileStatus
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Note, Prompt, Record, Step, Stop, SubagentUpdate, Text, Written
from fleetview.core.model.values import Fault, Subagent, vanished_run
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_BOOKKEEPING = {
    "branch_summary",
    "context_edit",
    "custom",
    "custom_message",
    "label",
    "model_change",
    "session",
    "session_info",
    "thinking_level_change",
    "usage",
}
_OUTPUT_ROLES = ("assistant", "toolResult")
_SILENT_ROLES = ("system", "custom", "branchSummary", "compactionSummary")
_FRESH_TOKENS = ("input", "output", "cacheWrite")

# Pi hands over a steering prompt as soon as a tool returns. A later one follows a crash at that very point.
_STEERING_SECONDS = 2.0


class PiDecoder(Decoder):
    """Decodes the transcript of a conversation."""

    follows_subagents: ClassVar[bool] = True

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        # Whether these prompts steer a turn or open one depends on the message before them.
        undecided: list[tuple[int, float | None]] = []
        for line in backwards:
            mark = b'"role"' if undecided else b'"user"'
            if not line.data or mark not in line.data:
                continue
            row = JsonObject.parse(line.data)
            role = row.text("message", "role")
            if role == "user":
                undecided.append((line.start, row.time("timestamp")))
            elif role in _OUTPUT_ROLES:
                result_at = row.time("timestamp") if role == "toolResult" else None
                for offset, prompt_at in undecided:
                    if not _steers(result_at, prompt_at):
                        yield offset
                undecided = []
        for offset, _ in undecided:
            yield offset

    def continuity(self, row: JsonObject) -> Continuity:
        row_id = row.text("id")
        parent_id = row.text("parentId")
        lineage = Lineage(self.ancestry)
        if not parent_id:
            lineage.forget()
            return Continuity.UNKNOWN
        role = row.text("message", "role")
        continuity = lineage.judge(parent_id)
        if role == "toolResult" and parent_id == self.ancestry.get("torn_response"):
            continuity = Continuity.SAME_TURN
        if continuity is Continuity.SAME_TURN:
            lineage.add(row_id)
            return continuity
        if role not in _OUTPUT_ROLES:
            return Continuity.UNKNOWN
        lineage.restart(row_id)
        return continuity

    def survives_loss(self, remnant: JsonObject) -> bool:
        row_id = remnant.text("id")
        role = remnant.text("message", "role")
        lineage = Lineage(self.ancestry)
        if role not in (*_OUTPUT_ROLES, *_SILENT_ROLES) and remnant.text("type") not in _BOOKKEEPING:
            lineage.discard(row_id)
            return False
        if lineage.judge(remnant.text("parentId")) is Continuity.SAME_TURN:
            if role == "assistant":
                # It may have ended the turn. Only the result of a call that it made shows otherwise.
                self.ancestry["torn_response"] = row_id
            else:
                lineage.add(row_id)
        return True

    def stand_in(self, row: JsonObject) -> dict[str, str] | None:
        if "parentId" not in row:
            return None
        return {"type": "custom", "id": row.text("id")}

    def decode(self, row: JsonObject) -> Iterable[Record]:
        kind = row.text("type")
        at = row.time("timestamp")
        if kind == "message":
            return self._message(row.text("id") or self.position, at, row.child("message"))
        if kind == "compaction":
            return [Note(at, "Conversation compacted")]
        if kind not in _BOOKKEEPING:
            raise UnknownRowError
        return ()

    def _message(self, row_id: str, at: float | None, message: JsonObject) -> Iterable[Record]:
        match message.text("role"):
            case "user":
                return self._prompt(row_id, at, message.prose("content"))
            case "assistant":
                return self._response(row_id, at, message)
            case "toolResult":
                return self._tool_result(at, message)
            case "bashExecution":
                return [Note(at, f"!{message.text('command')}")]
            case "":
                raise MisshapenRowError
            case role if role not in _SILENT_ROLES:
                raise UnknownRowError
        return ()

    def _prompt(self, row_id: str, at: float | None, text: str) -> Iterator[Record]:
        for call_id in self.memory.pop("calls", ()):
            yield SubagentUpdate(at, vanished_run(Subagent(call_id)))
        self.memory.pop("editing", None)
        self.memory["open"] = True
        is_steering = _steers(self.memory.get("tool_at"), at)
        if not is_steering:
            Lineage(self.ancestry).restart(row_id)
        yield Prompt(row_id, at, text, steering=is_steering)

    def _response(self, row_id: str, at: float | None, message: JsonObject) -> Iterator[Record]:
        if not self.memory.get("open"):
            yield self.unprompted(row_id, at, "An extension started a turn")
        tokens = sum(message.count("usage", kind) for kind in _FRESH_TOKENS)
        yield Step(row_id, at, message.text("model") or None, tokens, message.text("provider") or None)
        calls = [block for block in message.children("content") if block.text("type") == "toolCall"]
        stop = _stop_of(message, at, has_calls=bool(calls))
        self.memory["open"] = stop is None or not stop.final
        self.memory["tool_at"] = None
        text = message.prose("content")
        if text:
            yield Text(row_id, at, text, interim=bool(calls))
        if stop:
            yield stop
            return
        for call in calls:
            yield from self._tool_call(call, at)

    def _tool_call(self, call: JsonObject, at: float | None) -> Iterator[Record]:
        call_id = call.text("id")
        yield tool_call(call_id, at, call.text("name"), call.child("arguments"))
        if call.text("name").lower() == "edit":
            self.memory.setdefault("editing", {})[call_id] = call.text("arguments", "path")
        task = call.text("arguments", "task")
        if self.follows_subagents and call.text("name") == runs.TOOL and task:
            self.memory.setdefault("calls", []).append(call_id)
            yield SubagentUpdate(at, Subagent(call_id, one_line(task)))

    def _tool_result(self, at: float | None, message: JsonObject) -> Iterator[Record]:
        call_id = message.text("toolCallId")
        self.memory["tool_at"] = at
        path = self.memory.get("editing", {}).pop(call_id, "")
        hunks = recorded_hunks(message.text("details", "diff")) if path else ""
        if hunks and not message.flag("isError"):
            yield Written(call_id, at, (change_of(path, FileStatus.MODIFIED, hunks),))
        yield tool_result(call_id, at, message.prose("content"), message.flag("isError"))
        if call_id in self.memory.get("calls", ()):
            self.memory["calls"].remove(call_id)
            yield SubagentUpdate(at, runs.reported_run(self.path, Subagent(call_id), message, _ChildDecoder))


class _ChildDecoder(PiDecoder):
    """Follows no further runs, so that logs which name each other cannot lead in a circle."""

    follows_subagents = False


def _steers(result_at: float | None, prompt_at: float | None) -> bool:
    """Whether a prompt joins the turn whose tool result it follows."""
    return result_at is not None and prompt_at is not None and prompt_at - result_at < _STEERING_SECONDS


def _stop_of(message: JsonObject, at: float | None, has_calls: bool) -> Stop | None:
    """No row says whether Pi will retry an error or compact after a cut, so neither is final."""
    match message.text("stopReason"):
        case "error":
            text = message.text("errorMessage")
            cause = Cause.LOGIN if text.startswith("401") else Cause.OTHER
            return Stop(at, Ending.FAILED, final=False, fault=Fault(cause, text))
        case "aborted":
            return Stop(at, Ending.INTERRUPTED)
        case "length" if not has_calls:
            return Stop(at, Ending.CUT_OFF, final=False)
        case "stop" if not has_calls:
            return Stop(at, Ending.FINISHED)
    return None
