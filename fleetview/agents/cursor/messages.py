"""A message of Cursor's as records. Its two transcripts differ only in what they call a tool call's fields."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.subagents import finished_run
from fleetview.agents.toolkit.tools import tool_call, tool_result
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import Ending, Prompt, Record, Step, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line

ROLES = ("system", "user", "assistant", "tool")

_SUBAGENT_TOOL = "Task"
_THINKING_MARKER = "[REDACTED]"  # stands where the model's thinking was
_SUMMARY_MARKER = "[Previous conversation summary]"
# No HTML tag has an underscore in its name.
_CONTEXT = re.compile(r"<([a-z]+(?:_[a-z]+)+|timestamp|rules)(?: [^<>]*)?>.*?(?:</\1>|\Z)", re.DOTALL)


def typed_prompt(role: str, message: JsonObject) -> str:
    """What a user typed, if the message is that. Not every release tags it, but all tag their own context."""
    if role != "user":
        return ""
    text = message.prose("content")
    _, has_tag, query = text.partition("<user_query>")
    if has_tag:
        return query.rpartition("</user_query>")[0].strip()
    if text.lstrip().startswith(_SUMMARY_MARKER):
        return ""
    return _CONTEXT.sub("", text).strip()


def opens_no_turn(remnant: JsonObject) -> bool:
    """Whether what is left of a damaged message shows that it was no prompt."""
    return remnant.text("role") in ("system", "assistant", "tool")


def records_of(role: str, message: JsonObject, message_id: str, model: str | None = None) -> Iterator[Record]:
    prompt = typed_prompt(role, message)
    if prompt:
        yield Prompt(message_id, None, prompt)
    elif role == "assistant":
        yield from _response(message, message_id, model)
    elif role == "tool":
        for part in message.children("content"):
            if part.text("type") == "tool-result":
                yield from _tool_result(part)


def _response(message: JsonObject, message_id: str, model: str | None) -> Iterator[Record]:
    calls = [part for part in message.children("content") if part.text("type") in ("tool-call", "tool_use")]
    text = _text_of(message)
    yield Step(message_id, None, model)
    if text:
        yield Text(message_id, None, text, interim=bool(calls))
    for number, call in enumerate(calls):
        yield from _tool_call(call, fallback_id=f"{message_id}:{number}")
    if text and not calls:
        yield Stop(None, Ending.FINISHED, final=False)


def _text_of(message: JsonObject) -> str:
    blocks = [part.text("text") for part in message.children("content") if part.text("type") == "text"]
    if not blocks:
        blocks = [message.text("content")]
    blocks = [block.rstrip().removesuffix(_THINKING_MARKER).rstrip() for block in blocks]
    return "\n\n".join(block for block in blocks if block)


def _tool_call(call: JsonObject, fallback_id: str) -> Iterator[Record]:
    call_id = call.text("toolCallId")
    name = call.text("toolName") or call.text("name")
    arguments = call.child("args") or call.child("input")
    yield tool_call(call_id or fallback_id, None, name, arguments)
    # Without an id, no result will ever say how a subagent ended.
    if name == _SUBAGENT_TOOL and call_id:
        description = one_line(arguments.text("description") or arguments.text("prompt"))
        yield SubagentUpdate(None, Subagent(call_id, description))


def _tool_result(part: JsonObject) -> Iterator[Record]:
    call_id = part.text("toolCallId")
    text = part.prose("result")
    has_failed = part.flag("isError")
    yield tool_result(call_id, None, text, has_failed)
    if part.text("toolName") != _SUBAGENT_TOOL:
        return
    run = Subagent(call_id)
    if has_failed:
        yield SubagentUpdate(None, replace(run, outcome=Outcome.FAILED, error=text))
    else:
        yield SubagentUpdate(None, finished_run(run, text))
