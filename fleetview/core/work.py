"""What one record adds to the turn that it belongs to."""

from dataclasses import fields, replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import Ending, Step, Stop, Text, ToolCall, ToolResult
from fleetview.core.model.turn import Turn, TurnProgress
from fleetview.core.model.values import Subagent
from fleetview.core.settlement import PARTIAL_LENGTH, cut_partial
from fleetview.core.text.format import one_line
from fleetview.core.text.match import same_message

Output = Step | Text | ToolCall | ToolResult


def with_output(turn: Turn, record: Output) -> Turn:
    work = turn.work if record.at in (None, turn.work.recorded_at) else replace(turn.work, recorded_at=record.at)
    if work.stop is not None and goes_on(turn, record):
        work = replace(work, stop=None, is_answer=False)
    match record:
        case Step():
            return _with_step(turn, work, record)
        case Text():
            return replace(turn, work=_with_text(work, record))
        case ToolCall():
            tool = one_line(f"{record.name}: {record.summary}" if record.summary else record.name)
            return replace(turn, work=replace(work, tool=tool, tool_id=record.id, is_answer=False, called=True))
        case ToolResult():
            return replace(turn, work=replace(work, tool="", tool_id="") if record.id == work.tool_id else work)


def goes_on(turn: Turn, record: Output) -> bool:
    """Whether the model is at work again. A repeated step, or a tool's late result, shows no such thing."""
    return isinstance(record, Text | ToolCall) or (isinstance(record, Step) and record.id != turn.work.step_id)


def _with_step(turn: Turn, work: TurnProgress, step: Step) -> Turn:
    is_new = step.id != work.step_id
    return replace(
        turn,
        steps=turn.steps + is_new,
        tokens=turn.tokens + step.tokens - (0 if is_new else work.step_tokens),
        model=step.model or turn.model,
        provider=step.provider or turn.provider,
        work=replace(work, step_id=step.id, step_tokens=step.tokens, called=work.called and not is_new),
    )


def _with_text(work: TurnProgress, text: Text) -> TurnProgress:
    if not text.text.strip():
        return work
    if work.is_answer and same_message(work.message, text.text) and text.id == work.message_id:
        return replace(work, is_answer=not text.interim)  # a second carrier of the same words
    message = _joined(work.message if text.id == work.message_id else "", text.text)
    spoken = _joined(work.spoken, text.text[: PARTIAL_LENGTH + 1])[: PARTIAL_LENGTH + 1]
    return replace(work, spoken=spoken, message=message, message_id=text.id, is_answer=not text.interim)


def _joined(before: str, after: str) -> str:
    return f"{before}\n\n{after}" if before else after


def with_late_record(turn: Turn, record: Output | Stop) -> Turn:
    """A settled turn keeps its outcome. An answer that comes after all is kept beside it."""
    if not isinstance(record, Stop):
        work = replace(with_output(turn, record).work, spoken="")
        return replace(turn, work=work, late_answer=None if isinstance(record, ToolCall) else turn.late_answer)
    if record.ending is not Ending.FINISHED or not turn.work.is_answer:
        return turn
    return replace(turn, late_answer=None if turn.work.message == turn.answer else turn.work.message)


def with_subagent(turn: Turn, news: Subagent) -> Turn:
    known = next((child for child in turn.subagents if child.id == news.id), None)
    if known is None:
        return replace(turn, subagents=(*turn.subagents, _trimmed(news)))
    told = {field.name: value for field in fields(news) if (value := getattr(news, field.name))}
    if known.outcome is not Outcome.OPEN:
        told.pop("awaited", None)  # news that was gathered before its notice must not make its parent wait again
    if news.outcome is Outcome.OPEN:
        del told["outcome"]
    return replacing_subagent(turn, _trimmed(replace(known, **told)) if news.partial else replace(known, **told))


def replacing_subagent(turn: Turn, child: Subagent) -> Turn:
    if child in turn.subagents:
        return turn
    return replace(turn, subagents=tuple(child if known.id == child.id else known for known in turn.subagents))


def _trimmed(child: Subagent) -> Subagent:
    return replace(child, partial=cut_partial(child.partial or "", child.transcript))
