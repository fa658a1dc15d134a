"""A pane whose screen and transcript the test writes itself, in Claude Code's forms."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from tests.support.waiting import wait_for

RULE = "─" * 100
LIMIT = "You've hit your weekly limit · resets in 3h"
DISPLAY = Path(__file__).parent / "display.py"


def at_rest(*rows, draft=""):
    return [*rows, "", RULE, f"❯ {draft}", RULE, "  ? for shortcuts"]


def at_work(*rows):
    return [*rows, "", "✽ Pondering… (2s)", "", RULE, "❯ ", RULE, "  esc to interrupt"]


def asking(*rows):
    question = [" Bash command", "", "   rm -rf build", "", " Do you want to proceed?", " ❯ 1. Yes", "   2. No"]
    return [*rows, "", RULE, *question, "", " Esc to cancel"]


def row(kind, content=None, stop=None, at=None, **fields):
    message = {"id": str(uuid4()), "role": kind, "model": "claude-opus-5-6", "content": content, "stop_reason": stop}
    when = datetime.fromtimestamp(at, UTC) if at else datetime.now(UTC)
    return {"type": kind, "uuid": str(uuid4()), "timestamp": when.isoformat(), "message": message, **fields}


def prompt(text, **fields):
    return [row("user", text, **fields)]


def tool_step(text, command="ls"):
    call = {"type": "tool_use", "id": str(uuid4()), "name": "Bash", "input": {"command": command}}
    return [row("assistant", [{"type": "text", "text": text}, call], "tool_use")]


def answer(text):
    return [row("assistant", [{"type": "text", "text": text}], "end_turn"), row("system", subtype="turn_duration")]


def failure(text, error="server_error", **fields):
    content = [{"type": "text", "text": text}]
    return [row("assistant", content, "stop_sequence", isApiErrorMessage=True, error=error, **fields)]


def limit(text=LIMIT, **fields):
    return failure(text, "rate_limit", apiError="usage_limit_reached", **fields)


def as_bytes(*parts):
    return "".join(json.dumps(one, ensure_ascii=False) + "\n" for part in parts for one in part).encode()


class Scripted:
    def __init__(
        self, tmux, name, rows=None, *, bound=True, credential="team-a", agent="claude", beside=None, env=None
    ):
        self.tmux, self.name, folder = tmux, name, Path.home() / f"{name} {uuid4().hex[:6]}"
        folder.mkdir()
        self._screen, self._typed, self.transcript = folder / "screen", folder / "typed", folder / "talk.jsonl"
        self._screen.write_text("")
        command = (sys.executable, "-S", DISPLAY, self._screen, self._typed)
        if beside:
            self.id = tmux("split-window", "-d", "-P", "-F", "#{pane_id}", "-t", beside.id, *command)
        else:
            self.id = tmux.spawn(*command, name=name, env=env)
        self.show(at_rest() if rows is None else rows)
        if bound:
            self.transcript.touch()
        options = {"name": name, "credential": credential, "transcript": bound and self.transcript, "agent": agent}
        for option, value in options.items():
            if value:
                tmux("set", "-p", "-t", self.id, f"@fleetview-{option}", value)

    def show(self, rows):
        """Returns once tmux has drawn it."""
        mark = uuid4().hex
        (fresh := self._screen.with_suffix(".new")).write_text("\n".join(rows) + f"\x1b]2;{mark}\x07")
        fresh.replace(self._screen)
        wait_for(lambda: self.tmux("display", "-p", "-t", self.id, "#{pane_title}") == mark)

    def write(self, *parts):
        with self.transcript.open("ab") as file:
            file.write(as_bytes(*parts))

    @property
    def typed(self):
        return self._typed.read_bytes()

    def kill(self):
        self.tmux.kill(self.id)
