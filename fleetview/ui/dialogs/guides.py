"""Help and the palette, both made from the table of actions."""

from collections.abc import Callable, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from rapidfuzz import fuzz
from textual.geometry import Region, Size

from fleetview.core.model.screen import Line, Span
from fleetview.ui.dialogs.dialog import Dialog
from fleetview.ui.dialogs.field import Field
from fleetview.ui.draw.badges import MEANINGS
from fleetview.ui.draw.boxes import FOCUSED, box
from fleetview.ui.draw.inks import ACCENT, HEADING, MUTED, PLAIN, TITLE, WARNING
from fleetview.ui.draw.lines import fit, gap, on, say, spread
from fleetview.ui.draw.table import keep_in_view
from fleetview.ui.frame import Layer
from fleetview.ui.keys import Key

COLUMN = 54
_SIGNS = {
    Span("•", ACCENT): "an answer that nobody has read",
    Span("+", ACCENT): "marked",
    Span("▶", WARNING): "the row that decided the verdict",
    Span("▷", MUTED): "a row that agrees with it",
    Span("⋮", MUTED): "blank rows are left out here",
    Span("≠", WARNING): "witnesses disagree",
}


class Entry(NamedTuple):
    group: str
    name: str
    title: str
    keys: str
    run: Callable[[], None]


def help_dialog(entries: Sequence[Entry]) -> Dialog:
    sections = [
        _section(group, {Span(entry.keys or f":{entry.name}", TITLE): entry.title for entry in members})
        for group, members in groupby(entries, lambda entry: entry.group)
    ]
    sections.append(_section("Badges", {badge.plain(): meaning for badge, meaning in MEANINGS.items()}))
    sections.append(_section("Signs", _SIGNS))
    return Dialog("Help", lambda width: _in_columns(sections, width), width=3 * COLUMN + 6)


def _section(title: str, rows: dict[Span, str]) -> list[Line]:
    lines = [(*fit((key,), 13), gap(), Span(text, PLAIN)) for key, text in rows.items()]
    return [(Span(title.upper(), HEADING),), *lines, ()]


def _in_columns(sections: Sequence[list[Line]], width: int) -> list[Line]:
    columns: list[list[Line]] = [[] for _ in range(max(1, width // COLUMN))]
    for section in sections:
        min(columns, key=len).extend(section)
    rows = list(zip_longest(*columns, fillvalue=()))[:-1]
    return [tuple(span for cell in row for span in fit(cell, width // len(columns))) for row in rows]


class CommandPalette(Dialog):
    """Every action and every agent, by name."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._query = Field(hint="an action or an agent")
        super().__init__("Palette", lambda width: [], fields=[self._query])
        self.focus = self._query
        self._entries = self._found = entries
        self._cursor = self._first = 0

    def press(self, key: Key, action: str | None) -> None:
        steps = {"down": 1, "tab": 1, "ctrl+n": 1, "up": -1, "shift+tab": -1, "ctrl+p": -1}
        if key.name in steps:
            self.scroll(steps[key.name])
        elif key.name == "enter":
            self._run(self._cursor)
        else:
            super().press(key, action)
            self._search()

    def paste(self, text: str) -> None:
        super().paste(text)
        self._search()

    def scroll(self, by: int) -> None:
        self._cursor = max(0, min(self._cursor + by, len(self._found) - 1))

    def _search(self) -> None:
        words = self._query.text.casefold().strip()[:100]
        scored = [(_score(words, entry), entry) for entry in self._entries]
        least = min(100.0, max(75.0, *(score for score, _ in scored)))
        self._found = [entry for score, entry in sorted(scored, key=lambda pair: -pair[0]) if score >= least]
        self._cursor = 0

    def _run(self, number: int) -> None:
        if 0 <= number < len(self._found):
            self.is_open = False
            self._found[number].run()

    def draw(self, screen: Size) -> Layer:
        width, rows = min(self.width, screen.width - 2), max(1, min(14, screen.height - 8))
        self._first = first = keep_in_view(self._first, self._cursor, rows, len(self._found))
        found = [self._row(number, width - 2) for number in range(first, min(first + rows, len(self._found)))]
        query = (Span(" : ", TITLE), *self._query.lines(width - 6, focused=True)[0])
        body = [query, (), *(found or [(Span("   Nothing matches", MUTED),)])]
        lines = box(
            body, width, rows + 4, FOCUSED, (Span(self.title, TITLE),), (Span("enter runs, esc closes", MUTED),)
        )
        region = Region((screen.width - width) // 2, (screen.height - rows - 4) // 3, width, rows + 4)
        return Layer(region, lines, lambda x, y: self._run(first + y - 3 if 0 <= y - 3 < rows else -1), self.scroll)

    def _row(self, number: int, width: int) -> Line:
        entry, chosen = self._found[number], number == self._cursor
        label = (Span(" ▸ " if chosen else "   ", ACCENT), *fit((say(entry.name),), 17), gap(), say(entry.title, MUTED))
        line = spread(label, (Span(f"{entry.keys} ", TITLE),), width)
        return on("selection", line) if chosen else line


def _score(words: str, entry: Entry) -> float:
    name = entry.name.casefold()
    bonus = 2 * (name == words) + name.startswith(words)
    return fuzz.partial_ratio(words, f"{name} {entry.title.casefold()}") + bonus if words else 100.0
