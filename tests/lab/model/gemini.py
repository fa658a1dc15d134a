"""The Gemini API."""

import time
from collections.abc import Iterator

from tests.lab.model.exchange import Exchange
from tests.lab.model.log import Usage
from tests.lab.model.script import TITLE, Reply, is_tagged_prompt, words_of

_RPC = "type.googleapis.com/google.rpc."
_OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
_REPORT_TOOL = "complete_task"  # A subagent that ends without calling it has failed.
_INVALID_KEY = {"@type": f"{_RPC}ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"}


def _quota_details(period: str) -> list[dict]:
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    return [
        {"@type": f"{_RPC}QuotaFailure", "violations": [violation]},
        {"@type": f"{_RPC}RetryInfo", "retryDelay": "20s"},
    ]


_ERRORS = {
    "limit": (429, "RESOURCE_EXHAUSTED", _OVER_QUOTA, _quota_details("Day")),
    "credit": (429, "RESOURCE_EXHAUSTED", "Your project has exceeded its monthly spending cap.", []),
    "auth": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", [_INVALID_KEY]),
    "overloaded": (503, "UNAVAILABLE", "The model is overloaded. Please try again later.", []),
    "throttled": (429, "RESOURCE_EXHAUSTED", _OVER_QUOTA, _quota_details("Minute")),
    "context": (400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed.", []),
}


def answer(exchange: Exchange, request: dict) -> None:
    # A request without tools is the CLI's own housekeeping, such as summarising the conversation.
    tools = {tool["name"]: tool for group in request.get("tools", []) for tool in group.get("functionDeclarations", [])}
    reply = exchange.reply_to(*_turn_so_far(request["contents"])) if tools else Reply(TITLE)
    parts = list(_parts_of(reply))
    if _REPORT_TOOL in tools and reply.text and not (reply.shell or reply.cut_off or reply.drop):
        parts.append(_report(tools[_REPORT_TOOL], reply.text))
    if reply.failure:
        _refuse(exchange, reply)
    elif exchange.path.endswith(":generateContent"):
        exchange.send_json(200, _last_response(parts, reply, exchange.bill()))
    else:
        _stream(exchange, reply, parts)


def _turn_so_far(contents: list[dict]) -> tuple[str, int]:
    """The newest tagged prompt, and how many tool results have followed it."""
    prompt = ""
    step = 0
    for content in contents:
        if content["role"] != "user":
            continue
        for part in content["parts"]:
            if "functionResponse" in part:
                step += 1
            elif is_tagged_prompt(part.get("text", "")):
                prompt = part["text"]
                step = 0
    return prompt, step


def _refuse(exchange: Exchange, reply: Reply) -> None:
    code, status, message, details = _ERRORS[reply.failure]
    error = {"code": code, "message": message, "status": status}
    if details:
        error["details"] = details
    exchange.send_json(code, {"error": error})


def _stream(exchange: Exchange, reply: Reply, parts: list[dict]) -> None:
    exchange.start_events()
    for part in parts:
        exchange.send_event({"candidates": [_candidate([part])]})
        time.sleep(reply.pace)
    if not reply.drop:
        exchange.send_event(_last_response([{"text": ""}], reply, exchange.bill()))


def _parts_of(reply: Reply) -> Iterator[dict]:
    if reply.thinking:
        yield {"text": f"**Tracing the bug**\n{reply.thinking}", "thought": True}
    for word in words_of(reply.text):
        yield {"text": word}
    if reply.shell:
        arguments = {"command": reply.shell, "description": "Run a command"}
        yield {"functionCall": {"name": "run_shell_command", "args": arguments}}
    if reply.delegate:
        arguments = {"agent_name": "generalist", "prompt": reply.delegate}
        yield {"functionCall": {"name": "invoke_agent", "args": arguments}}


def _report(tool: dict, text: str) -> dict:
    """Each subagent names the argument for its result, and may want an object with one field there."""
    schema = tool.get("parametersJsonSchema") or tool["parameters"]
    return {"functionCall": {"name": _REPORT_TOOL, "args": _filled(schema, text)}}


def _filled(schema: dict, text: str) -> object:
    if "properties" not in schema:
        return text
    return {name: _filled(schema["properties"][name], text) for name in schema.get("required", [])}


def _candidate(parts: list[dict]) -> dict:
    return {"content": {"role": "model", "parts": parts}, "index": 0}


def _last_response(parts: list[dict], reply: Reply, usage: Usage) -> dict:
    sent = usage.input + usage.cache_read
    counts = {
        "promptTokenCount": sent,
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output,
        "totalTokenCount": sent + usage.output,
    }
    reason = "MAX_TOKENS" if reply.cut_off else "STOP"
    return {"candidates": [_candidate(parts) | {"finishReason": reason}], "usageMetadata": counts}
