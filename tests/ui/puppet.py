"""A program that draws and records turns as Claude Code does. The prompt's first word says how the turn goes."""

import json
import os
import re
import sys
import tty
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

RULE = "─" * 100
LIMIT = "You've hit your 5-hour limit · resets in 3h"
DIALOG = [RULE, " Bash command", "", "   rm -rf build", "", " Do you want to proceed?", " ❯ 1. Yes", "   2. No", ""]
transcript, said = Path(sys.argv[1]), []


def record(kind, content, stop=None, **fields):
    message = {"id": str(uuid4()), "role": kind, "model": "claude-opus-5-6", "content": content, "stop_reason": stop}
    row = {"type": kind, "uuid": str(uuid4()), "timestamp": datetime.now(UTC).isoformat(), "message": message}
    with transcript.open("a") as file:
        print(json.dumps({**row, "sessionId": transcript.stem, "cwd": str(Path.cwd()), **fields}), file=file)


def draw(*rows):
    print("\x1b[H\x1b[2J" + "\r\n".join([*said[-20:], *rows]), end="", flush=True)


def draw_input(draft="", above=(), hint="? for shortcuts"):
    draw(*above, RULE, f"❯ {draft}", RULE, f"  {hint}")


def end(text, mark="● ", **fields):
    record("assistant", [{"type": "text", "text": text}], "end_turn", **fields)
    record("system", "", subtype="turn_duration")
    said.extend([mark + text, ""])


def take(prompt):
    record("user", prompt)
    said.extend([f"❯ {prompt}", ""])
    match prompt.split()[0]:
        case "ask":
            call = {"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": "rm -rf build"}}
            record("assistant", [call], "tool_use")
            draw(*DIALOG, " Esc to cancel")
            key = os.read(0, 1).decode()
            record("user", [{"type": "tool_result", "tool_use_id": "call", "content": "ok"}])
            end(f"You pressed {key}.")
        case "hang":
            draw_input(above=["✽ Pondering…", ""], hint="esc to interrupt")
            while os.read(0, 1) != b"\x1b":
                pass
            record("user", [{"type": "text", "text": "[Request interrupted by user]"}])
            said.extend(["  ⎿  Interrupted · What should Claude do instead?", ""])
        case "limit":
            end(LIMIT, "  ⎿  ", isApiErrorMessage=True, error="rate_limit", apiError="usage_limit_reached")
        case _:
            end(f"The answer to {prompt}.")


def read_prompt():
    typed = ""
    while not typed.endswith("\r"):
        draw_input(typed)
        typed += re.sub(r"\x1b\[20[01]~", "", os.read(0, 4096).decode()) or sys.exit()
    return typed.strip()


tty.setraw(0)
print("\x1b[?2004h", end="")
for first in sys.argv[2:]:
    take(first)
while True:
    take(read_prompt() or "nothing")
