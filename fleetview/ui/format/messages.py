"""One message of a conversation as lines. Only a final answer is drawn as one."""

from functools import lru_cache

from fleetview.core.changes.edits import by_file, count_of
from fleetview.core.model.enums import Outcome
from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.view import Message, MessageKind
from fleetview.core.text.format import count
from fleetview.ui.format.badges import outcome_badge
from fleetview.ui.format.changes import line_counts
from fleetview.ui.format.phrases import clock, join_present
from fleetview.ui.lines.markdown import markdown
from fleetview.ui.lines.styles import ACCENT, BAD, BORDER, GOOD, MUTED, PLAIN, QUIET, STRONG, WARNING, WORKING, bold
from fleetview.ui.lines.text import BLANK, gap, indent, join_spans, safe_span, shorten, width_of, wrap

FOLDED_SUBAGENT_LINES = 4


@lru_cache(maxsize=48)
def message_lines(message: Message, agent: str, width: int, unfolded: bool, hour: float) -> tuple[Line, ...]:
    """There is always at least one line. `hour` is the present time, rounded so that the result can be cached."""
    when = Span(clock(message.at, hour, seconds=True) if message.at else "", MUTED)
    label = safe_span(message.label, WARNING._replace(italic=True))
    match message.kind:
        case MessageKind.PROMPT:
            heading = [Span("you", bold(ACCENT)), when, label]
            return _block(Span("▎ ", ACCENT), heading, wrap(message.text, width - 2))
        case MessageKind.ANSWER:
            heading = [safe_span(agent, bold(GOOD)), when, Span("✓ answer", GOOD), label]
            return _block(Span("▎ ", GOOD), heading, markdown(message.text, width - 2))
        case MessageKind.FAILURE:
            badge = outcome_badge(message.outcome or Outcome.BACKEND_ERROR)
            heading = [Span(badge.span().text, bold(badge.style)), when, Span("no final answer", QUIET), label]
            return _block(Span("▎ ", badge.style), heading, wrap(_text_and_detail(message), width - 2))
        case MessageKind.INTERIM:
            heading = [safe_span(agent, STRONG), when, Span("interim", QUIET), label]
            return _block(gap(2), heading, wrap(message.text, width - 2, MUTED))
        case MessageKind.TOOL:
            return _tool_call(message, width, unfolded)
        case MessageKind.SUBAGENT:
            return _subagent(message, width, unfolded)
        case MessageKind.NOTE:
            return (BLANK, *indent(wrap(message.text, width - 2, QUIET), gap(2)))


def _text_and_detail(message: Message) -> str:
    return join_present("\n", (message.text, message.detail))


def _block(margin: Span, heading: list[Span], body: list[Line]) -> tuple[Line, ...]:
    return (BLANK, *indent([join_spans(heading, gap(2)), *body], margin))


def _nested(lines: list[Line], style: CellStyle) -> list[Line]:
    return indent(lines, Span("    │ ", style))


def _tool_call(message: Message, width: int, unfolded: bool) -> tuple[Line, ...]:
    has_failed = message.outcome not in (None, Outcome.OPEN, Outcome.COMPLETED)
    if has_failed:
        sign = Span("  ✗ ", BAD)
    elif message.outcome is Outcome.OPEN:
        sign = Span("  ● ", WORKING)
    else:
        sign = Span("  ▸ ", MUTED)
    call = (sign, safe_span(message.label, BAD if has_failed else PLAIN), gap(), safe_span(message.text, MUTED))
    if message.edits:
        return _edit(call, message, width, unfolded)
    if not message.detail:
        return (shorten(call, width),)
    if unfolded:
        return (shorten(call, width), *_nested(wrap(message.detail, width - 6, MUTED), BORDER))
    line_count = message.detail.strip().count("\n") + 1
    size = f" ({count(line_count, 'line')})"
    folded = (*shorten(call, width - len(size)), Span(size, MUTED))
    return (folded,)


def _edit(call: Line, message: Message, width: int, unfolded: bool) -> tuple[Line, ...]:
    """The words of a tool that edits one file only say that it is done. Those of a command may matter."""
    from fleetview.ui.format.diffs import DiffRows

    files = by_file(message.edits)
    total = count_of(files)
    size = (gap(), *line_counts(total.added, total.removed))
    heading = (*shorten(call, width - width_of(size)), *size)
    if not unfolded:
        return (heading,)
    is_named = len(files) == 1 and message.text.endswith(files[0].path) and " " not in message.text
    rows = DiffRows(files, width - 6, has_headings=not is_named)
    output = wrap(message.detail, width - 6, MUTED) if message.detail and not is_named else []
    return (heading, *_nested([*rows.lines(0, len(rows)), *output], BORDER))


def _subagent(message: Message, width: int, unfolded: bool) -> tuple[Line, ...]:
    badge = outcome_badge(message.outcome or Outcome.OPEN)
    heading = (Span("  ↳ ", MUTED), badge.span(), Span("  subagent  ", QUIET), safe_span(message.label))
    text = _text_and_detail(message)
    body = wrap(text, width - 6, MUTED) if text else []
    hidden = len(body) - FOLDED_SUBAGENT_LINES
    if not unfolded and hidden > 1:
        body = [*body[:FOLDED_SUBAGENT_LINES], (Span(f"… {hidden} more lines", QUIET),)]
    return (shorten(heading, width), *_nested(body, badge.style))
