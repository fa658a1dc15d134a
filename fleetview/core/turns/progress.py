"""What one record adds to the turn that it belongs to."""

from msgspec.structs import replace

from fleetview.core.changes.edits import by_file, follow_call, relative_to, without_hunks
from fleetview.core.model.records import Ending, Step, Stop, Text, ToolCall, ToolResult, Written
from fleetview.core.model.turn import Turn, TurnProgress
from fleetview.core.text.format import one_line
from fleetview.core.text.match import same_message
from fleetview.core.turns.settlement import PARTIAL_LENGTH

Output = Step | Text | ToolCall | ToolResult

_MOST_FILES = 100  # that are stored with a turn


def with_output(turn: Turn, record: Output) -> Turn:
    progress = turn.progress
    if record.at is not None and record.at != progress.recorded_at:
        progress = replace(progress, recorded_at=record.at)
    if progress.stop is not None and shows_work(turn, record):
        progress = replace(progress, stop=None, is_answer=False)

    match record:
        case Step():
            return _with_step(turn, progress, record)
        case Text():
            progress = _with_text(progress, record)
        case ToolCall():
            tool = one_line(f"{record.name}: {record.summary}" if record.summary else record.name)
            progress = replace(progress, tool=tool, tool_id=record.id, is_answer=False, last_step_called_tool=True)
        case ToolResult() if record.id == progress.tool_id:
            progress = replace(progress, tool="", tool_id="")
    turn = replace(turn, progress=progress)
    has_edits = bool(progress.asked) or (isinstance(record, ToolCall) and bool(record.edits))
    return with_edits(turn, record) if has_edits and turn.is_open else turn


def with_edits(turn: Turn, record: Output | Written) -> Turn:
    asked, edits = follow_call(turn.progress.asked, record)
    asked = tuple(replace(call, edits=without_hunks(call.edits)) for call in asked)
    news = [relative_to(turn.cwd, edit, turn.cwd) for edit in without_hunks(edits)]
    files = by_file([*turn.progress.files, *news])[:_MOST_FILES]
    return replace(turn, progress=replace(turn.progress, asked=asked, files=files))


def shows_work(turn: Turn, record: Output) -> bool:
    """Whether the model is at work again. A repeated step, or a tool's late result, shows no such thing."""
    if isinstance(record, Step):
        return record.id != turn.progress.step_id
    return isinstance(record, Text | ToolCall)


def _with_step(turn: Turn, progress: TurnProgress, step: Step) -> Turn:
    if step.id == progress.step_id:
        # The same response was written again, and its last copy counts.
        steps = turn.steps
        tokens = turn.tokens - progress.step_tokens + step.tokens
        progress = replace(progress, step_tokens=step.tokens)
    else:
        steps = turn.steps + 1
        tokens = turn.tokens + step.tokens
        progress = replace(progress, step_id=step.id, step_tokens=step.tokens, last_step_called_tool=False)
    return replace(
        turn,
        steps=steps,
        tokens=tokens,
        model=step.model or turn.model,
        provider=step.provider or turn.provider,
        progress=progress,
    )


def _with_text(progress: TurnProgress, text: Text) -> TurnProgress:
    if not text.text.strip():
        return progress
    is_same_message = text.id == progress.message_id
    if is_same_message and progress.is_answer and same_message(progress.message, text.text):
        # Some CLIs record the same words in two kinds of row.
        return replace(progress, is_answer=not text.interim)

    message = _joined(progress.message, text.text) if is_same_message else text.text
    longest = PARTIAL_LENGTH + 1  # one more than fits, which shows that there was more
    all_text = _joined(progress.all_text, text.text[:longest])[:longest]
    return replace(progress, all_text=all_text, message=message, message_id=text.id, is_answer=not text.interim)


def _joined(before: str, after: str) -> str:
    return f"{before}\n\n{after}" if before else after


def with_late_output(turn: Turn, record: Output) -> Turn:
    """A settled turn keeps its outcome and its counts, and only collects what may become a late answer."""
    progress = replace(with_output(turn, record).progress, all_text="")
    late_answer = None if isinstance(record, ToolCall) else turn.late_answer
    return replace(turn, progress=progress, late_answer=late_answer)


def with_late_stop(turn: Turn, stop: Stop) -> Turn:
    """An answer that comes after its turn has settled is kept beside the outcome."""
    if stop.ending is not Ending.FINISHED or not turn.progress.is_answer:
        return turn
    message = turn.progress.message
    return replace(turn, late_answer=None if message == turn.answer else message)
