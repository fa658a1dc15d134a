"""A whole turn as lines, and the cells that lists of turns share."""

from rich.cells import cell_len

from fleetview.core.history.words import Words
from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Explanation
from fleetview.core.text.format import count, duration, printable
from fleetview.core.text.usage_words import cost_words
from fleetview.ui.format.badges import outcome_badge
from fleetview.ui.format.phrases import amount, clock, join_present, short_path
from fleetview.ui.format.reasons import turn_origin
from fleetview.ui.lines.markdown import markdown
from fleetview.ui.lines.styles import BAD, BORDER, HEADING, MUTED, PLAIN, QUIET, WARNING, WORKING, inverse
from fleetview.ui.lines.text import BLANK, LONGEST_TEXT, gap, indent, restyle, safe_span, text_of, wrap
from fleetview.ui.roster import bare_credential

_LONGEST_SHOWN = 10 * LONGEST_TEXT


def outcome_span(turn: Turn) -> Span:
    return Span("● OPEN", WORKING) if turn.is_open else outcome_badge(turn.outcome).span()


def with_words(line: Line, words: Words | None) -> Line:
    """With the words of a search in reverse video."""
    if words is None:
        return line
    text = text_of(line)
    for start, end in words.places(text):
        line = restyle(line, cell_len(text[:start]), cell_len(text[start:end]), inverse(WARNING))
    return line


def turn_lines(turn: Turn, explanation: Explanation | None, words: Words | None, now: float, width: int) -> list[Line]:
    texts = [
        *_part("PROMPT", _plain(turn.prompt, width, PLAIN)),
        *_part("ANSWER", _answer(turn.answer or "", width)),
        *_part("ERROR", _plain(turn.error or "", width, BAD)),
        *_part("WHAT IT HAD SAID", _answer(turn.partial or "", width)),
        *_part("LATE ANSWER", _answer(turn.late_answer or "", width)),
    ]
    return [
        *_facts(turn, now, width),
        *(with_words(line, words) for line in texts),
        *_part("SUBAGENTS", _subagents(turn)),
        *(screen_lines(explanation, now) if explanation else ()),
    ]


def screen_lines(explanation: Explanation, now: float) -> list[Line]:
    """The screen that was kept of a failed turn, with the row that decided marked, and one of several blank rows."""
    if explanation.seen_at is None:
        return []
    deciding = {evidence.row for evidence in explanation.pane.evidence if evidence.decided}
    lines: list[Line] = []
    was_blank = True
    for number, row in enumerate(explanation.rows):
        if row.strip() or not was_blank:
            edge, style = (Span("▸ ", BAD), PLAIN) if number in deciding else (Span("│ ", BORDER), MUTED)
            lines.append((edge, Span(printable(row.expandtabs()), style)))
        was_blank = not row.strip()
    shown = lines[:-1] if was_blank else lines
    return _part(f"ITS SCREEN AT {clock(explanation.seen_at, now, seconds=True)}", shown)


def _facts(turn: Turn, now: float, width: int) -> list[Line]:
    when = f"{clock(turn.started_at, now, seconds=True)}, for {duration((turn.settled_at or now) - turn.started_at)}"
    forced = f"forced by {turn.forced_by.by}: {turn.forced_by.reason or 'no reason given'}" if turn.forced_by else None
    cost = f"{amount(turn.usage.tokens)} tokens, {cost_words(turn.usage)}" if turn.usage.tokens else None
    what = join_present(" · ", (when, count(turn.steps, "step"), cost, turn_origin(turn), forced))
    where = join_present(" · ", (turn.agent, turn.model, bare_credential(turn), short_path(turn.cwd, turn.host)))
    return [(outcome_span(turn), gap(2), safe_span(what)), *wrap(where, width, MUTED)]


def _part(title: str, lines: list[Line]) -> list[Line]:
    return [BLANK, (Span(title, HEADING),), *lines] if lines else []


def _answer(text: str, width: int) -> list[Line]:
    if not text or len(text) > LONGEST_TEXT:
        return _plain(text, width, PLAIN)
    return markdown(text, width)


def _plain(text: str, width: int, style: CellStyle) -> list[Line]:
    """`wrap` would cut a long text short, so it gets it in pieces."""
    lines: list[Line] = []
    start = 0
    while start < min(len(text), _LONGEST_SHOWN):
        piece = text[start : start + LONGEST_TEXT]
        is_last = start + len(piece) == len(text)
        if not is_last and "\n" in piece:
            piece = piece[: piece.rindex("\n") + 1]
        lines += wrap(piece.removesuffix("\n"), width, style)
        start += len(piece)
    if start < len(text):
        lines += wrap(f"… and {len(text) - start:,} more characters, which `fleetview turns --json` has", width, QUIET)
    return lines


def _subagents(turn: Turn) -> list[Line]:
    lines: list[Line] = []
    for child in turn.subagents:
        lines.append((outcome_badge(child.outcome).span(), gap(2), safe_span(child.description or child.id)))
        if child.error:
            lines += indent([(safe_span(child.error, MUTED),)], gap(2))
    return lines
