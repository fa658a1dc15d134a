"""Codex's threads: their locks and their rollouts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack

from fleetview.demo.simulator.behaviours import Step
from fleetview.demo.simulator.codex.rollout import Rollout, rollout_path
from fleetview.demo.simulator.edits import as_codex_records
from fleetview.demo.simulator.jsonl import Row, credential_folder, last_rows, new_uuid
from fleetview.demo.simulator.state import Clock, Doing, Entry

_SUBAGENT_PATH = "/main/helper"
_UUID_LENGTH = 36


class CodexRecords:
    """The `Records` of Codex."""

    waits_out_limits = False
    takes_back_prompts = False

    def __init__(self, model: str, clock: Clock, is_headless: bool) -> None:
        self.folder = credential_folder("CODEX_HOME", ".codex")
        self._model = model
        self._clock = clock
        self._source = "exec" if is_headless else "cli"
        self._open_files = ExitStack()
        self._opened_rollout: Rollout | None = None

    def begin(self) -> None:
        self._switch_to(new_uuid(self._clock()))

    def resume(self, session_id: str) -> Sequence[Entry]:
        rollouts = self.folder.glob("sessions/*/*/*/*.jsonl")
        path = next((path for path in rollouts if path.stem[-_UUID_LENGTH:] == session_id), None)
        if path is None:
            raise FileNotFoundError(f"No saved session found with ID {session_id}")
        self._switch_to(session_id)
        self._opened_rollout = Rollout(self.folder, path, self._model, self._clock)
        self._open_files.enter_context(self._rollout.file)
        return [entry for row in last_rows(path) for entry in _replayed(row["payload"])]

    def _switch_to(self, thread_id: str) -> None:
        self.close()
        self._opened_rollout = None
        self._thread_id = thread_id
        locks = self.folder / "thread-writer-locks"
        locks.mkdir(parents=True, exist_ok=True)
        self._open_files.enter_context((locks / f"{thread_id}.lock").open("ab"))

    @property
    def _rollout(self) -> Rollout:
        """The file appears with the first prompt."""
        if self._opened_rollout is None:
            self._opened_rollout = self._create(self._thread_id, "user")
        return self._opened_rollout

    def _create(self, thread_id: str, thread_source: str) -> Rollout:
        rollout = Rollout(self.folder, rollout_path(self.folder, thread_id, self._clock()), self._model, self._clock)
        self._open_files.enter_context(rollout.file)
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
        if step.patch:
            self._rollout.item("FileChange", changes=as_codex_records(step), status="completed")
        command = ["/bin/bash", "-lc", step.command]
        self._rollout.item("CommandExecution", command=command, aggregated_output=step.output, exit_code=0)
        output = [{"type": "input_text", "text": step.output}]
        self._rollout.add("response_item", type="custom_tool_call_output", call_id=self._call_id, output=output)

    def spawn(self, step: Step) -> Iterable[Entry]:
        thread_id = new_uuid(self._clock())
        self._child = self._create(thread_id, "subagent")
        self._child.start()
        self._child.prompt(step.command)
        started = {"agent_thread_id": thread_id, "agent_path": _SUBAGENT_PATH, "model": self._model}
        item = {"type": "SubAgentActivity", "kind": "started"} | started
        self._rollout.add("event_msg", type="item_completed", item=item)
        self._rollout.add("response_item", type="function_call_output", call_id=self._call_id, output=_SUBAGENT_PATH)
        return [Entry("subagent", f"Started `{_SUBAGENT_PATH}`")]

    def collect(self, step: Step, resets_at: int) -> Entry:
        if step.failure:
            self._child.fail(step.failure, resets_at)
        else:
            self._child.reply(Step(step.output))
            self._child.finish(step.output)
        self._child.file.close()
        return Entry("subagent", f"Completed `{_SUBAGENT_PATH}`")

    def finish(self, answer: str, seconds: float) -> None:
        self._rollout.finish(answer)

    def fail(self, failure: str, resets_at: int) -> Sequence[Entry]:
        return [Entry("fault", self._rollout.fail(failure, resets_at))]

    def interrupt(self, partial: str) -> None:
        self._rollout.abort()

    def close(self) -> None:
        self._open_files.close()


def _replayed(payload: Row) -> Iterator[Entry]:
    """What a resumed conversation shows of a row."""
    item = payload.get("item", {})
    if item.get("type") in ("UserMessage", "AgentMessage"):
        yield Entry("prompt" if item["type"] == "UserMessage" else "text", item["content"][0]["text"])
    elif item.get("type") == "CommandExecution":
        yield Entry("tool", step=Step(command=item["command"][-1]))
    elif "error" in payload:
        yield Entry("fault", payload["error"]["message"])
