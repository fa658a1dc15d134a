"""From records to the messages of the formatted view. Each shows once, and only a committed answer shows as one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from fleetview.core.model.enums import Cause, Outcome, Witness
from fleetview.core.model.records import (
    AutoResume,
    Ending,
    Note,
    Prompt,
    Record,
    Stop,
    SubagentUpdate,
    Text,
    ToolCall,
    ToolResult,
)
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.values import Subagent
from fleetview.core.model.view import Message, MessageKind
from fleetview.core.text.match import letters, same_message, same_text, screen_matches

_ENDINGS = {
    Ending.CUT_OFF: Outcome.CUT_OFF,
    Ending.INTERRUPTED: Outcome.INTERRUPTED,
    Ending.FAILED: Outcome.BACKEND_ERROR,
}
_TOOL_OUTPUT = 2000


class ConversationBuilder:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.messages: list[Message] = []
        self._starts: dict[tuple[str, float | None], int] = {}
        self._places: dict[str, int] = {}  # of tool calls and subagents, which later records complete
        self._speech: tuple[int, str] | None = None  # the message that may be the answer, and its id
        self._tentative: int | None = None  # a failure that a retry may take back
        self._has_ended = False
        self._awaited: set[str] = set()  # the subagents of the present turn that have yet to report
        self.feed(records)

    def feed(self, records: Iterable[Record]) -> None:
        for record in records:
            match record:
                case Prompt() | AutoResume():
                    self._open(record)
                case Text() if record.text.strip():
                    self._say(record)
                case ToolCall():
                    self._call(record)
                case ToolResult() if (place := self._places.get(record.id)) is not None:
                    outcome = Outcome.FAILED if record.failed else Outcome.COMPLETED
                    self._change(place, detail=record.text[:_TOOL_OUTPUT], outcome=outcome)
                case Stop() if not self._has_ended:
                    self._stop(record)
                case SubagentUpdate():
                    self._delegate(record.subagent, record.at)
                case Note():
                    self.messages.append(Message(MessageKind.NOTE, record.text, record.at))

    def _change(self, place: int, **changes: object) -> None:
        self.messages[place] = replace(self.messages[place], **changes)  # type: ignore[arg-type]

    def _open(self, record: Prompt | AutoResume) -> None:
        if (start := self._starts.get((record.id, record.at))) is not None:  # it is being read again
            del self.messages[start:]
            self._starts = {key: place for key, place in self._starts.items() if place < start}
            self._places = {key: place for key, place in self._places.items() if place < start}
        self._starts[record.id, record.at] = len(self.messages)
        self._speech, self._tentative, self._has_ended = None, None, False
        if isinstance(record, Prompt):
            self._awaited = self._awaited if record.steering else set()
            self.messages.append(
                Message(MessageKind.PROMPT, record.text, record.at, "steering" if record.steering else "")
            )
        else:
            self._awaited.discard(record.subagent or "")
            self.messages.append(Message(MessageKind.NOTE, record.text, record.at))

    def _go_on(self) -> None:
        if self._tentative == len(self.messages) - 1:
            self.messages.pop()
        self._tentative = None

    def _say(self, text: Text) -> None:
        self._go_on()
        if self._speech:
            place, said_id = self._speech
            said = self.messages[place].text
            if same_message(said, text.text):
                self._change(place, text=max(said, text.text, key=lambda words: len(letters(words))))
                self._speech = None if text.interim else self._speech
                return
            self._change(place, kind=MessageKind.INTERIM)
            if said_id == text.id:
                self._change(place, text=f"{said}\n\n{text.text}")
                return
        self._speech = None if text.interim else (len(self.messages), text.id)
        self.messages.append(Message(MessageKind.INTERIM, text.text, text.at))

    def _call(self, call: ToolCall) -> None:
        self._go_on()
        if self._speech:
            self._change(self._speech[0], kind=MessageKind.INTERIM)
        self._speech = None
        if call.id not in self._places:
            self._places[call.id] = len(self.messages)
            self.messages.append(Message(MessageKind.TOOL, call.summary, call.at, call.name, outcome=Outcome.OPEN))

    def _stop(self, stop: Stop) -> None:
        self._go_on()
        self._has_ended = stop.final
        if stop.ending is Ending.FINISHED and self._awaited:
            return
        if stop.ending is Ending.FINISHED and self._speech:
            self._change(self._speech[0], kind=MessageKind.ANSWER)
            return
        is_spent = stop.fault is not None and stop.fault.cause is Cause.SPENT
        outcome = Outcome.BACKEND_EXHAUSTED if is_spent else _ENDINGS.get(stop.ending, Outcome.EMPTY_RESULT)
        if self._speech:
            self._change(self._speech[0], kind=MessageKind.INTERIM)
        self._speech, self._tentative = None, None if stop.final else len(self.messages)
        self.messages.append(
            Message(MessageKind.FAILURE, stop.fault.text if stop.fault else "", stop.at, outcome=outcome)
        )

    def _delegate(self, child: Subagent, at: float | None) -> None:
        place = self._places.setdefault(f"subagent {child.id}", len(self.messages))
        if child.awaited:
            self._awaited.add(child.id)
        if place == len(self.messages):
            self.messages.append(
                Message(MessageKind.SUBAGENT, "", at, child.description or child.id, outcome=Outcome.OPEN)
            )
        self.messages[place] = _with_result(self.messages[place], child)

    def told_with(self, turns: Sequence[Turn], latest: Turn | None) -> list[Message]:
        """With what only the ledger knows: how the last turn stands, and the turns that no transcript has."""
        messages = list(self.messages)
        if latest and latest.key and any(latest.key.endswith(f":{id}:{at}") for id, at in list(self._starts)[-8:]):
            for child in latest.subagents:
                if (place := self._places.get(f"subagent {child.id}")) is not None:
                    messages[place] = _with_result(messages[place], child)
            self._close(messages, latest)
        recorded_until = max((message.at or 0 for message in messages[-5:]), default=0)
        for turn in turns:
            if turn.key is None and (turn.is_open or turn.started_at > recorded_until) and not self._has(turn):
                messages += _from_ledger(turn)
        return messages

    def _close(self, messages: list[Message], turn: Turn) -> None:
        is_last = turn.key is not None and turn.key.endswith(":{}:{}".format(*next(reversed(self._starts))))
        last = next(
            (place for place in range(len(messages) - 1, 0, -1) if messages[place].kind is not MessageKind.NOTE), 0
        )
        has_failure = messages[last].kind is MessageKind.FAILURE
        if turn.is_open and self._speech and is_last:
            messages[self._speech[0]] = replace(messages[self._speech[0]], kind=MessageKind.INTERIM)
        if has_failure and is_last and (not turn.is_open or self._tentative is not None):
            del messages[last]
        if not turn.is_open and (is_last or not has_failure) and (turn.outcome is not Outcome.COMPLETED or turn.forced):
            messages.insert(last if has_failure else len(messages), _ending(turn))

    def _has(self, turn: Turn) -> bool:
        """Whether the transcript has this prompt by now. An earlier one with the same words is another prompt."""
        since = turn.started_at - (1 if turn.sent else 5)
        prompts = (message for message in self.messages[-200:] if message.kind is MessageKind.PROMPT)
        is_same = same_text if turn.sent else screen_matches
        return any((prompt.at or 0) >= since and is_same(turn.prompt, prompt.text) for prompt in prompts)


def _with_result(message: Message, child: Subagent) -> Message:
    if child.outcome is Outcome.OPEN:
        return message
    text, detail = child.answer or child.error or "", child.partial or ""
    return replace(message, text=text, detail=detail, outcome=child.outcome)


def _ending(turn: Turn) -> Message:
    by = f"settled by {turn.forced_by.by}" if turn.forced_by else ""
    text = turn.forced_by.reason if turn.forced_by else turn.error or ""
    return Message(MessageKind.FAILURE, text, turn.settled_at, by, outcome=turn.outcome)


def _from_ledger(turn: Turn) -> list[Message]:
    label = "sending" if turn.phase is Phase.SENT else "" if turn.sent else "from the screen"
    messages = [Message(MessageKind.PROMPT, turn.prompt, turn.started_at, label)] if turn.prompt else []
    if turn.answer and turn.source is Witness.SCREEN:
        messages.append(Message(MessageKind.ANSWER, turn.answer, turn.settled_at, "from the screen"))
    elif not turn.is_open:
        messages.append(_ending(turn))
    return messages
