"""Copilot's subagents, whose events are written among their parent's.

The state has an entry for each run that has not reported, under the id of the call that started it:

- `agent`: the id that its events carry.
- `handle`: the id by which its parent knows it, which in older releases is another.
- `awaited`: whether it runs in the background.
- `answer`: the offset of the row with its last message, if that called no tool.
- `cut`: whether that message reached the output limit.
- `ended`: whether it has its outcome.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.subagents import finished_run
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import AutoResume, Record, SubagentUpdate
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import open_tail

_HANDLE = re.compile(r"agent_id: ([\w-]{1,100})")


def is_subagent_event(row: JsonObject) -> bool:
    is_about_subagent = row.text("type").startswith("subagent.")
    return is_about_subagent or "agentId" in row or "parentToolCallId" in row.child("data")


def _ids_of(run: dict[str, Any]) -> list[str]:
    return [run[key] for key in ("agent", "handle") if run.get(key)]


class Runs:
    """Follows the subagents of one transcript."""

    def __init__(self, path: str, state: dict[str, dict[str, Any]]) -> None:
        self._path = path
        self.state = state
        self._calls: defaultdict[str, list[str]] = defaultdict(list)  # by each `agent` and `handle` that they have had
        for call_id, run in state.items():
            for agent_id in _ids_of(run):
                self._calls[agent_id].append(call_id)

    def note_call(self, call: JsonObject, at: float | None) -> Iterator[Record]:
        if call.text("name") != "task":
            return
        call_id = call.text("toolCallId")
        self.state[call_id] = {}
        yield SubagentUpdate(at, Subagent(call_id, one_line(call.text("arguments", "description"))))

    def abort(self, at: float | None) -> Iterator[Record]:
        for call_id, run in self.state.items():
            if not run.get("ended"):
                yield SubagentUpdate(at, Subagent(call_id, outcome=Outcome.INTERRUPTED))
        self.state.clear()

    def decode(self, row: JsonObject, offset: int) -> Iterator[Record]:
        kind = row.text("type")
        if kind == "subagent.started":
            yield from self._start(row)
        elif kind in ("subagent.completed", "subagent.failed"):
            yield from self._end(row)
        elif call_id := self._call_in(row):
            yield from self._progress(call_id, row, offset)

    def state_of(self, row: JsonObject) -> dict[str, Any]:
        """The entry of the run whose progress a row reports. It is empty if there is none."""
        return self.state.get(self._call_in(row) or "", {})

    def _call_in(self, row: JsonObject) -> str | None:
        return row.text("data", "parentToolCallId") or self.call_of(row.text("agentId"))

    def call_of(self, agent_id: str) -> str | None:
        for call_id in self._calls.get(agent_id, ()):
            if agent_id in _ids_of(self.state.get(call_id, {})):
                return call_id
        return None

    def forget(self, call_id: str) -> None:
        self.state.pop(call_id, None)

    def note_result(self, row: JsonObject) -> Iterator[Record]:
        """Follow the result of one of the parent's tool calls."""
        data = row.child("data")
        call_id = data.text("toolCallId")
        if call_id in self.state:
            yield self._after_own_result(call_id, data, row.time("timestamp"))
            return
        # A model that has fetched the result of a background run may get no notification of it.
        for handle in _HANDLE.findall(data.text("result", "content")):
            fetched_id = self.call_of(handle)
            if fetched_id and self.state[fetched_id].get("ended"):
                yield self._release(fetched_id, row)

    def _after_own_result(self, call_id: str, result: JsonObject, at: float | None) -> SubagentUpdate:
        """The call has returned before any event has ended its run."""
        report = result.text("result", "content")
        handle = _HANDLE.search(report)
        if handle:
            self.state[call_id].update(handle=handle[1], awaited=True)
            self._calls[handle[1]].append(call_id)
            return SubagentUpdate(at, Subagent(call_id, awaited=True))
        self.forget(call_id)
        if result.flag("success"):
            return SubagentUpdate(at, finished_run(Subagent(call_id), report))
        return SubagentUpdate(at, Subagent(call_id, outcome=Outcome.FAILED, error=result.text("error", "message")))

    def _release(self, call_id: str, row: JsonObject) -> AutoResume:
        self.forget(call_id)
        return AutoResume(row.text("id"), row.time("timestamp"), "", subagent=call_id, absorbed=True)

    def _start(self, row: JsonObject) -> Iterator[Record]:
        """A run that no call of the parent's has started is a subagent's own, or one of Copilot's chores."""
        data = row.child("data")
        call_id = data.text("toolCallId")
        if call_id in self.state:
            self.state[call_id]["agent"] = row.text("agentId")
            self._calls[row.text("agentId")].append(call_id)
            yield SubagentUpdate(row.time("timestamp"), Subagent(call_id, model=data.text("model") or None))

    def _progress(self, call_id: str, row: JsonObject, offset: int) -> Iterator[Record]:
        run = self.state.get(call_id)
        if run is None:
            return
        data = row.child("data")
        if row.text("type") == "session.usage_record":
            run["cut"] = data.text("usage", "finishReason") == "length"
        elif row.text("type") == "assistant.message":
            run["answer"] = None if data.children("toolRequests") else offset
            yield SubagentUpdate(row.time("timestamp"), Subagent(call_id, model=data.text("model") or None))

    def _end(self, row: JsonObject) -> Iterator[Record]:
        data = row.child("data")
        call_id = data.text("toolCallId")
        known = self.state.get(call_id)
        if known is None:
            return
        run = Subagent(call_id, model=data.text("model") or None)
        said = self._message_at(known.get("answer"))
        if row.text("type") == "subagent.failed":
            run = replace(run, outcome=Outcome.BACKEND_ERROR, error=data.text("error"), partial=said or None)
        elif data.flag("cancelled"):
            run = replace(run, outcome=Outcome.INTERRUPTED, partial=said or None)
        elif known.get("cut"):
            run = replace(run, outcome=Outcome.CUT_OFF, partial=said or None)
        else:
            run = finished_run(run, said)
        yield SubagentUpdate(row.time("timestamp"), run)
        known["ended"] = True
        if not known.get("awaited"):
            self.forget(call_id)
        elif data.flag("cancelled"):
            yield self._release(call_id, row)

    def _message_at(self, offset: int | None) -> str:
        """The words are read again, because the state is stored, and must hold none."""
        if offset is None:
            return ""
        with open_tail(self._path) as tail:
            line = next(tail.lines_from(offset), None)
        return JsonObject.parse(line.data).text("data", "content") if line else ""
