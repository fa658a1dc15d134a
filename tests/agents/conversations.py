"""Conversations in each JSON Lines format, with the ids and the order of keys that the real CLIs write.

Turn N asks "task N", says "looking N", calls a tool that prints "output N", and if it finishes says "answer N".
"""

import json
import zlib
from datetime import UTC, datetime


def identifier(*parts):
    return f"{zlib.crc32(repr(parts).encode()):08x}"


def timestamp(turn, row):
    return datetime.fromtimestamp(1_798_000_000 + 100 * turn + row, UTC).isoformat()


def text_block(text):
    return {"type": "text", "text": text}


def claude_turn(turn, is_finished, parent):
    def user(content):
        return {"promptId": identifier(turn), "type": "user", "message": {"role": "user", "content": content}}

    def assistant(step, block, reason):
        message = {"id": f"msg {turn} {step}", "role": "assistant", "content": [block], "stop_reason": reason}
        return {"message": message, "type": "assistant"}

    rows = [
        user(f"task {turn}"),
        {"attachment": {"type": "environment", "text": "private"}, "type": "attachment"},
        assistant(1, text_block(f"looking {turn}"), "tool_use"),
        assistant(
            1, {"type": "tool_use", "id": f"call {turn}", "name": "Bash", "input": {"command": "ls"}}, "tool_use"
        ),
        user([{"tool_use_id": f"call {turn}", "type": "tool_result", "content": f"output {turn}"}]),
    ]
    if is_finished:
        rows.append(assistant(2, text_block(f"answer {turn}"), "end_turn"))
        rows.append({"type": "system", "subtype": "turn_duration"})
    parent_id = parent.get("uuid")
    for number, row in enumerate(rows):
        row_id = identifier(turn, number)
        yield {"parentUuid": parent_id, **row, "uuid": row_id, "timestamp": timestamp(turn, number)}
        parent_id = row_id


def codex_turn(turn, is_finished, parent):
    def event(kind, **fields):
        return "event_msg", {"type": kind, "turn_id": identifier(turn), **fields}

    def item(kind, text, **fields):
        return event("item_completed", item={"type": kind, "content": [text_block(text)], **fields})

    def response(kind, **fields):
        metadata = {"internal_chat_message_metadata_passthrough": {"turn_id": identifier(turn)}}
        return "response_item", {"type": kind, "call_id": f"call {turn}", **fields, **metadata}

    rows = [
        event("task_started"),
        ("turn_context", {"turn_id": identifier(turn), "model": "m"}),
        item("UserMessage", f"task {turn}"),
        ("world_state", {"text": "private"}),
        item("AgentMessage", f"looking {turn}", phase="commentary"),
        response("function_call", name="exec"),
        response("function_call_output", output=f"output {turn}"),
    ]
    if is_finished:
        rows.append(item("AgentMessage", f"answer {turn}", phase="final_answer"))
        rows.append(event("task_complete", last_agent_message=f"answer {turn}"))
    for number, (kind, payload) in enumerate(rows):
        yield {"timestamp": timestamp(turn, number), "type": kind, "payload": payload}


def pi_turn(turn, is_finished, parent):
    call = {"type": "toolCall", "id": f"call {turn}", "name": "bash", "arguments": {"command": "ls"}}
    messages = [
        {"role": "user", "content": [text_block(f"task {turn}")]},
        {"role": "custom", "content": "private"},
        {"role": "assistant", "content": [text_block(f"looking {turn}"), call], "stopReason": "toolUse"},
        {"role": "toolResult", "toolCallId": f"call {turn}", "content": [text_block(f"output {turn}")]},
    ]
    if is_finished:
        messages.append({"role": "assistant", "content": [text_block(f"answer {turn}")], "stopReason": "stop"})
    parent_id = parent.get("id")
    for number, message in enumerate(messages):
        row_id = identifier(turn, number)
        at = timestamp(turn, number)
        yield {"type": "message", "id": row_id, "parentId": parent_id, "timestamp": at, "message": message}
        parent_id = row_id


def gemini_turn(turn, is_finished, parent):
    def message(number, kind, content, **fields):
        at = timestamp(turn, number)
        return {"id": identifier(turn, number), "timestamp": at, "type": kind, "content": content, **fields}

    call = {"id": f"call {turn}", "name": "shell", "args": {"command": "ls"}, "status": "success"}
    yield message(0, "user", [{"text": f"task {turn}"}])
    yield {"$set": {"lastUpdated": timestamp(turn, 0)}}
    yield message(1, "gemini", f"looking {turn}", model="m")
    yield message(1, "gemini", f"looking {turn}", model="m", toolCalls=[call])
    yield message(2, "user", [{"functionResponse": {"id": f"call {turn}", "response": {"output": f"output {turn}"}}}])
    if is_finished:
        yield message(3, "gemini", f"answer {turn}", model="m")


def cursor_turn(turn, is_finished, parent):
    def message(role, *blocks):
        return {"role": role, "message": {"content": blocks}}

    yield message("user", text_block(f"<user_query>task {turn}</user_query>"))
    yield message("assistant", text_block(f"looking {turn}"), {"type": "tool-call", "toolCallId": f"call {turn}"})
    yield message("tool", {"type": "tool-result", "toolCallId": f"call {turn}", "result": f"output {turn}"})
    if is_finished:
        yield message("assistant", text_block(f"answer {turn}"))
        yield {"type": "turn_ended", "status": "success"}


def copilot_turn(turn, is_finished, parent):
    def step(text, *calls):
        yield "assistant.turn_start", {"interactionId": identifier(turn)}
        message = {"messageId": text, "model": "m", "content": text, "toolRequests": calls}
        yield "assistant.message", {**message, "interactionId": identifier(turn)}
        for call in calls:
            result = {"success": True, "result": {"content": f"output {turn}"}}
            yield "tool.execution_complete", {"toolCallId": call["toolCallId"], **result}
        yield "assistant.turn_end", {}

    events = [
        ("user.message", {"content": f"task {turn}", "delivery": "idle", "interactionId": identifier(turn)}),
        ("system.message", {"content": "private"}),
        *step(f"looking {turn}", {"toolCallId": f"call {turn}", "name": "bash", "arguments": {"command": "ls"}}),
    ]
    if is_finished:
        events += step(f"answer {turn}")
    for number, (kind, data) in enumerate(events):
        yield {"type": kind, "data": data, "id": identifier(turn, number), "timestamp": timestamp(turn, number)}


def qwen_turn(turn, is_finished, parent):
    def message(kind, *parts):
        return {"type": kind, "provenance": kind, "message": {"parts": parts}}

    event = {"event.name": "qwen-code.api_response", "prompt_id": f"chat########{turn}"}
    telemetry = {"type": "system", "subtype": "ui_telemetry", "systemPayload": {"uiEvent": event}}
    call = {"id": f"call {turn}", "name": "run_shell_command"}
    rows = [
        message("user", {"text": f"task {turn}"}),
        {"type": "system", "subtype": "attribution_snapshot", "systemPayload": {"text": "private"}},
        telemetry,
        message("assistant", {"text": f"looking {turn}"}, {"functionCall": {**call, "args": {"command": "ls"}}}),
        message("tool_result", {"functionResponse": {**call, "response": {"output": f"output {turn}"}}}),
    ]
    if is_finished:
        rows += [telemetry, message("assistant", {"text": f"answer {turn}"})]
    parent_id = parent.get("uuid")
    for number, row in enumerate(rows):
        row_id = identifier(turn, number)
        yield {
            "uuid": row_id,
            "parentUuid": parent_id,
            "sessionId": "chat",
            "timestamp": timestamp(turn, number),
            **row,
        }
        parent_id = row_id


WRITERS = {
    "claude": claude_turn,
    "codex": codex_turn,
    "pi": pi_turn,
    "gemini": gemini_turn,
    "cursor": cursor_turn,
    "copilot": copilot_turn,
    "qwen": qwen_turn,
}
NAMES_ITS_TURN = ["claude", "codex", "pi", "copilot", "qwen"]


def as_lines(rows):
    return [f"{json.dumps(row)}\n".encode() for row in rows]


def conversation(name, finished):
    """The lines of a transcript with a turn for each item of `finished`."""
    rows = []
    for turn, is_finished in enumerate(finished):
        rows.extend(WRITERS[name](turn, is_finished, rows[-1] if rows else {}))
    return as_lines(rows)
