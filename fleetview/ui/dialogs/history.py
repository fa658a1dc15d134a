"""Searching every prompt and answer, as the words are typed."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.cells import cell_len
from textual.binding import Binding, BindingType
from textual.widgets import Input

from fleetview.core.history.words import Words
from fleetview.core.model.history import HITS_LISTED, Found, Hit
from fleetview.core.model.screen import Line, Span
from fleetview.ui.dialogs.fields import LabelledField
from fleetview.ui.dialogs.turn_list import TurnListDialog
from fleetview.ui.format.phrases import clock
from fleetview.ui.format.reasons import turn_result
from fleetview.ui.format.turns import outcome_span, with_words
from fleetview.ui.lines import table
from fleetview.ui.lines.styles import MUTED, WARNING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import BLANK, fit_height, gap, safe_span, wrap
from fleetview.ui.sources import Sources

Search = Callable[[str, Callable[[Found], None], Callable[[str], None]], None]
"""It is given the words, and what to do with the result or the failure. With no words it finds the latest turns."""

_WIDE = 110
_MOST_ROWS = 33
_SHORTEST_INDEXED = 3
_LONGEST_WORDS = 200


class HistoryDialog(TurnListDialog[Hit]):
    """One search runs at a time, and the next is for whatever has been typed by then."""

    HAS_FIELDS_FIRST = True
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,ctrl+n", "move(1)", priority=True),
        Binding("up,ctrl+p", "move(-1)", priority=True),
        Binding("pagedown", "move(10)", priority=True),
        Binding("pageup", "move(-10)", priority=True),
    ]

    def __init__(
        self, typed: str, now: float, sources: Sources, search: Search, open_hit: Callable[[Hit, Words | None], None]
    ) -> None:
        self._field = LabelledField(
            "Search", "words in any prompt, answer or error, also of agents that are gone", typed
        )
        super().__init__("History", "No such turn.", lambda hit: open_hit(hit, self._words), fields=[self._field])
        self._now = now
        self._sources = sources
        self._search = search
        self._asked: str | None = None  # the text of the search that runs
        self._answered: str | None = None  # and of the one that is shown
        self._words: Words | None = None
        self._missing: Sequence[str] = ()
        self._name_width = 0

    @property
    def _typed(self) -> str:
        return self._field.text[:_LONGEST_WORDS]

    @property
    def _waits_for_enter(self) -> bool:
        """Such a search reads every turn, and most are only the beginning of a longer word."""
        return 0 < max(map(len, self._typed.split()), default=0) < _SHORTEST_INDEXED and self._typed != self._answered

    def on_mount(self) -> None:
        self._ask()

    def on_input_changed(self, _: Input.Changed) -> None:
        if not self._waits_for_enter:
            self._ask()
        self.lay_out()

    def action_move(self, by: int) -> None:
        self.move(by)

    def open_selected(self) -> None:
        """Never a line that was found for other words."""
        if self._typed == self._answered:
            super().open_selected()
        else:
            self._ask()

    def _ask(self) -> None:
        if self._asked is None and self._typed != self._answered:
            self._asked = self._typed
            self._search(self._asked, self._show_found, self._fail)

    def _show_found(self, found: Found) -> None:
        self._answered, self._asked = self._asked, None
        self._words = Words(self._answered) if self._answered else None
        self._missing = found.missing
        self._name_width = max((cell_len(self._sources.name_of(hit.turn)[:28]) for hit in found.hits), default=0)
        self.items = ()
        self.cursor = 0
        self.show_items(found.hits)
        self._ask_if_outdated()

    def _fail(self, why: str) -> None:
        failed, self._asked = self._asked, None
        self._answered = None
        self.items = ()
        self.show_failure(why)
        if self._typed != failed:
            self._ask_if_outdated()

    def _ask_if_outdated(self) -> None:
        if self.is_attached and not self._waits_for_enter:
            self._ask()

    def subtitle(self) -> str:
        if self._asked is not None:
            return "searching…"
        if self._waits_for_enter:
            return "enter searches for so short a word"
        if not self.items:
            return ""
        which = "the best" if self._words else "the latest"
        total = f"{which} {len(self.items)}" if len(self.items) == HITS_LISTED else len(self.items)
        return f"↓ ↑ select  {self.cursor + 1} of {total}"

    def body_lines(self, width: int) -> list[Line]:
        """It keeps one height, so that the field does not move while the operator types."""
        self.body_room = min(self.body_room, _MOST_ROWS)
        return fit_height(super().body_lines(width), max(1, self.body_room))

    def key_of(self, item: Hit) -> str:
        return item.turn.id

    def lines_above(self, width: int) -> Sequence[Line]:
        lines = [line for why in self._missing[:2] for line in wrap(f"Not searched: {why}", width, WARNING)]
        return [*lines, BLANK] if lines else ()

    def header(self, width: int) -> Line:
        return table.header(self._columns(width))

    def item_lines(self, item: Hit, width: int) -> list[Line]:
        turn = item.turn
        columns = self._columns(width)
        cells: dict[str, Line] = {
            "ID": (safe_span(turn.ref.name, MUTED),),
            "AGENT": (safe_span(self._sources.name_of(turn)),),
            "STARTED": (Span(clock(turn.started_at, self._now), MUTED),),
            "OUTCOME": (outcome_span(turn),),
            "PROMPT": with_words((safe_span(turn.prompt),), self._words),
        }
        is_prompt = item.snippet == safe_span(turn.prompt).text
        found = safe_span(turn_result(turn) if is_prompt or not item.snippet else item.snippet, MUTED)
        margin = width - columns[-1].width if width >= _WIDE else 2
        under_prompt = (gap(margin), Span("↳ " if found.text else "", MUTED))
        return [table.row(columns, cells), (*under_prompt, *with_words((found,), self._words))]

    def _columns(self, width: int) -> tuple[Column, ...]:
        columns = (
            Column("ID", 7 if width >= _WIDE else 0),
            Column("AGENT", max(5, self._name_width)),
            Column("STARTED", 12, expendable=1),
            Column("OUTCOME", 11, expendable=2),
            Column("PROMPT", 24),
        )
        return table.columns_that_fit(columns, width)
