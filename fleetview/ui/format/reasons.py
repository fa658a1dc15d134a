"""Why a pane has its badge, and how a turn ended, in one line."""

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.status.remarks import remarks
from fleetview.core.text.format import count, one_line
from fleetview.ui.format.changes import overlap_span
from fleetview.ui.format.orders import plan_span, queue_span
from fleetview.ui.format.phrases import join_present
from fleetview.ui.format.sources import silence_span
from fleetview.ui.lines.markdown import plain_summary
from fleetview.ui.lines.styles import ACCENT, BAD, MUTED, PLAIN, STALE, WARNING
from fleetview.ui.lines.text import join_spans, safe_span
from fleetview.ui.roster import is_stale


def reason_text(pane: Pane) -> str:
    """Only an answer loses its Markdown. Any other reason may hold a command, in which every character counts."""
    if pane.turn:
        answer = pane.turn.late_answer or pane.turn.answer
        if answer and pane.reason == one_line(answer):
            return plain_summary(answer)
    return pane.reason


def reason_line(pane: Pane, now: float) -> Line:
    """The reason, after whatever the badge alone would hide."""
    if is_stale(pane):
        return join_spans([silence_span(pane, now), safe_span(reason_text(pane), STALE)], Span(" · ", STALE))
    parts = [queue_span(pane.waiting_prompts, pane.is_queue_held), plan_span(pane, now), failed_subagents(pane)]
    parts.append(overlap_span(pane))
    parts += [safe_span(remark, ACCENT) for remark in remarks(pane)]
    if pane.answers_differ:
        parts.append(Span("≠ screen differs", WARNING))
    if pane.acknowledged:
        parts.append(Span("acknowledged", ACCENT))
    parts.append(safe_span(reason_text(pane), PLAIN if pane.needs_operator or pane.unread else MUTED))
    if pane.diagnostics:
        parts.append(safe_span(f"! {pane.diagnostics[0]}", WARNING))
    return join_spans(parts, Span(" · ", MUTED))


def failed_subagents(pane: Pane) -> Span:
    """It is empty when none has failed."""
    failed = len(pane.turn.failed_subagents) if pane.turn else 0
    return Span(f"✗ {count(failed, 'subagent')} failed" if failed else "", BAD)


def turn_origin(turn: Turn) -> str:
    """Whose work it takes up, and whether it ran in no pane. It is empty for most turns."""
    continues = f"continues {turn.source_id.bare(turn.continues)}" if turn.continues else None
    return join_present(", ", (continues, None if turn.pane else "in no pane"))


def turn_result(turn: Turn) -> str:
    if turn.forced_by:
        return f"forced by {turn.forced_by.by}"
    return turn.error or plain_summary(turn.answer or "")
