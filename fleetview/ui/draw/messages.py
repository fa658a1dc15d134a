"""One message of a conversation as lines. Only a final answer is drawn as one."""

from functools import lru_cache

from fleetview.core.model.enums import Outcome
from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.view import Message, MessageKind
from fleetview.ui.draw.badges import ERROR, OF_OUTCOME
from fleetview.ui.draw.inks import ACCENT, BAD, BORDER, GOOD, MUTED, PLAIN, QUIET, STRONG, WARNING, WORKING, bold
from fleetview.ui.draw.lines import gap, indent, join, say, shorten, wrap
from fleetview.ui.draw.markdown import markdown
from fleetview.ui.draw.phrases import clock, count

FOLDED_SUBAGENT = 4


@lru_cache(maxsize=48)
def message_lines(message: Message, agent: str, width: int, unfolded: bool, hour: float) -> tuple[Line, ...]:
    """`hour` is the present, coarsely, so that the lines can be kept."""
    when = Span(clock(message.at, hour, seconds=True) if message.at else "", MUTED)
    label = say(message.label, WARNING._replace(italic=True))
    match message.kind:
        case MessageKind.PROMPT:
            return _block(ACCENT, [Span("you", bold(ACCENT)), when, label], wrap(message.text, width - 2))
        case MessageKind.ANSWER:
            heading = [say(agent, bold(GOOD)), when, Span("✓ answer", GOOD), label]
            return _block(GOOD, heading, markdown(message.text, width - 2))
        case MessageKind.FAILURE:
            badge = OF_OUTCOME[message.outcome] if message.outcome else ERROR
            heading = [
                Span(f"{badge.glyph} {badge.word}", bold(badge.ink)),
                when,
                Span("no final answer", QUIET),
                label,
            ]
            return _block(badge.ink, heading, wrap("\n".join(filter(None, (message.text, message.detail))), width - 2))
        case MessageKind.INTERIM:
            heading = [say(agent, STRONG), when, Span("interim", QUIET), label]
            return ((), *indent([_heading(heading), *wrap(message.text, width - 2, MUTED)], gap(2)))
        case MessageKind.TOOL:
            return _tool(message, width, unfolded)
        case MessageKind.SUBAGENT:
            return _subagent(message, width, unfolded)
        case MessageKind.NOTE:
            return ((), *indent(wrap(message.text, width - 2, QUIET), gap(2)))


def _heading(parts: list[Span]) -> Line:
    return join(((part,) for part in parts), gap(2))


def _block(ink: CellStyle, heading: list[Span], body: list[Line]) -> tuple[Line, ...]:
    return ((), *indent([_heading(heading), *body], Span("▎ ", ink)))


def _tool(message: Message, width: int, unfolded: bool) -> tuple[Line, ...]:
    failed = message.outcome not in (None, Outcome.OPEN, Outcome.COMPLETED)
    running = message.outcome is Outcome.OPEN
    mark = Span("  ✗ ", BAD) if failed else Span("  ● ", WORKING) if running else Span("  ▸ ", MUTED)
    call = (mark, say(message.label, BAD if failed else PLAIN), gap(), say(message.text, MUTED))
    if not message.detail:
        return (shorten(call, width),)
    if unfolded:
        return (shorten(call, width), *indent(wrap(message.detail, width - 6, MUTED), Span("    │ ", BORDER)))
    size = f" ({count(message.detail.strip().count(chr(10)) + 1, 'line')})"
    return ((*shorten(call, width - len(size)), Span(size, MUTED)),)


def _subagent(message: Message, width: int, unfolded: bool) -> tuple[Line, ...]:
    badge = OF_OUTCOME[message.outcome or Outcome.OPEN]
    heading = (Span("  ↳ ", MUTED), badge.plain(), Span("  subagent  ", QUIET), say(message.label))
    text = "\n".join(filter(None, (message.text, message.detail)))
    body = wrap(text, width - 6, MUTED) if text else []
    if not unfolded and len(body) > FOLDED_SUBAGENT + 1:
        body = [*body[:FOLDED_SUBAGENT], (Span(f"… {len(body) - FOLDED_SUBAGENT} more lines", QUIET),)]
    return (shorten(heading, width), *indent(body, Span("    │ ", badge.ink)))
