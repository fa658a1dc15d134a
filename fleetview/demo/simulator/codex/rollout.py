"""The rows of one Codex rollout, a conversation's or a subagent's."""

import json
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from fleetview.demo.simulator.behaviours import DELEGATE, Step
from fleetview.demo.simulator.context import FRESH_INPUT, Context
from fleetview.demo.simulator.jsonl import Row, line_of, new_uuid, random_id, timestamp
from fleetview.demo.simulator.state import Clock, hours_ahead
from fleetview.demo.simulator.text import time_of_day

VERSION = "0.177.3"
USAGE_FILE = "usage"  # in the credential's folder: the percentages of its two allowances that were used at the start
_FAILURES = {
    "limit": (
        "usage_limit_exceeded",
        "You’ve hit your usage limit. Visit https://chatgpt.com/settings/usage to purchase more credits"
        " or try again at {}.",
    ),
    "credit": ("usage_limit_exceeded", "Quota exceeded. Check your plan and billing details."),
    "auth": ("unauthorized", "Your access token could not be refreshed. Please sign in again."),
    "overloaded": ("server_overloaded", "Selected model is at capacity. Please try a different model."),
    "cut-off": ("other", "Incomplete response returned, reason: max_output_tokens"),
}


def rollout_path(home: Path, thread_id: str, at: float) -> Path:
    name = time.strftime(f"%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{thread_id}.jsonl", time.localtime(at))
    return home / "sessions" / name


class Rollout:
    """Appends rows to one rollout, and holds it open."""

    def __init__(self, home: Path, path: Path, model: str, clock: Clock) -> None:
        self._model = model
        self._clock = clock
        self._turn_id = ""
        self._context = Context()
        self._total: Counter[str] = Counter()
        path.parent.mkdir(parents=True, exist_ok=True)
        self.file = path.open("ab", buffering=0)  # holding it open is what ties it to this process
        self._five_hour_percent = 42.0
        self._weekly_percent = 17.0
        with suppress(OSError, ValueError):
            self._five_hour_percent, self._weekly_percent = json.loads((home / USAGE_FILE).read_text())

    def add(self, kind: str, **payload: object) -> None:
        self.file.write(line_of({"timestamp": timestamp(self._clock()), "type": kind, "payload": payload}))

    def introduce(self, thread_id: str, source: str, thread_source: str) -> None:
        origin = {"originator": "codex-tui", "cli_version": VERSION, "source": source, "thread_source": thread_source}
        self.add("session_meta", id=thread_id, cwd=str(Path.cwd()), **origin)

    def _event(self, kind: str, **fields: object) -> None:
        self.add("event_msg", type=kind, turn_id=self._turn_id, root_turn_id=self._turn_id, **fields)

    def item(self, kind: str, **fields: object) -> None:
        self._event("item_completed", item={"type": kind, "id": random_id("item_"), **fields})

    def start(self) -> None:
        self._turn_id = new_uuid(self._clock())
        self._event("task_started", started_at=int(self._clock()))
        self.add("turn_context", turn_id=self._turn_id, cwd=str(Path.cwd()), model=self._model)

    def prompt(self, text: str) -> None:
        self.add("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}])
        self.item("UserMessage", content=[{"type": "text", "text": text}])

    def reply(self, step: Step) -> str:
        """Returns the id of its tool call."""
        call_id = random_id("call_")
        phase = "commentary" if step.command else "final_answer"
        if step.text:
            self.item("AgentMessage", content=[{"type": "Text", "text": step.text}], phase=phase)
            content = [{"type": "output_text", "text": step.text}]
            self.add("response_item", type="message", role="assistant", content=content, phase=phase)
        if step.tool == DELEGATE:
            arguments = json.dumps({"task_name": "helper", "message": step.command})
            self.add("response_item", type="function_call", name="spawn_agent", call_id=call_id, arguments=arguments)
        elif step.command:
            script = f"text((await tools.exec_command({json.dumps({'cmd': step.command})})).output);"
            self.add("response_item", type="custom_tool_call", name="exec", call_id=call_id, input=script)
        self._five_hour_percent = min(self._five_hour_percent + 0.02, 95.0)
        self._report_usage(self._use(len(step.text + step.command)), round(self._five_hour_percent), hours_ahead(3))
        return call_id

    def _use(self, output: int) -> Row:
        """Records a response's tokens, and returns what the running count says of them."""
        cached = self._context.read_and_grow(output)
        usage = {"input_tokens": cached + FRESH_INPUT, "cached_input_tokens": cached, "output_tokens": output}
        response = {"response_id": random_id("resp_"), "model": self._model, "usage": usage}
        self.add("token_usage_record", turn_id=self._turn_id, **response)
        self._total.update(usage)
        return {"total_token_usage": dict(self._total), "last_token_usage": usage}

    def _report_usage(self, info: Row | None, used_percent: float, resets_at: int) -> None:
        primary = {"used_percent": used_percent, "window_minutes": 300, "resets_at": resets_at}
        secondary = {"used_percent": self._weekly_percent, "window_minutes": 10080, "resets_at": resets_at + 3 * 86400}
        limits = {"limit_id": "codex", "primary": primary, "secondary": secondary}
        self.add("event_msg", type="token_count", info=info, rate_limits=limits)

    def finish(self, answer: str) -> None:
        self._event("task_complete", last_agent_message=answer or None)

    def fail(self, failure: str, resets_at: int) -> str:
        """Returns the error's text."""
        code, template = _FAILURES[failure]
        message = template.format(time_of_day(resets_at))
        if failure == "limit":
            self._report_usage(None, 100.0, resets_at)
        self._event("task_complete", last_agent_message=None, error={"message": message, "codex_error_info": code})
        return message

    def abort(self) -> None:
        self._event("turn_aborted", reason="interrupted")
