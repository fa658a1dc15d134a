"""The Anthropic Messages API."""

import json
import re
import time
from collections.abc import Iterator

from tests.lab.model.exchange import Exchange, new_id
from tests.lab.model.log import Usage
from tests.lab.model.script import TITLE, Reply, is_tagged_prompt, words_of

_ERRORS = {
    "limit": (429, "rate_limit_error", "This request would exceed your account's rate limit. Please try again later."),
    "credit": (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    "auth": (401, "authentication_error", "invalid x-api-key"),
    "overloaded": (529, "overloaded_error", "Overloaded"),
    "throttled": (429, "rate_limit_error", "This request would exceed the rate limit of 50 requests per minute."),
    "context": (400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"),
}
_SHELL_TOOLS = ("bash", "shell", "run_shell_command")
_SUBAGENT_TOOLS = ("agent", "task", "subagent")
_DATE_LINE = re.compile(r"^<current_datetime>.*\s*")  # Copilot puts one before each prompt.


def answer(exchange: Exchange, request: dict) -> None:
    tools = request.get("tools", [])
    # A request without tools is the CLI's own housekeeping, such as naming the conversation.
    reply = exchange.reply_to(*_turn_so_far(request["messages"])) if tools else Reply(TITLE)
    if reply.failure:
        _refuse(exchange, reply)
        return
    blocks = list(_blocks_of(reply, tools))
    message = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": blocks,
        "stop_reason": _stop_reason(reply, blocks),
        "usage": _counts(exchange.bill(writes_cache=True)),
    }
    headers = {"request-id": new_id("req")}
    if request.get("stream"):
        exchange.start_events(headers)
        _stream(exchange, reply, message)
    elif not reply.drop:
        exchange.send_json(200, message, headers)


def _turn_so_far(messages: list[dict]) -> tuple[str, int]:
    """The newest tagged prompt, and how many tool results have followed it."""
    prompt = ""
    step = 0
    for block in _user_blocks(messages):
        text = _DATE_LINE.sub("", block.get("text", ""))
        if block["type"] == "tool_result":
            step += 1
        elif is_tagged_prompt(text):
            prompt = text
            step = 0
    return prompt, step


def _user_blocks(messages: list[dict]) -> Iterator[dict]:
    for message in messages:
        if message["role"] != "user":
            continue
        if isinstance(message["content"], str):
            yield {"type": "text", "text": message["content"]}
        else:
            yield from message["content"]


def _refuse(exchange: Exchange, reply: Reply) -> None:
    status, kind, message = _ERRORS[reply.failure]
    headers = _spent_window_headers(reply.reset_at) if reply.failure == "limit" else {}
    exchange.send_json(status, {"type": "error", "error": {"type": kind, "message": message}}, headers)


def _spent_window_headers(reset_at: int) -> dict[str, str]:
    """A subscription's five-hour window, spent."""
    return {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(reset_at),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-5h-status": "rejected",
        "anthropic-ratelimit-unified-5h-reset": str(reset_at),
        "anthropic-ratelimit-unified-5h-utilization": "1.0",
        "x-should-retry": "false",
    }


def _blocks_of(reply: Reply, tools: list[dict]) -> Iterator[dict]:
    if reply.thinking:
        yield {"type": "thinking", "thinking": reply.thinking, "signature": "lab"}
    if reply.text:
        yield {"type": "text", "text": reply.text}
    shell_tool = _find_tool(tools, _SHELL_TOOLS)
    if reply.shell and shell_tool:
        yield _tool_use(shell_tool, {"command": reply.shell, "description": "Run a command"})
    subagent_tool = _find_tool(tools, _SUBAGENT_TOOLS)
    if reply.delegate and subagent_tool:
        yield _tool_use(subagent_tool, _subagent_arguments(subagent_tool, reply.delegate))


def _find_tool(tools: list[dict], names: tuple[str, ...]) -> dict | None:
    by_name = {tool["name"].lower(): tool for tool in tools}
    return next((by_name[name] for name in names if name in by_name), None)


def _subagent_arguments(tool: dict, prompt: str) -> dict[str, str]:
    """Each CLI has its own name for the kind of subagent, and for the argument that chooses it."""
    kind = "general-purpose" if "general-purpose" in json.dumps(tool) or tool["name"][0].isupper() else "general"
    offered = {
        "description": "Survey",
        "name": "survey",
        "prompt": prompt,
        "subagent_type": kind,
        "agent_type": kind,
        "agent": kind,
    }
    schema = tool["input_schema"]
    wanted = {"description", "prompt", "subagent_type", *schema.get("required", [])}
    return {name: value for name, value in offered.items() if name in wanted and name in schema["properties"]}


def _tool_use(tool: dict, arguments: dict[str, str]) -> dict:
    return {"type": "tool_use", "id": new_id("toolu"), "name": tool["name"], "input": arguments}


def _stop_reason(reply: Reply, blocks: list[dict]) -> str:
    if reply.cut_off:
        return "max_tokens"
    if any(block["type"] == "tool_use" for block in blocks):
        return "tool_use"
    return "end_turn"


def _counts(usage: Usage) -> dict:
    return {
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write + usage.cache_write_1h,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.cache_write,
            "ephemeral_1h_input_tokens": usage.cache_write_1h,
        },
    }


def _stream(exchange: Exchange, reply: Reply, message: dict) -> None:
    empty_message = message | {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    exchange.send_event({"type": "message_start", "message": empty_message})
    for index, block in enumerate(message["content"]):
        empty_block, deltas = _in_pieces(block)
        exchange.send_event({"type": "content_block_start", "index": index, "content_block": empty_block})
        for delta in deltas:
            exchange.send_event({"type": "content_block_delta", "index": index, "delta": delta})
            time.sleep(reply.pace)
        if reply.drop:
            return
        exchange.send_event({"type": "content_block_stop", "index": index})
    usage = {"output_tokens": message["usage"]["output_tokens"]}
    exchange.send_event({"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": usage})
    exchange.send_event({"type": "message_stop"})


def _in_pieces(block: dict) -> tuple[dict, list[dict]]:
    """The block without its content, and the deltas that fill it."""
    if block["type"] == "text":
        return block | {"text": ""}, [{"type": "text_delta", "text": word} for word in words_of(block["text"])]
    if block["type"] == "thinking":
        deltas = [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": block["signature"]},
        ]
        return block | {"thinking": "", "signature": ""}, deltas
    return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
