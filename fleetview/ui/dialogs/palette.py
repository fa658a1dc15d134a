"""Textual's command palette, over every action and every agent."""

from collections.abc import Sequence
from typing import ClassVar

from rapidfuzz import fuzz
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.command import CommandInput, CommandList, CommandPalette, Hit, Hits, Provider, SearchIcon
from textual.widgets import LoadingIndicator

from fleetview.core.model.screen import Span
from fleetview.ui.dialogs.entries import Entry
from fleetview.ui.dialogs.overlay import Overlay
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import MUTED, TITLE
from fleetview.ui.lines.text import fit, gap, safe_span, shorten, spread, width_of
from fleetview.ui.lines.widget_colours import widget_text

_WIDTH = 76
_FRAME_WIDTH = 4  # The border, and the padding of each row.
_MOST_ROWS = 14
_MOST_HITS = 150  # Laying out a thousand at each key would make typing lag.
_NAME_WIDTH = 17
_LONGEST_QUERY = 100
_LEAST_SCORE = 75.0
_EXACT_SCORE = 100.0


def best_matches(entries: Sequence[Entry], query: str) -> list[Entry]:
    """The entries that hold the query as typed, or else the nearest ones. The best come first."""
    words = query.casefold().strip()[:_LONGEST_QUERY]
    if not words:
        return list(entries)
    scored = [(_score(words, entry), entry) for entry in entries]
    scored.sort(key=lambda pair: pair[0], reverse=True)
    best_score = max((score for score, _ in scored), default=0.0)
    least = min(_EXACT_SCORE, max(_LEAST_SCORE, best_score))
    return [entry for score, entry in scored if score >= least]


def _score(words: str, entry: Entry) -> float:
    name = entry.name.casefold()
    score = fuzz.partial_ratio(words, f"{name} {entry.title.casefold()}")
    if name == words:
        return score + 2
    if name.startswith(words):
        return score + 1
    return score


class PaletteDialog(CommandPalette, Overlay[None]):
    """Finds an entry by its name or its title, and runs it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,ctrl+n", "cursor_down", priority=True),
        Binding("shift+tab,ctrl+p", "command_list('cursor_up')", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("ctrl+c", "escape", priority=True),
    ]

    def __init__(self, entries: Sequence[Entry]) -> None:
        super().__init__([EntryProvider], placeholder="an action or an agent")
        self.entries = entries

    def compose(self) -> ComposeResult:
        yield self.backdrop
        yield from super().compose()

    def on_mount(self) -> None:
        box = self.query_one("#--container")
        box.border_title = widget_text((Span("Palette", TITLE),))
        box.border_subtitle = "enter runs, esc closes"
        self.query_one(SearchIcon).icon = ":"
        # Neither of these may keep an idle console drawing.
        self.query_one(CommandInput).cursor_blink = False
        self.query_one(LoadingIndicator).auto_refresh = None
        self.on_resize()

    def on_resize(self) -> None:
        """The box keeps one size however many entries match, so that it does not jump as the operator types."""
        self.query_one("#--container").styles.width = self.box_width(_WIDTH)
        self.query_one("#--results").styles.height = self._rows

    @property
    def _rows(self) -> int:
        return clamp(self.app.size.height - 8, 1, _MOST_ROWS)

    def action_page(self, direction: int) -> None:
        """Textual's own paging fails on a list that has not been laid out, which a key typed ahead can meet."""
        results = self.query_one(CommandList)
        if results.highlighted is not None:
            results.highlighted = clamp(results.highlighted + direction * self._rows, 0, results.option_count - 1)


class EntryProvider(Provider):
    """Feeds the palette that is open with its entries."""

    async def discover(self) -> Hits:
        async for hit in self.search(""):
            yield hit

    async def search(self, query: str) -> Hits:
        palette = self.app.screen
        if not isinstance(palette, PaletteDialog):
            return
        width = palette.box_width(_WIDTH) - _FRAME_WIDTH
        try:
            hits = [_hit(entry, width) for entry in best_matches(palette.entries, query)[:_MOST_HITS]]
        except Exception as error:
            # The palette would swallow it.
            palette.console_app.crash(error)
            return
        for hit in hits:
            yield hit


def _hit(entry: Entry, width: int) -> Hit:
    name = safe_span(entry.name)
    keys = (Span(entry.keys, TITLE),)
    about = (*fit((name,), _NAME_WIDTH), gap(), safe_span(entry.title, MUTED))
    label = spread(shorten(about, width - width_of(keys) - 1), keys, width)
    # Every hit has the same score, so the palette keeps them in the order given.
    return Hit(1.0, widget_text(label), entry.run, text=name.text)
