"""Claude Code's transcript rows as records.

The keys of its memory, which ledgers store:

- `open`: whether a turn is running. It is missing until the first prompt.
- `shell`: the last shell escape.
- `command`: the last slash command, if no turn has begun since.
- `briefed`: whether that command has given the model instructions, which a reply would then be the answer to.
- `answered`: whether the last word is a whole answer, so that only Stop hooks are still running.
- `cut`: the id of a message that ran into the output limit.
- `faltered`: whether the last word is a failure, which the turn's end must not overrule.
- `calls`: the subagent calls that have no result.
- `agents`: the call of each background run, by the run's id.
- `early`: the offset of a reply whose prompt is yet to be written.
- `batch`: the number that the last prompt shares with those that were queued with it.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from fleetview.agents.claude import subagents
from fleetview.agents.claude.ancestry import Ancestry
from fleetview.agents.claude.edits import recorded_edits
from fleetview.agents.claude.faults import failure_in
from fleetview.agents.claude.openings import early_replies, turn_openings
from fleetview.agents.claude.prompts import UserRowKind, as_typed, batch_of, chosen_model, kind_of, tagged
from fleetview.agents.claude.rows import blocks_of, is_bookkeeping, is_inline_subagent_row
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError
from fleetview.agents.toolkit.edits.results import written
from fleetview.agents.toolkit.gaps import Continuity, opens_turn
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.summary import TranscriptSummary, catch_up
from fleetview.agents.toolkit.tools import tool_call, tool_result
from fleetview.core.model.records import AutoResume, Ending, Note, Prompt, Record, Step, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Subagent
from fleetview.core.text.format import one_line
from fleetview.host.tail import Line

_FRESH_TOKENS = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
_INTERIM_STOP_REASONS = ("tool_use", "pause_turn")
_LONGEST_COMMAND = 4000


class ClaudeDecoder(Decoder):
    """Decodes a conversation's transcript, or a subagent's."""

    background_mark = b"async_launched"
    row_keys = ("type", "uuid")

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        return turn_openings(backwards)

    @cached_property
    def _ancestry(self) -> Ancestry:
        return Ancestry(self.ancestry)

    def continuity(self, row: JsonObject) -> Continuity:
        return self._ancestry.follow(row)

    def survives_loss(self, remnant: JsonObject) -> bool:
        return self._ancestry.survives_loss(remnant)

    def stand_in(self, row: JsonObject) -> dict[str, str] | None:
        if "uuid" not in row:
            return None
        return {"type": "attachment", "uuid": row.text("uuid")}

    def decode(self, row: JsonObject) -> Iterator[Record]:
        if "open" not in self.memory and not self.memory.get("briefed") and row.text("type") == "assistant":
            self.memory.setdefault("early", self.offset)
            return
        for record in self._records(row):
            self._remember(record, row)
            yield record
        if "open" in self.memory and "early" in self.memory:
            for reply in early_replies(self.path, self.memory.pop("early"), self.offset, row.time("timestamp")):
                yield from self.decode(reply)
            self._ancestry.forget()  # the next row may descend from one that stood before the prompt

    def _remember(self, record: Record, row: JsonObject) -> None:
        if isinstance(record, Step):
            self.memory["faltered"] = False
        elif isinstance(record, Stop):
            self.memory["faltered"] = record.ending is not Ending.FINISHED
            if record.final:
                self.memory.update(open=False, cut="")
        elif isinstance(record, Prompt | AutoResume):
            self.memory.update(open=True, cut="", faltered=False, command="", briefed=False)
            if opens_turn(record):
                self._ancestry.restart(row)

    def _records(self, row: JsonObject) -> Iterable[Record]:
        if is_inline_subagent_row(row):
            return written(self._id_of(row), row.time("timestamp"), recorded_edits(row.child("toolUseResult")))
        kind = row.text("type")
        if kind in ("user", "assistant") and "content" not in row.child("message"):
            raise MisshapenRowError
        match kind:
            case "user":
                return self._user_row(row)
            case "assistant":
                return self._assistant_row(row)
            case "system":
                return self._system_row(row)
            case "attachment":
                return self._attachment_row(row)
        if is_bookkeeping(kind):
            return ()
        raise UnknownRowError

    def _id_of(self, row: JsonObject) -> str:
        return row.text("uuid") or self.position

    def _user_row(self, row: JsonObject) -> Iterator[Record]:
        results = blocks_of(row, "tool_result")
        for block in results:
            yield from self._tool_result(row, block)
        text = row.prose("message", "content")
        kind = kind_of(row, text)
        if not results or kind is UserRowKind.INTERRUPT:
            yield from self._user_text(row, kind, text)
        self.memory["answered"] = False

    def _user_text(self, row: JsonObject, kind: UserRowKind, text: str) -> Iterator[Record]:
        at = row.time("timestamp")
        match kind:
            case UserRowKind.PROMPT:
                batch = batch_of(row)
                is_queued_with_last = batch is not None and batch == self.memory.get("batch")
                self.memory["batch"] = batch
                yield Prompt(self._id_of(row), at, as_typed(text), steering=is_queued_with_last)
            case UserRowKind.SHELL_PROMPT:
                yield Prompt(self._id_of(row), at, self.memory.pop("shell", "!"))
            case UserRowKind.COMMAND_PROMPT:
                yield Prompt(self._id_of(row), at, self.memory.get("command") or tagged(text, "local-command-stdout"))
            case UserRowKind.NOTIFICATION:
                yield from self._notification(row, text, absorbed=False)
            case UserRowKind.AUTO_RESUME:
                yield AutoResume(self._id_of(row), at, one_line(text))
            case UserRowKind.INTERRUPT:
                yield Stop(at, Ending.FINISHED if self.memory.get("answered") else Ending.INTERRUPTED)
            case UserRowKind.SHELL_INPUT:
                self.memory["shell"] = one_line(as_typed(text))
                yield Note(at, as_typed(text))
            case UserRowKind.COMMAND:
                self.memory.update(command=one_line(as_typed(text), _LONGEST_COMMAND), briefed=False)
                yield Note(at, as_typed(text))
            case UserRowKind.SILENT if row.flag("isMeta") and not text.startswith("<"):
                self.memory["briefed"] = bool(self.memory.get("command"))
            case UserRowKind.SILENT if model := chosen_model(text):
                yield Note(at, f"Model set to {model}", model)

    def _assistant_row(self, row: JsonObject) -> Iterator[Record]:
        message = row.child("message")
        at = row.time("timestamp")
        is_failure = row.flag("isApiErrorMessage")
        if message.text("model") == "<synthetic>" and not is_failure:
            return  # filler, which a resume adds after a prompt that had no reply
        if not self.memory.get("open"):
            yield self._opening_before(row)
        if is_failure:
            yield failure_in(row)
            return
        message_id = message.text("id") or self._id_of(row)
        tokens = sum(message.count("usage", kind) for kind in _FRESH_TOKENS)
        yield Step(message_id, at, message.text("model") or None, tokens)
        yield from self._content(row, message_id, at)

    def _opening_before(self, reply: JsonObject) -> Record:
        at = reply.time("timestamp")
        if self.memory.get("briefed"):
            return Prompt(self._id_of(reply), at, self.memory["command"])
        return self.unprompted(self._id_of(reply), at, "Claude Code went on by itself")

    def _content(self, row: JsonObject, message_id: str, at: float | None) -> Iterator[Record]:
        stop_reason = row.text("message", "stop_reason")
        text = row.prose("message", "content")
        calls = blocks_of(row, "tool_use")
        has_text = bool(text.strip())
        is_interim = bool(calls) or stop_reason in _INTERIM_STOP_REASONS or row.flag("isAbortedMidStream")
        is_cut_off = stop_reason == "max_tokens"
        # What follows a message that was cut off continues it, and the answer is both.
        text_id = self.memory.get("cut") or message_id
        if has_text:
            yield Text(text_id, at, text, is_interim)
        for block in calls:
            yield from self._tool_call(block, at, row.text("cwd"))
        if calls or has_text:
            self.memory["cut"] = text_id if is_cut_off and not calls else ""
        self.memory["answered"] = has_text and not is_interim and stop_reason == "end_turn"
        # A release that records no stop reason makes every text look final until a tool call follows it.
        if has_text and not is_interim:
            yield Stop(at, Ending.CUT_OFF if is_cut_off else Ending.FINISHED, final=False)

    def _tool_call(self, block: JsonObject, at: float | None, folder: str) -> Iterator[Record]:
        call_id = block.text("id")
        arguments = block.child("input")
        yield tool_call(call_id, at, block.text("name"), arguments, folder)
        if block.text("name") in subagents.TOOLS:
            self.memory.setdefault("calls", []).append(call_id)
            description = one_line(arguments.text("description") or arguments.text("prompt"))
            yield SubagentUpdate(at, Subagent(call_id, description))

    def _tool_result(self, row: JsonObject, block: JsonObject) -> Iterator[Record]:
        call_id = block.text("tool_use_id")
        at = row.time("timestamp")
        details = row.child("toolUseResult")
        if not block.flag("is_error"):
            yield from written(call_id, at, recorded_edits(details), has_failed=bool(details.text("error")))
        yield tool_result(call_id, at, block.prose("content"), block.flag("is_error"))
        if call_id not in self.memory.get("calls", ()):
            yield from self._collected_run(row, details)
            return
        self.memory["calls"].remove(call_id)
        run = self._run(call_id, details.text("agentId"), details.text("resolvedModel"))
        if details.text("status") == "async_launched":
            self.memory.setdefault("agents", {})[details.text("agentId")] = call_id
            yield SubagentUpdate(at, replace(run, awaited=True))
            return
        status = "failed" if block.flag("is_error") else "completed"
        report = details.prose("content") if "content" in details else block.prose("content")
        yield SubagentUpdate(at, self._ended_run(run, status, report))

    def _collected_run(self, row: JsonObject, details: JsonObject) -> Iterator[Record]:
        """The model stopped a background run, or fetched its result itself. No notification follows either."""
        task = details.child("task") or details
        agent_id = task.text("task_id")
        status = task.text("status")
        if not status:
            status = "stopped" if "message" in task else "running"
        if agent_id not in self.memory.get("agents", ()) or status in ("running", "pending"):
            return
        run = self._run(self.memory["agents"].pop(agent_id), agent_id)
        at = row.time("timestamp")
        yield SubagentUpdate(at, self._ended_run(run, status, task.text("result") or task.text("error")))
        yield AutoResume(self._id_of(row), at, f"A subagent has {status}", run.id, absorbed=True)

    def _notification(self, row: JsonObject, text: str, absorbed: bool) -> Iterator[Record]:
        at = row.time("timestamp")
        headline = tagged(text, "summary")
        agent_id = tagged(text, "task-id") or tagged(text, "agent-id")
        call_id = self.memory.get("agents", {}).pop(agent_id, None)
        if call_id is None and headline.startswith("Agent "):
            call_id = tagged(text, "tool-use-id") or None
        if call_id:
            status = tagged(text, "status")
            report = tagged(text, "result", greedy=True) if status == "completed" else headline
            yield SubagentUpdate(at, self._ended_run(self._run(call_id, agent_id), status, report))
        yield AutoResume(self._id_of(row), at, one_line(headline or text), call_id, absorbed)

    def _run(self, call_id: str, agent_id: str, model: str = "") -> Subagent:
        path = subagents.transcript_of_agent(self.path, agent_id) or subagents.transcript_of_call(self.path, call_id)
        return Subagent(call_id, model=model or None, transcript=path)

    def _ended_run(self, run: Subagent, status: str, report: str) -> Subagent:
        summary = TranscriptSummary(run.transcript or "")
        # A subagent's own subagents are not read, so that files which name each other cannot lead in a circle.
        if run.transcript and not subagents.is_subagent_transcript(self.path):
            catch_up(summary, ClaudeDecoder)
        return subagents.ended_run(run, status, report, summary)

    def _attachment_row(self, row: JsonObject) -> Iterator[Record]:
        """Only what was handed to a running turn matters: a prompt or a notification."""
        attachment = row.child("attachment")
        if attachment.text("type") != "queued_command":
            return
        text = attachment.prose("prompt")
        kind = kind_of(attachment, text)
        if kind is UserRowKind.NOTIFICATION or attachment.text("commandMode") == "task-notification":
            yield from self._notification(row, text, absorbed=True)
        elif kind is UserRowKind.PROMPT:
            yield Prompt(self._id_of(row), row.time("timestamp"), as_typed(text), steering=True)

    def _system_row(self, row: JsonObject) -> Iterator[Record]:
        at = row.time("timestamp")
        match row.text("subtype"):
            case "turn_duration" if self.memory.get("open") and not self.memory.get("faltered"):
                yield Stop(at, Ending.FINISHED)
            case "compact_boundary":
                yield Note(at, "Conversation compacted")
            case "informational":
                yield Note(at, row.text("content"))
