"""The keys, the badges and the signs."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from fleetview.core.model.screen import Line, Span
from fleetview.ui.dialogs.dialog import Dialog
from fleetview.ui.dialogs.entries import Entry
from fleetview.ui.format.badges import EVERY_BADGE
from fleetview.ui.format.orders import PLAN_SIGN, QUEUE_SIGN
from fleetview.ui.format.sources import STALE_SIGN
from fleetview.ui.lines.styles import ACCENT, HEADING, MUTED, PLAIN, TITLE, WARNING, WORKING
from fleetview.ui.lines.text import BLANK, fit, fit_height, gap

COLUMN_WIDTH = 54
TERM_WIDTH = 13
_SIGNS = (
    (Span("•", ACCENT), "an answer that nobody has read"),
    (Span("+", ACCENT), "marked"),
    (Span(STALE_SIGN, MUTED), "stale: its host gives no news"),
    (Span(PLAN_SIGN, WORKING), "how and when its work will go on"),
    (Span(QUEUE_SIGN, ACCENT), "prompts that wait in its queue"),
    (Span("▶", WARNING), "the row that decided the verdict"),
    (Span("▷", MUTED), "a row that agrees with it"),
    (Span("⋮", MUTED), "blank rows are left out here"),
    (Span("⚠", WARNING), "another agent changes the same file"),
    (Span("3f +9 -2", MUTED), "changed files, and their lines"),
    (Span("≠", WARNING), "witnesses disagree"),
)


class HelpDialog(Dialog[None]):
    """Its sections fill up to three columns."""

    WIDTH = 3 * COLUMN_WIDTH + 6

    def __init__(self, entries: Sequence[Entry]) -> None:
        super().__init__("Help")
        self._sections = []
        for group, members in groupby(entries, lambda entry: entry.group):
            keys = [(Span(entry.keys or f":{entry.name}", TITLE), entry.title) for entry in members]
            self._sections.append(_section(group, keys))
        self._sections.append(_section("Badges", [(badge.span(), badge.meaning) for badge in EVERY_BADGE]))
        self._sections.append(_section("Signs", _SIGNS))

    def body_lines(self, width: int) -> list[Line]:
        columns: list[list[Line]] = [[] for _ in range(max(1, width // COLUMN_WIDTH))]
        for section in self._sections:
            shortest = min(columns, key=len)
            if shortest:
                shortest.append(BLANK)
            shortest.extend(section)
        lines = [BLANK] * max(map(len, columns))
        for column in columns:
            for row, line in enumerate(fit_height(column, len(lines))):
                lines[row] += fit(line, width // len(columns))
        return lines


def _section(title: str, definitions: Iterable[tuple[Span, str]]) -> list[Line]:
    lines: list[Line] = [(Span(title.upper(), HEADING),)]
    for term, meaning in definitions:
        lines.append((*fit((term,), TERM_WIDTH), gap(), Span(meaning, PLAIN)))
    return lines
