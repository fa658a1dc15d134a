"""Claude Code's transcript rows as records.

Its memory: `open`, whether a turn is running; `shell`, the last shell escape; `cut`, the id of a message that ran
into the output limit; `faltered`, whether the last word is a failure, which the turn's end must not overrule;
`calls`, the subagent calls that have no result; `agents`, the call of each background run;
`early`, the offset of a reply whose prompt is yet to be written; `batch`, that of the last prompt.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fleetview.agents.claude import subagents
from fleetview.agents.claude.ancestry import Ancestry
from fleetview.agents.claude.faults import failure
from fleetview.agents.claude.order import early_replies, turn_openings
from fleetview.agents.claude.prompts import Voice, as_typed, batch_of, tagged, voice_of
from fleetview.agents.claude.rows import is_bookkeeping
from fleetview.agents.toolkit.decoder import (
    Decoder,
    MisshapenRowError,
    UnknownRowError,
    tool_call,
    tool_result,
)
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gaps import Continuity, opens_turn
from fleetview.core.model.records import AutoResume, Ending, Note, Prompt, Record, Step, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_FRESH_TOKENS = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
_GOES_ON = ("tool_use", "pause_turn")


class ClaudeDecoder(Decoder):
    background_mark = b"async_launched"
    row_keys = ("type", "uuid")

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        return turn_openings(backwards)

    @cached_property
    def _ancestry(self) -> Ancestry:
        return Ancestry(self.ancestry)

    def continuity(self, row: Fields) -> Continuity:
        return self._ancestry.follow(row)

    def survives_loss(self, remnant: Fields) -> bool:
        return self._ancestry.survives_loss(remnant)

    def stand_in(self, row: Fields) -> dict[str, str] | None:
        if "uuid" not in row:
            return None
        return {"type": "attachment", "uuid": row.text("uuid")}

    def decode(self, row: Fields) -> Iterator[Record]:
        if "open" not in self.memory and row.text("type") == "assistant":
            self.memory.setdefault("early", self.offset)
            return
        for record in self._records(row):
            if isinstance(record, Stop) and record.final:
                self.memory.update(open=False, cut="")
            elif isinstance(record, Prompt | AutoResume):
                self.memory.update(open=True, cut="")
            if opens_turn(record):
                self._ancestry.restart(row)
            if isinstance(record, Stop | Step | Prompt | AutoResume):
                self.memory["faltered"] = isinstance(record, Stop) and record.ending is not Ending.FINISHED
            yield record
        if "open" in self.memory and "early" in self.memory:
            for early in early_replies(self.path, self.memory.pop("early"), self.offset, row.time("timestamp")):
                yield from self.decode(early)
            self._ancestry.forget()  # the next row may descend from one that stood before the prompt

    def _records(self, row: Fields) -> Iterable[Record]:
        kind = row.text("type")
        if row.flag("isSidechain") and "agentId" not in row:
            return ()  # the oldest releases write a subagent's rows among its parent's
        if kind in ("user", "assistant"):
            if "content" not in row.child("message"):
                raise MisshapenRowError
            return self._user(row) if kind == "user" else self._assistant(row)
        if kind == "system":
            return self._system(row)
        if kind == "attachment":
            return self._attachment(row)
        if is_bookkeeping(kind):
            return ()
        raise UnknownRowError

    def _identify(self, row: Fields) -> tuple[str, float | None]:
        return row.text("uuid") or self.position, row.time("timestamp")

    def _user(self, row: Fields) -> Iterator[Record]:
        results = [block for block in row.children("message", "content") if block.text("type") == "tool_result"]
        for block in results:
            yield from self._result(row, block)
        text = row.prose("message", "content")
        voice = voice_of(row, text)
        if not results or voice is Voice.INTERRUPT:
            yield from self._spoken(row, voice, text)

    def _spoken(self, row: Fields, voice: Voice, text: str) -> Iterator[Record]:
        row_id, at = self._identify(row)
        match voice:
            case Voice.PROMPT:
                before, self.memory["batch"] = self.memory.get("batch"), batch_of(row)
                yield Prompt(row_id, at, as_typed(text), steering=before is not None and before == batch_of(row))
            case Voice.SHELL_PROMPT:
                yield Prompt(row_id, at, self.memory.pop("shell", "!"))
            case Voice.NOTICE:
                yield from self._notice(row, text, absorbed=False)
            case Voice.WAKE:
                yield AutoResume(row_id, at, one_line(text))
            case Voice.INTERRUPT:
                yield Stop(at, Ending.INTERRUPTED)
            case Voice.SHELL_INPUT:
                self.memory["shell"] = one_line(as_typed(text))
                yield Note(at, as_typed(text))
            case Voice.COMMAND:
                yield Note(at, as_typed(text))

    def _assistant(self, row: Fields) -> Iterator[Record]:
        message, (row_id, at) = row.child("message"), self._identify(row)
        is_failure = row.flag("isApiErrorMessage")
        if message.text("model") == "<synthetic>" and not is_failure:
            return  # filler, which a resume adds after a prompt that had no reply
        if not self.memory.get("open"):
            yield self.unprompted(row_id, at, "Claude Code went on by itself")
        if is_failure:
            yield failure(row)
            return
        message_id = message.text("id") or row_id
        yield Step(message_id, at, message.text("model") or None, sum(message.count("usage", k) for k in _FRESH_TOKENS))
        yield from self._content(row, message_id, at)

    def _content(self, row: Fields, message_id: str, at: float | None) -> Iterator[Record]:
        reason, text = row.text("message", "stop_reason"), row.prose("message", "content")
        calls = [block for block in row.children("message", "content") if block.text("type") == "tool_use"]
        is_interim = bool(calls) or reason in _GOES_ON or row.flag("isAbortedMidStream")
        # What follows a message that was cut off continues it, and the answer is both.
        text_id = self.memory.get("cut") or message_id
        if text.strip():
            yield Text(text_id, at, text, is_interim)
        for block in calls:
            yield from self._call(block, at)
        if calls or text.strip():
            self.memory["cut"] = text_id if reason == "max_tokens" and not calls else ""
        # A release that records no stop reason makes every text look final until a tool call follows it.
        if text.strip() and not is_interim:
            yield Stop(at, Ending.CUT_OFF if reason == "max_tokens" else Ending.FINISHED, final=False)

    def _call(self, block: Fields, at: float | None) -> Iterator[Record]:
        call_id, arguments = block.text("id"), block.child("input")
        yield tool_call(call_id, at, block.text("name"), arguments)
        if block.text("name") in subagents.TOOLS:
            self.memory.setdefault("calls", []).append(call_id)
            yield SubagentUpdate(
                at, Subagent(call_id, one_line(arguments.text("description") or arguments.text("prompt")))
            )

    def _result(self, row: Fields, block: Fields) -> Iterator[Record]:
        call_id, at, details = block.text("tool_use_id"), row.time("timestamp"), row.child("toolUseResult")
        yield tool_result(call_id, at, block.prose("content"), block.flag("is_error"))
        if call_id not in self.memory.get("calls", ()):
            yield from self._collected(row, details)
            return
        self.memory["calls"].remove(call_id)
        run = self._run(call_id, details.text("agentId"), details.text("resolvedModel"))
        if details.text("status") == "async_launched":
            self.memory.setdefault("agents", {})[details.text("agentId")] = call_id
            yield SubagentUpdate(at, replace(run, awaited=True))
        else:
            report = details.prose("content") if "content" in details else block.prose("content")
            yield SubagentUpdate(at, self._ended(run, "failed" if block.flag("is_error") else "completed", report))

    def _collected(self, row: Fields, details: Fields) -> Iterator[Record]:
        """The model stopped a background run, or fetched its result itself. No notice follows either."""
        task = details.child("task") or details
        status = task.text("status") or ("stopped" if "message" in task else "running")
        if task.text("task_id") in self.memory.get("agents", ()) and status not in ("running", "pending"):
            run = self._run(self.memory["agents"].pop(task.text("task_id")), task.text("task_id"))
            row_id, at = self._identify(row)
            yield SubagentUpdate(at, self._ended(run, status, task.text("result") or task.text("error")))
            yield AutoResume(row_id, at, f"A subagent has {status}", run.id, absorbed=True)

    def _notice(self, row: Fields, text: str, absorbed: bool) -> Iterator[Record]:
        (row_id, at), summary = self._identify(row), tagged(text, "summary")
        agent_id = tagged(text, "task-id") or tagged(text, "agent-id")
        call_id = self.memory.get("agents", {}).pop(agent_id, None)
        if call_id is None and summary.startswith("Agent "):
            call_id = tagged(text, "tool-use-id") or None
        if call_id:
            status = tagged(text, "status")
            report = tagged(text, "result", greedy=True) if status == "completed" else summary
            yield SubagentUpdate(at, self._ended(self._run(call_id, agent_id), status, report))
        yield AutoResume(row_id, at, one_line(summary or text), call_id, absorbed)

    def _run(self, call_id: str, agent_id: str, model: str = "") -> Subagent:
        path = subagents.transcript_of_agent(self.path, agent_id) or subagents.transcript_of_call(self.path, call_id)
        return Subagent(call_id, model=model or None, transcript=path)

    def _ended(self, run: Subagent, status: str, report: str) -> Subagent:
        is_nested = Path(self.path).name.startswith("agent-")
        return subagents.ended(run, status, report, None if is_nested else ClaudeDecoder)

    def _attachment(self, row: Fields) -> Iterator[Record]:
        attachment = row.child("attachment")
        if attachment.text("type") != "queued_command":
            return
        text = attachment.prose("prompt")
        voice = voice_of(attachment, text)
        if voice is Voice.NOTICE or attachment.text("commandMode") == "task-notification":
            yield from self._notice(row, text, absorbed=True)
        elif voice is Voice.PROMPT:
            yield Prompt(*self._identify(row), as_typed(text), steering=True)

    def _system(self, row: Fields) -> Iterator[Record]:
        at = row.time("timestamp")
        match row.text("subtype"):
            case "turn_duration" if self.memory.get("open") and not self.memory.get("faltered"):
                yield Stop(at, Ending.FINISHED)
            case "compact_boundary":
                yield Note(at, "Conversation compacted")
            case "informational":
                yield Note(at, row.text("content"))
