"""From records to the messages of the formatted view. Each shows once, and only a committed answer shows as one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.core.changes.edits import Asked, Edits, follow_call, relative_to
from fleetview.core.changes.hunks import cut_short
from fleetview.core.model.enums import Cause, Outcome, Witness
from fleetview.core.model.records import (
    AutoResume,
    Ending,
    Gap,
    Note,
    Prompt,
    Record,
    Stop,
    SubagentUpdate,
    Text,
    ToolCall,
    ToolResult,
    Written,
)
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.values import Subagent
from fleetview.core.model.view import Message, MessageKind
from fleetview.core.text.match import letters, same_message, same_text, screen_matches

_OUTCOMES = {
    Ending.CUT_OFF: Outcome.CUT_OFF,
    Ending.INTERRUPTED: Outcome.INTERRUPTED,
    Ending.FAILED: Outcome.BACKEND_ERROR,
    Ending.FINISHED: Outcome.EMPTY_RESULT,  # with an answer, it gets no message of its own
}
_LONGEST_TOOL_OUTPUT = 2000
_LONGEST_EDIT = 12_000  # characters of one file's hunks
_OPENINGS_SEARCHED = 8
_MESSAGES_SEARCHED = 200


class _Opening(NamedTuple):
    """The record that a turn began with."""

    id: str
    at: float | None

    def is_of(self, turn: Turn) -> bool:
        return turn.key is not None and turn.key.endswith(f":{self.id}:{self.at}")


class _Candidate(NamedTuple):
    """The message that will be the answer, unless something follows it."""

    position: int
    record_id: str


class ConversationBuilder:
    """Collects the messages of one conversation, from records that may arrive in any number of parts."""

    def __init__(self, records: Iterable[Record] = (), folder: str = "") -> None:
        """The paths of edits start from `folder`, which is the agent's."""
        self._folder = folder
        self.messages: list[Message] = []
        self._openings: dict[_Opening, int] = {}  # the position of each turn's first message
        self._unfinished: dict[str, int] = {}  # the positions of tool calls and subagents, which later records complete
        self._candidate: _Candidate | None = None
        self._retryable_failure: int | None = None  # the position of a failure that a retry may take back
        self._has_ended = False
        self._awaited: set[str] = set()  # the subagents of the present turn that have yet to report
        self._asked: Asked = ()
        self.feed(records)

    def feed(self, records: Iterable[Record]) -> None:
        for record in records:
            match record:
                case Prompt() | AutoResume():
                    self._add_opening(record)
                case Text() if record.text.strip():
                    self._add_text(record)
                case ToolCall():
                    self._add_call(record)
                case ToolResult():
                    self._add_result(record)
                case Stop() if not self._has_ended:
                    self._add_stop(record)
                case SubagentUpdate():
                    self._add_subagent(record.subagent, record.at)
                case Gap() if not record.truncated:
                    self._add_gap()
                case Note():
                    self.messages.append(Message(MessageKind.NOTE, record.text, record.at))
            self._asked, edits = follow_call(self._asked, record)
            if edits and isinstance(record, Written | ToolResult):
                self._add_edits(record.id, edits)

    def _add_edits(self, call_id: str, edits: Edits) -> None:
        """Those of a script or a subagent have ids of their own, and belong to the latest call."""
        position = self._unfinished.get(call_id)
        if position is None:
            calls = (at for at in reversed(self._unfinished.values()) if self.messages[at].kind is MessageKind.TOOL)
            position = next(calls, None)
        if position is not None:
            call = self.messages[position]
            shortened = [cut_short(relative_to(self._folder, edit, self._folder), _LONGEST_EDIT) for edit in edits]
            self.messages[position] = replace(call, edits=(*call.edits, *shortened))

    def _add_opening(self, record: Prompt | AutoResume) -> None:
        opening = _Opening(record.id, record.at)
        if opening in self._openings:
            self._forget_from(self._openings[opening])
        self._openings[opening] = len(self.messages)
        self._candidate = None
        self._retryable_failure = None
        self._has_ended = False

        if isinstance(record, AutoResume):
            self._awaited.discard(record.subagent or "")
            self.messages.append(Message(MessageKind.NOTE, record.text, record.at))
        elif record.steering:
            self.messages.append(Message(MessageKind.PROMPT, record.text, record.at, "steering"))
        else:
            self._awaited.clear()
            self.messages.append(Message(MessageKind.PROMPT, record.text, record.at))

    def _forget_from(self, start: int) -> None:
        """These messages are about to be read again."""
        del self.messages[start:]
        self._openings = {opening: position for opening, position in self._openings.items() if position < start}
        self._unfinished = {name: position for name, position in self._unfinished.items() if position < start}

    def _take_back_retried_failure(self) -> None:
        if self._retryable_failure == len(self.messages) - 1:
            self.messages.pop()
        self._retryable_failure = None

    def _mark_candidate(self, kind: MessageKind) -> None:
        if self._candidate:
            position = self._candidate.position
            self.messages[position] = replace(self.messages[position], kind=kind)

    def _add_text(self, text: Text) -> None:
        self._take_back_retried_failure()
        if self._candidate and self._merge_into(self._candidate, text):
            return
        self._candidate = None if text.interim else _Candidate(len(self.messages), text.id)
        self.messages.append(Message(MessageKind.INTERIM, text.text, text.at))

    def _merge_into(self, candidate: _Candidate, text: Text) -> bool:
        """Whether the text is that message again, or a further block of it."""
        known = self.messages[candidate.position]
        if same_message(known.text, text.text):
            fuller = max(known.text, text.text, key=lambda words: len(letters(words)))
            self.messages[candidate.position] = replace(known, text=fuller)
            if text.interim:
                self._candidate = None
            return True

        self._mark_candidate(MessageKind.INTERIM)
        if candidate.record_id != text.id:
            return False
        joined = f"{known.text}\n\n{text.text}"
        self.messages[candidate.position] = replace(known, kind=MessageKind.INTERIM, text=joined)
        return True

    def _add_call(self, call: ToolCall) -> None:
        self._take_back_retried_failure()
        self._mark_candidate(MessageKind.INTERIM)
        self._candidate = None
        if call.id not in self._unfinished:
            self._unfinished[call.id] = len(self.messages)
            self.messages.append(Message(MessageKind.TOOL, call.summary, call.at, call.name, outcome=Outcome.OPEN))

    def _add_result(self, result: ToolResult) -> None:
        position = self._unfinished.get(result.id)
        if position is None:
            return
        outcome = Outcome.FAILED if result.failed else Outcome.COMPLETED
        detail = result.text[:_LONGEST_TOOL_OUTPUT]
        self.messages[position] = replace(self.messages[position], detail=detail, outcome=outcome)

    def _add_stop(self, stop: Stop) -> None:
        self._take_back_retried_failure()
        self._has_ended = stop.final
        if stop.ending is Ending.FINISHED and self._awaited:
            return
        if stop.ending is Ending.FINISHED and self._candidate:
            self._mark_candidate(MessageKind.ANSWER)
            return

        self._mark_candidate(MessageKind.INTERIM)
        self._candidate = None
        if not stop.final:
            self._retryable_failure = len(self.messages)
        is_spent = stop.fault is not None and stop.fault.cause is Cause.SPENT
        outcome = Outcome.BACKEND_EXHAUSTED if is_spent else _OUTCOMES[stop.ending]
        text = stop.fault.text if stop.fault else ""
        self.messages.append(Message(MessageKind.FAILURE, text, stop.at, outcome=outcome))

    def _add_gap(self) -> None:
        """What follows lost rows may be another turn's, so it cannot complete what stands above them."""
        self._candidate = None
        self._retryable_failure = None
        self._has_ended = False
        self.messages.append(Message(MessageKind.NOTE, "Part of the transcript could not be read here"))

    def _add_subagent(self, child: Subagent, at: float | None) -> None:
        if child.awaited:
            self._awaited.add(child.id)
        name = _subagent_name(child)
        if name not in self._unfinished:
            self._unfinished[name] = len(self.messages)
            label = child.description or child.id
            self.messages.append(Message(MessageKind.SUBAGENT, "", at, label, outcome=Outcome.OPEN))
        position = self._unfinished[name]
        self.messages[position] = _with_subagent_result(self.messages[position], child)

    def with_ledger(self, turns: Sequence[Turn], latest: Turn | None) -> list[Message]:
        """The messages, with what only the ledger knows: how the last turn stands, and turns that have no records."""
        messages = list(self.messages)
        recent_openings = list(self._openings)[-_OPENINGS_SEARCHED:]
        if latest and any(opening.is_of(latest) for opening in recent_openings):
            for child in latest.subagents:
                position = self._unfinished.get(_subagent_name(child))
                if position is not None:
                    messages[position] = _with_subagent_result(messages[position], child)
            self._end_as_ledger_says(messages, latest, is_last=recent_openings[-1].is_of(latest))

        recorded_until = max((message.at or 0 for message in messages[-5:]), default=0)
        for turn in turns:
            is_current = turn.is_open or turn.started_at > recorded_until
            if turn.key is None and is_current and not self._has_prompt_of(turn):
                messages += _messages_of(turn)
        return messages

    def _end_as_ledger_says(self, messages: list[Message], turn: Turn, is_last: bool) -> None:
        last = len(messages) - 1
        while last > 0 and messages[last].kind is MessageKind.NOTE:
            last -= 1
        ends_in_failure = messages[last].kind is MessageKind.FAILURE

        if turn.is_open:
            if is_last and self._candidate:
                position = self._candidate.position
                messages[position] = replace(messages[position], kind=MessageKind.INTERIM)
            if is_last and ends_in_failure and self._retryable_failure is not None:
                del messages[last]
            return

        ending = [_ending(turn)] if turn.forced or turn.outcome is not Outcome.COMPLETED else []
        if not ends_in_failure:
            messages += ending
        elif is_last:
            messages[last : last + 1] = ending

    def _has_prompt_of(self, turn: Turn) -> bool:
        """Whether the transcript has this prompt by now. An earlier one with the same words is another prompt."""
        # A sent turn is recorded before its prompt is typed, and one from the screen a little after.
        since = turn.started_at - (1 if turn.sent else 5)
        is_same = same_text if turn.sent else screen_matches
        for message in self.messages[-_MESSAGES_SEARCHED:]:
            if message.kind is MessageKind.PROMPT and (message.at or 0) >= since and is_same(turn.prompt, message.text):
                return True
        return False


def _subagent_name(child: Subagent) -> str:
    """A subagent may have the id of the tool call that started it."""
    return f"subagent {child.id}"


def _with_subagent_result(message: Message, child: Subagent) -> Message:
    if child.outcome is Outcome.OPEN:
        return message
    text = child.answer or child.error or ""
    return replace(message, text=text, detail=child.partial or "", outcome=child.outcome)


def _ending(turn: Turn) -> Message:
    if turn.forced_by:
        label = f"settled by {turn.forced_by.by}"
        return Message(MessageKind.FAILURE, turn.forced_by.reason, turn.settled_at, label, outcome=turn.outcome)
    return Message(MessageKind.FAILURE, turn.error or "", turn.settled_at, outcome=turn.outcome)


def _messages_of(turn: Turn) -> list[Message]:
    """For a turn that only the ledger has."""
    messages = []
    if turn.prompt:
        messages.append(Message(MessageKind.PROMPT, turn.prompt, turn.started_at, _prompt_label(turn)))
    if turn.answer and turn.source is Witness.SCREEN:
        messages.append(Message(MessageKind.ANSWER, turn.answer, turn.settled_at, "from the screen"))
    elif not turn.is_open:
        messages.append(_ending(turn))
    return messages


def _prompt_label(turn: Turn) -> str:
    if turn.phase is Phase.SENT:
        return "sending"
    return "" if turn.sent else "from the screen"
