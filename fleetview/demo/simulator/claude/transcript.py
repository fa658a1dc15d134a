"""The rows of one Claude Code transcript, a conversation's or a subagent's."""

from pathlib import Path

from fleetview.demo.simulator.behaviours import DELEGATE, Step
from fleetview.demo.simulator.context import FRESH_INPUT, Context
from fleetview.demo.simulator.jsonl import Row, line_of, new_uuid, random_id, timestamp
from fleetview.demo.simulator.state import Clock
from fleetview.demo.simulator.text import time_of_day

VERSION = "2.1.358"
_ARGUMENTS = {"Bash": "command", "Grep": "pattern", DELEGATE: "description"}
_UNCACHED = 6  # tokens of each request
_NOTHING_USED: Row = {"input_tokens": 0, "output_tokens": 0}
_FAILURES = {
    "limit": ("rate_limit", "You've hit your 5-hour limit · resets {}"),
    "credit": ("billing_error", "Credit balance is too low"),
    "auth": ("authentication_failed", "Login expired · Please run /login"),
    "overloaded": ("server_error", "API Error: 529 Overloaded"),
    "cut-off": ("max_output_tokens", "API Error: Claude's response exceeded the 128000 output token maximum."),
}


def reset_hour(at: float) -> str:
    return time_of_day(at).replace(":00", "").replace(" ", "").lower()


def failure_text(failure: str, resets_at: int) -> str:
    _, template = _FAILURES[failure]
    return template.format(reset_hour(resets_at))


class Transcript:
    """Appends rows to one transcript, each linked to the one before it."""

    def __init__(self, path: Path, session_id: str, model: str, clock: Clock, agent_id: str | None = None) -> None:
        self.path = path
        self.session_id = session_id
        self._model = model
        self._clock = clock
        self._common: Row = {"isSidechain": bool(agent_id)}
        if agent_id:
            self._common["agentId"] = agent_id
        self._common |= {"cwd": str(Path.cwd()), "sessionId": session_id, "version": VERSION}
        self._last: str | None = None  # the uuid of the last row
        self._context = Context()

    def add(self, kind: str, **fields: object) -> None:
        parent = self._last
        self._last = new_uuid()
        row = {"parentUuid": parent, "type": kind, **fields, "uuid": self._last, "timestamp": timestamp(self._clock())}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(line_of(row | self._common))

    def user(self, content: str | list[Row], **fields: object) -> None:
        self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, blocks: list[Row], stop_reason: str | None, **fields: object) -> None:
        """Each block gets a row of its own."""
        model = "<synthetic>" if "error" in fields else self._model
        usage = _NOTHING_USED if "error" in fields else self._use(len(str(blocks)))
        message = {
            "id": random_id("msg_"),
            "role": "assistant",
            "model": model,
            "stop_reason": stop_reason,
            "usage": usage,
        }
        for block in blocks:
            self.add("assistant", message=message | {"content": [block]}, **fields)

    def _use(self, output: int) -> Row:
        """A conversation's cache is kept for an hour, and a subagent's for five minutes."""
        kept_for = "5m" if self._common["isSidechain"] else "1h"
        written = FRESH_INPUT - _UNCACHED
        return {
            "input_tokens": _UNCACHED,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": self._context.read_and_grow(output),
            "output_tokens": output,
            "cache_creation": {f"ephemeral_{kept_for}_input_tokens": written},
        }

    def reply(self, step: Step) -> str:
        """Returns the id of its tool call."""
        blocks: list[Row] = [{"type": "text", "text": step.text}] if step.text else []
        call_id = random_id("toolu_")
        stop_reason = "max_tokens" if step.failure else "end_turn"
        if step.command:
            stop_reason = "tool_use"
            arguments = {_ARGUMENTS.get(step.tool, "file_path"): step.command}
            blocks.append({"type": "tool_use", "id": call_id, "name": step.tool, "input": arguments})
        self.assistant(blocks, stop_reason)
        return call_id

    def result(self, call_id: str, output: str, details: Row) -> None:
        block = {"tool_use_id": call_id, "type": "tool_result", "content": output, "is_error": False}
        self.user([block], toolUseResult=details)

    def fail(self, failure: str, resets_at: int) -> str:
        """Returns the error's text."""
        code, _ = _FAILURES[failure]
        text = failure_text(failure, resets_at)
        fields: Row = {"error": code, "isApiErrorMessage": True}
        if failure == "limit":
            quota = {"status": "rejected", "resetsAt": resets_at, "rateLimitType": "five_hour"}
            fields |= {"apiError": "usage_limit_reached", "quotaLimits": quota}
        self.assistant([{"type": "text", "text": text}], "stop_sequence", **fields)
        return text
