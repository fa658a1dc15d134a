"""Claude Code's session file and transcripts."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from fleetview.demo.simulator.behaviours import DELEGATE, Step
from fleetview.demo.simulator.claude.transcript import VERSION, Transcript, failure_text, reset_hour
from fleetview.demo.simulator.edits import as_claude_records
from fleetview.demo.simulator.jsonl import Row, credential_folder, last_rows, line_of, new_uuid, random_id
from fleetview.demo.simulator.state import Clock, Doing, Entry

_STATUSES = {"nothing": "idle", "asking": "waiting"}
_WHILE_WAITING = "The subagent is on it. I'll go on when it reports."


class ClaudeRecords:
    """The `Records` of Claude Code."""

    waits_out_limits = True
    takes_back_prompts = True

    def __init__(self, model: str, clock: Clock, is_headless: bool) -> None:
        self.folder = credential_folder("CLAUDE_CONFIG_DIR", ".claude")
        self._model = model
        self._clock = clock
        self._is_headless = is_headless
        self.belong_to(os.getpid())

    def belong_to(self, pid: int) -> None:
        """Name the process that the session's file is about. Call it before `begin`."""
        self._session_file = self.folder / "sessions" / f"{pid}.json"
        self._launch: Row = {"pid": pid, "cwd": str(Path.cwd()), "startedAt": int(time.time() * 1000)}
        with suppress(OSError):
            self._launch["procStart"] = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]

    def begin(self) -> None:
        project = re.sub(r"[^A-Za-z0-9]", "-", str(Path.cwd()))
        self._open(self.folder / "projects" / project / f"{new_uuid()}.jsonl")

    def resume(self, session_id: str) -> Sequence[Entry]:
        path = next((path for path in self.folder.glob("projects/*/*.jsonl") if path.stem == session_id), None)
        if path is None:
            raise FileNotFoundError(f"No conversation found with session ID: {session_id}")
        self._open(path)
        return [entry for row in last_rows(path) for entry in _replayed(row)]

    def _open(self, path: Path) -> None:
        self._transcript = Transcript(path, path.stem, self._model, self._clock)
        self._status = ""
        self.status("nothing")

    def status(self, doing: Doing) -> None:
        status = _STATUSES.get(doing, "busy")
        if status == self._status:
            return
        self._status = status
        note = {
            "sessionId": self._transcript.session_id,
            "version": VERSION,
            "status": status,
            "statusUpdatedAt": int(time.time() * 1000),
        }
        self._session_file.parent.mkdir(parents=True, exist_ok=True)
        self._session_file.write_bytes(line_of(self._launch | note))

    def prompt(self, text: str, steering: bool = False) -> None:
        if steering:
            queued = {"type": "queued_command", "prompt": text, "commandMode": "prompt", "origin": {"kind": "human"}}
            self._transcript.add("attachment", attachment=queued)
        elif self._is_headless:
            self._transcript.user(text)
        else:
            self._transcript.user(text, origin={"kind": "human"}, turnOrigin="human")

    def reply(self, step: Step) -> None:
        self._call_id = self._transcript.reply(step)

    def result(self, step: Step) -> None:
        printed = {"stdout": step.output, "stderr": "", "interrupted": False}
        self._transcript.result(self._call_id, step.output, as_claude_records(step) if step.patch else printed)

    def spawn(self, step: Step) -> Iterable[Entry]:
        parent = self._transcript
        self._agent_id = random_id("a")[:17]
        path = parent.path.with_suffix("") / "subagents" / f"agent-{self._agent_id}.jsonl"
        self._child = Transcript(path, parent.session_id, self._model, self._clock, self._agent_id)
        self._child.user(step.command)
        path.with_suffix(".meta.json").write_bytes(line_of({"description": step.command, "toolUseId": self._call_id}))
        launched = {"isAsync": True, "status": "async_launched", "agentId": self._agent_id}
        parent.result(self._call_id, "Async agent launched successfully.", launched | {"resolvedModel": self._model})
        parent.reply(Step(_WHILE_WAITING))
        parent.add("system", subtype="turn_duration", durationMs=1000, pendingBackgroundAgentCount=1)
        return Entry("tool", step=step._replace(output="Backgrounded agent")), Entry("text", _WHILE_WAITING)

    def collect(self, step: Step, resets_at: int) -> Entry:
        if step.failure:
            error = self._child.fail(step.failure, resets_at)
            status = "failed"
            summary = f'Agent "{step.command}" failed: Agent terminated early due to an API error: {error}'
        else:
            self._child.reply(Step(step.output))
            status = "completed"
            summary = f'Agent "{step.command}" finished'
        fields = {"task-id": self._agent_id, "tool-use-id": self._call_id, "status": status, "summary": summary}
        if not step.failure:
            fields["result"] = step.output
        body = "".join(f"<{name}>{value}</{name}>\n" for name, value in fields.items())
        notice = f"<task-notification>\n{body}</task-notification>"
        self._transcript.user(notice, origin={"kind": "task-notification"}, turnOrigin="task_notification")
        return Entry("subagent", summary, step)

    def finish(self, answer: str, seconds: float) -> None:
        if not self._is_headless:
            self._transcript.add("system", subtype="turn_duration", durationMs=int(seconds * 1000), isMeta=False)

    def fail(self, failure: str, resets_at: int) -> Sequence[Entry]:
        self._transcript.fail(failure, resets_at)
        entries = [Entry("fault", failure_text(failure, resets_at))]
        if failure == "limit" and not self._is_headless:
            notice = f"Usage limit reached · set to continue automatically at {reset_hour(resets_at)}"
            self._transcript.add("system", subtype="informational", content=notice, level="notice")
            entries.append(Entry("notice", notice))
        return entries

    def interrupt(self, partial: str) -> None:
        if partial:
            self._transcript.assistant([{"type": "text", "text": partial}], None, isAbortedMidStream=True)
        self._transcript.user([{"type": "text", "text": "[Request interrupted by user]"}])

    def close(self) -> None:
        self._session_file.unlink(missing_ok=True)


def _replayed(row: Row) -> Iterator[Entry]:
    """What a resumed conversation shows of a row."""
    content = row.get("message", {}).get("content", ())
    if row.get("turnOrigin") == "human":
        yield Entry("prompt", content)
    if row["type"] != "assistant":
        return
    for block in content:
        if block["type"] == "text":
            yield Entry("fault" if row.get("isApiErrorMessage") else "text", block["text"])
        elif block["type"] == "tool_use" and block["name"] != DELEGATE:
            yield Entry("tool", step=Step(command=next(iter(block["input"].values())), tool=block["name"]))
