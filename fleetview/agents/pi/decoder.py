"""Pi's transcript rows as records.

Rows are taken in the order of the file, whichever branch of the conversation they are on: an abandoned turn was
still a turn. Its memory: `open`, whether a turn is running; `tool_at`, the time of a tool result that the model has
yet to see; `calls`, the subagent calls that have no result.
"""

from collections.abc import Iterable, Iterator

from fleetview.agents.pi import runs
from fleetview.agents.toolkit.decoder import (
    Decoder,
    MisshapenRowError,
    UnknownRowError,
    rows_with,
    tool_call,
    tool_result,
)
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gaps import Continuity, Lineage
from fleetview.agents.toolkit.gist import vanished
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Note, Prompt, Record, Step, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Fault, Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_BOOKKEEPING = {"session", "model_change", "thinking_level_change", "session_info", "label", "custom", "usage"}
_BOOKKEEPING |= {"custom_message", "context_edit", "branch_summary"}
_SILENT_ROLES = ("system", "custom", "branchSummary", "compactionSummary")

# Pi hands over a steering prompt as soon as a tool returns. A later one follows a crash at that very point.
_STEERING_SECONDS = 2.0


def _steers(tool_at: float | None, prompt_at: float | None) -> bool:
    return tool_at is not None and prompt_at is not None and prompt_at - tool_at < _STEERING_SECONDS


class PiDecoder(Decoder):
    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        prompts: list[tuple[int, float | None]] = []  # whether they steer depends on the message before them
        for line in backwards:
            for offset, row in rows_with([line], b'"role"' if prompts else b'"user"'):
                role, at = row.text("message", "role"), row.time("timestamp")
                if role == "user":
                    prompts.append((offset, at))
                elif role in ("assistant", "toolResult"):
                    yield from (start for start, asked in prompts if role == "assistant" or not _steers(at, asked))
                    prompts = []
        yield from (start for start, _ in prompts)

    def continuity(self, row: Fields) -> Continuity:
        row_id = row.text("id")
        parent_id = row.text("parentId")
        role = row.text("message", "role")
        lineage = Lineage(self.ancestry)
        if not parent_id:
            lineage.forget()
            return Continuity.UNKNOWN
        continuity = lineage.judge(parent_id)
        if role == "toolResult" and parent_id == self.ancestry.get("torn_response"):
            continuity = Continuity.SAME_TURN
        if continuity is Continuity.SAME_TURN:
            lineage.add(row_id)
            return continuity
        if role not in ("assistant", "toolResult"):
            return Continuity.UNKNOWN
        lineage.restart(row_id)
        return continuity

    def survives_loss(self, remnant: Fields) -> bool:
        row_id = remnant.text("id")
        role = remnant.text("message", "role")
        lineage = Lineage(self.ancestry)
        if role not in ("assistant", "toolResult", *_SILENT_ROLES) and remnant.text("type") not in _BOOKKEEPING:
            lineage.discard(row_id)
            return False
        if lineage.judge(remnant.text("parentId")) is Continuity.SAME_TURN:
            if role == "assistant":
                # It may have ended the turn. Only the result of a call that it made shows otherwise.
                self.ancestry["torn_response"] = row_id
            else:
                lineage.add(row_id)
        return True

    def stand_in(self, row: Fields) -> dict[str, str] | None:
        if "parentId" not in row:
            return None
        return {"type": "custom", "id": row.text("id")}

    def decode(self, row: Fields) -> Iterable[Record]:
        kind, at = row.text("type"), row.time("timestamp")
        if kind == "message":
            return self._message(row.text("id") or self.position, at, row.child("message"))
        if kind == "compaction":
            return [Note(at, "Conversation compacted")]
        if kind not in _BOOKKEEPING:
            raise UnknownRowError
        return ()

    def _message(self, row_id: str, at: float | None, message: Fields) -> Iterable[Record]:
        match message.text("role"):
            case "user":
                return self._prompt(row_id, at, message.prose("content"))
            case "assistant":
                return self._response(row_id, at, message)
            case "toolResult":
                return self._result(at, message)
            case "bashExecution":
                return [Note(at, f"!{message.text('command')}")]
            case "":
                raise MisshapenRowError
            case role if role not in _SILENT_ROLES:
                raise UnknownRowError
        return ()

    def _prompt(self, row_id: str, at: float | None, text: str) -> Iterator[Record]:
        for call_id in self.memory.pop("calls", ()):
            yield SubagentUpdate(at, vanished(Subagent(call_id)))
        self.memory["open"] = True
        is_steering = _steers(self.memory.get("tool_at"), at)
        if not is_steering:
            Lineage(self.ancestry).restart(row_id)
        yield Prompt(row_id, at, text, steering=is_steering)

    def _response(self, row_id: str, at: float | None, message: Fields) -> Iterator[Record]:
        if not self.memory.get("open"):
            yield self.unprompted(row_id, at, "An extension started a turn")
        tokens = sum(message.count("usage", kind) for kind in ("input", "output", "cacheWrite"))
        yield Step(row_id, at, message.text("model") or None, tokens, message.text("provider") or None)
        calls = [block for block in message.children("content") if block.text("type") == "toolCall"]
        stop = _stop(message, at, bool(calls))
        self.memory.update(open=not (stop and stop.final), tool_at=None)
        if text := message.prose("content"):
            yield Text(row_id, at, text, interim=bool(calls))
        if stop:
            yield stop
        else:
            yield from self._calls(calls, at)

    def _calls(self, calls: list[Fields], at: float | None) -> Iterator[Record]:
        for call in calls:
            yield tool_call(call.text("id"), at, call.text("name"), call.child("arguments"))
            if call.text("name") == runs.TOOL and (task := call.text("arguments", "task")):
                self.memory.setdefault("calls", []).append(call.text("id"))
                yield SubagentUpdate(at, Subagent(call.text("id"), one_line(task)))

    def _result(self, at: float | None, message: Fields) -> Iterator[Record]:
        call_id = message.text("toolCallId")
        self.memory["tool_at"] = at
        yield tool_result(call_id, at, message.prose("content"), message.flag("isError"))
        if call_id in self.memory.get("calls", ()):
            self.memory["calls"].remove(call_id)
            yield SubagentUpdate(at, runs.reported(self.path, Subagent(call_id), message, _ChildDecoder))


class _ChildDecoder(PiDecoder):
    """Follows no further runs, so that logs which name each other cannot lead in a circle."""

    def _calls(self, calls: list[Fields], at: float | None) -> Iterator[Record]:
        return (tool_call(call.text("id"), at, call.text("name"), call.child("arguments")) for call in calls)


def _stop(message: Fields, at: float | None, has_calls: bool) -> Stop | None:
    """No row says whether Pi will retry an error or compact after a cut, so neither is firm."""
    match message.text("stopReason"):
        case "error":
            text = message.text("errorMessage")
            return Stop(at, Ending.FAILED, False, Fault(Cause.LOGIN if text.startswith("401") else Cause.OTHER, text))
        case "aborted":
            return Stop(at, Ending.INTERRUPTED)
        case "length" if not has_calls:
            return Stop(at, Ending.CUT_OFF, final=False)
        case "stop" if not has_calls:
            return Stop(at, Ending.FINISHED)
    return None
