"""Codex's threads: their locks and their rollouts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property

from fleetview.demo.simulator.codex.rollout import Rollout, rollout_path
from fleetview.demo.simulator.journal import Row, account_folder, last_rows, new_uuid
from fleetview.demo.simulator.plots import Step
from fleetview.demo.simulator.scene import Clock, Doing, Entry

_HELPER = "/main/helper"


class CodexRecords:
    waits_out_limits = takes_back_prompts = False

    def __init__(self, model: str, clock: Clock, is_headless: bool) -> None:
        self.folder = account_folder("CODEX_HOME", ".codex")
        self._model, self._clock, self._source = model, clock, "exec" if is_headless else "cli"
        self._held = ExitStack()

    def begin(self) -> None:
        self._take(new_uuid(self._clock()))

    def resume(self, session_id: str) -> Sequence[Entry]:
        path = next(
            (path for path in self.folder.glob("sessions/*/*/*/*.jsonl") if path.stem[-36:] == session_id), None
        )
        if path is None:
            raise FileNotFoundError(f"No saved session found with ID {session_id}")
        self._take(session_id)
        self._rollout = Rollout(self.folder, path, self._model, self._clock)
        self._held.enter_context(self._rollout.file)
        return [entry for row in last_rows(path) for entry in _replayed(row["payload"])]

    def _take(self, thread_id: str) -> None:
        self.close()
        vars(self).pop("_rollout", None)
        self._thread_id, locks = thread_id, self.folder / "thread-writer-locks"
        locks.mkdir(parents=True, exist_ok=True)
        self._held.enter_context((locks / f"{thread_id}.lock").open("ab"))

    @cached_property
    def _rollout(self) -> Rollout:
        """The file appears with the first prompt."""
        return self._create(self._thread_id, "user")

    def _create(self, thread_id: str, thread_source: str) -> Rollout:
        rollout = Rollout(self.folder, rollout_path(self.folder, thread_id, self._clock()), self._model, self._clock)
        self._held.enter_context(rollout.file)
        rollout.introduce(thread_id, self._source, thread_source)
        return rollout

    def status(self, doing: Doing) -> None:
        """Codex records none."""

    def prompt(self, text: str, steering: bool = False) -> None:
        if not steering:
            self._rollout.start()
        self._rollout.prompt(text)

    def reply(self, step: Step) -> None:
        self._call_id = self._rollout.reply(step)

    def result(self, step: Step) -> None:
        command = ["/bin/bash", "-lc", step.command]
        self._rollout.item("CommandExecution", command=command, aggregated_output=step.output, exit_code=0)
        output = [{"type": "input_text", "text": step.output}]
        self._rollout.add("response_item", type="custom_tool_call_output", call_id=self._call_id, output=output)

    def spawn(self, step: Step) -> Iterable[Entry]:
        thread_id = new_uuid(self._clock())
        self._child = self._create(thread_id, "subagent")
        self._child.start()
        self._child.prompt(step.command)
        started = {"agent_thread_id": thread_id, "agent_path": _HELPER, "model": self._model}
        self._rollout.add(
            "event_msg", type="item_completed", item={"type": "SubAgentActivity", "kind": "started"} | started
        )
        self._rollout.add("response_item", type="function_call_output", call_id=self._call_id, output=_HELPER)
        return [Entry("subagent", f"Started `{_HELPER}`")]

    def collect(self, step: Step, resets_at: int) -> Entry:
        if step.failure:
            self._child.fail(step.failure, resets_at)
        else:
            self._child.reply(Step(step.output))
            self._child.finish(step.output)
        self._child.file.close()
        return Entry("subagent", f"Completed `{_HELPER}`")

    def finish(self, answer: str, seconds: float) -> None:
        self._rollout.finish(answer)

    def fail(self, failure: str, resets_at: int) -> Sequence[Entry]:
        return [Entry("fault", self._rollout.fail(failure, resets_at))]

    def interrupt(self, partial: str) -> None:
        self._rollout.abort()

    def close(self) -> None:
        self._held.close()


def _replayed(payload: Row) -> Iterator[Entry]:
    item = payload.get("item", {})
    if item.get("type") in ("UserMessage", "AgentMessage"):
        yield Entry("prompt" if item["type"] == "UserMessage" else "text", item["content"][0]["text"])
    elif item.get("type") == "CommandExecution":
        yield Entry("tool", step=Step(command=item["command"][-1]))
    elif "error" in payload:
        yield Entry("fault", payload["error"]["message"])
