"""The OpenAI Responses API, as Codex uses it."""

import json
import time
from collections.abc import Iterator

from tests.lab.model.exchange import Exchange, new_id
from tests.lab.model.keys import is_api_key
from tests.lab.model.log import Usage
from tests.lab.model.script import TITLE, Reply, is_tagged_prompt, words_of

_ERRORS = {
    "limit": (429, "usage_limit_reached", None, "The usage limit has been reached"),
    "credit": (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    "auth": (401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
    "overloaded": (503, "service_unavailable_error", "server_is_overloaded", "Our servers are currently overloaded."),
    "throttled": (429, "requests", "rate_limit_exceeded", "Rate limit reached for requests. Please try again in 2s."),
    "context": (400, "invalid_request_error", "context_length_exceeded", "Your input exceeds the context window."),
}
_SUBAGENT_TOOL = "spawn_agent"
_THREE_DAYS = 3 * 86400


def answer(exchange: Exchange, request: dict) -> None:
    # A request for JSON is the CLI's own housekeeping: naming the conversation.
    if "format" in request.get("text", {}):
        reply = Reply(json.dumps({"title": TITLE}))
    else:
        reply = exchange.reply_to(*_turn_so_far(request["input"]))
    headers = {} if is_api_key(exchange.credential) else _window_headers(reply)
    if reply.failure:
        _refuse(exchange, reply, headers)
    else:
        exchange.start_events(headers)
        _stream(exchange, reply, request)


def _turn_so_far(items: list[dict]) -> tuple[str, int]:
    """The newest tagged prompt, and how many tool results have followed it."""
    prompt = ""
    step = 0
    for item in items:
        if item.get("type", "").endswith("_call_output"):
            step += 1
        elif item.get("role") == "user" or item.get("type") == "agent_message":
            for part in item["content"]:
                text = part.get("text") or part.get("encrypted_content", "")
                if is_tagged_prompt(text):
                    prompt = text
                    step = 0
    return prompt, step


def _refuse(exchange: Exchange, reply: Reply, headers: dict[str, str]) -> None:
    status, kind, code, message = _ERRORS[reply.failure]
    error = {"type": kind, "code": code, "message": message}
    if reply.failure == "limit":
        error |= {"plan_type": "plus", "resets_at": reply.reset_at}
    exchange.send_json(status, {"error": error}, headers)


def _window_headers(reply: Reply) -> dict[str, str]:
    """A subscription's five-hour and weekly windows."""
    return {
        "x-codex-primary-used-percent": "100" if reply.failure == "limit" else "42",
        "x-codex-primary-window-minutes": "300",
        "x-codex-primary-reset-at": str(reply.reset_at),
        "x-codex-secondary-used-percent": "17",
        "x-codex-secondary-window-minutes": "10080",
        "x-codex-secondary-reset-at": str(reply.reset_at + _THREE_DAYS),
    }


def _stream(exchange: Exchange, reply: Reply, request: dict) -> None:
    response = {"id": new_id("resp"), "model": request["model"]}
    exchange.send_event({"type": "response.created", "response": response})
    for item in _items_of(reply, request):
        _stream_item(exchange, item, reply.pace)
        if reply.drop:
            return
        exchange.send_event({"type": "response.output_item.done", "item": item})
    response |= {"status": "completed", "usage": _counts(exchange.bill())}
    if reply.cut_off:
        response |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    exchange.send_event({"type": f"response.{response['status']}", "response": response})


def _stream_item(exchange: Exchange, item: dict, pace: float) -> None:
    if item["type"] != "message":
        exchange.send_event({"type": "response.output_item.added", "item": item})
        return
    exchange.send_event({"type": "response.output_item.added", "item": item | {"content": []}})
    for word in words_of(item["content"][0]["text"]):
        exchange.send_event({"type": "response.output_text.delta", "delta": word, "item_id": item["id"]})
        time.sleep(pace)


def _items_of(reply: Reply, request: dict) -> Iterator[dict]:
    if any(item.get("type") == "compaction_trigger" for item in request["input"]):
        yield {"type": "compaction", "encrypted_content": "lab"}
        return
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        yield {"type": "reasoning", "id": new_id("rs"), "summary": summary, "encrypted_content": "lab"}
    if reply.text:
        phase = "commentary" if reply.shell or reply.delegate else "final_answer"
        content = [{"type": "output_text", "text": reply.text}]
        yield {"type": "message", "id": new_id("msg"), "role": "assistant", "phase": phase, "content": content}
    if reply.shell:
        yield _shell_call(reply.shell, {tool.get("name") for tool in request.get("tools", [])})
    if reply.delegate:
        yield _subagent_call(reply.delegate, request.get("tools", []))


def _subagent_call(prompt: str, tools: list[dict]) -> dict:
    """Older releases offer the tool alone, and newer ones in a namespace, which the newest do not list."""
    arguments = {"task_name": new_id("survey")[:11], "message": prompt, "fork_turns": "none"}
    for entry in tools:
        for tool in entry.get("tools", [entry]):
            if tool.get("name") == _SUBAGENT_TOOL:
                known = {name: value for name, value in arguments.items() if name in tool["parameters"]["properties"]}
                namespace = {} if tool is entry else {"namespace": entry["name"]}
                return _function_call(_SUBAGENT_TOOL, known) | namespace
    return _function_call(_SUBAGENT_TOOL, arguments) | {"namespace": "collaboration"}


def _shell_call(command: str, tool_names: set[str]) -> dict:
    """Older releases offer the shell as a function. The newest reach it through a script."""
    if "exec_command" in tool_names:
        return _function_call("exec_command", {"cmd": command})
    if "shell_command" in tool_names:
        return _function_call("shell_command", {"command": command})
    script = f"text((await tools.exec_command({json.dumps({'cmd': command})})).output);"
    return {"type": "custom_tool_call", "id": new_id("ctc"), "call_id": new_id("call"), "name": "exec", "input": script}


def _function_call(name: str, arguments: dict[str, str]) -> dict:
    return {
        "type": "function_call",
        "id": new_id("fc"),
        "call_id": new_id("call"),
        "name": name,
        "arguments": json.dumps(arguments),
    }


def _counts(usage: Usage) -> dict:
    sent = usage.input + usage.cache_read
    return {
        "input_tokens": sent,
        "input_tokens_details": {"cached_tokens": usage.cache_read},
        "output_tokens": usage.output,
        "total_tokens": sent + usage.output,
    }
