"""A message of Cursor's as records. Its two transcripts differ only in what they call a tool call's fields."""

from collections.abc import Iterator
from dataclasses import replace

from fleetview.agents.toolkit.decoder import tool_call, tool_result
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gist import finished
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import Ending, Prompt, Record, Step, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line

ROLES = ("system", "user", "assistant", "tool")

_SUBAGENT_TOOL = "Task"


def typed_prompt(role: str, message: Fields) -> str:
    """A user message without this tag is context that the CLI added."""
    query = message.prose("content").partition("<user_query>")[2] if role == "user" else ""
    return query.rpartition("</user_query>")[0].strip()


def opens_no_turn(remnant: Fields) -> bool:
    """Whether what is left of a damaged message shows that it was no prompt."""
    return remnant.text("role") in ("system", "assistant", "tool")


def records_of(role: str, message: Fields, message_id: str, model: str | None = None) -> Iterator[Record]:
    if prompt := typed_prompt(role, message):
        yield Prompt(message_id, None, prompt)
    elif role == "assistant":
        yield from _response(message, message_id, model)
    elif role == "tool":
        for part in message.children("content"):
            yield from _result(part)


def _response(message: Fields, message_id: str, model: str | None) -> Iterator[Record]:
    parts = message.children("content")
    calls = [part for part in parts if part.text("type") in ("tool-call", "tool_use")]
    blocks = [part.text("text") for part in parts if part.text("type") == "text"] or [message.text("content")]
    # The marker stands where the model's thinking was.
    text = "\n\n".join(filter(None, (block.rstrip().removesuffix("[REDACTED]").rstrip() for block in blocks)))
    yield Step(message_id, None, model)
    if text:
        yield Text(message_id, None, text, interim=bool(calls))
    for number, call in enumerate(calls):
        call_id, arguments = call.text("toolCallId"), call.child("args") or call.child("input")
        name = call.text("toolName") or call.text("name")
        yield tool_call(call_id or f"{message_id}:{number}", None, name, arguments)
        if name == _SUBAGENT_TOOL and call_id:  # without an id, no result will ever say how it ended
            yield SubagentUpdate(
                None, Subagent(call_id, one_line(arguments.text("description") or arguments.text("prompt")))
            )
    if text and not calls:
        yield Stop(None, Ending.FINISHED, final=False)


def _result(part: Fields) -> Iterator[Record]:
    call_id, text, has_failed = part.text("toolCallId"), part.prose("result"), part.flag("isError")
    if part.text("type") != "tool-result":
        return
    yield tool_result(call_id, None, text, has_failed)
    if part.text("toolName") == _SUBAGENT_TOOL:
        run = Subagent(call_id)
        yield SubagentUpdate(
            None, replace(run, outcome=Outcome.FAILED, error=text) if has_failed else finished(run, text)
        )
