"""The diff of a worker or of a turn, beside the list of its files."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import zip_longest

from fleetview.core.changes.edits import count_of
from fleetview.core.changes.hunks import all_cut_short
from fleetview.core.model.changes import ChangeSet, FileChange
from fleetview.core.model.screen import Line, Span
from fleetview.core.text.format import count
from fleetview.ui.dialogs.dialog import Choice, ChoiceButton, Dialog
from fleetview.ui.dialogs.report import remark_lines
from fleetview.ui.format.changes import line_counts, name_within, status_letter
from fleetview.ui.format.diffs import DiffRows
from fleetview.ui.keys import Keymap
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import BAD, BORDER, MUTED, PLAIN, STRONG, TITLE, WARNING
from fleetview.ui.lines.text import BLANK, fit, gap, join, on_background, safe_span, shorten, spread, width_of, wrap

# In characters. Laying out more would hold a key up, and the pager gets all.
_LONGEST_DIFF = 800_000
_LONGEST_OF_ONE_FILE = 200_000
_ROOM_FOR_LIST = 100
_LIST_WIDTHS = (24, 44)
_DIVIDER = Span(" │ ", BORDER)
_LEAST_ROWS_OF_DIFF = 8


class DiffDialog(Dialog[None]):
    """It opens at once, and is filled in when its job has ended. `page` returns what went wrong, if anything did."""

    WIDTH = 190
    WAY_OUT = "Close"

    def __init__(self, name: str, keymap: Keymap, page: Callable[[ChangeSet], str], warning: str = "") -> None:
        buttons = [Choice("Pager", keymap.label("pager"), self._hand_to_pager, closes=False)]
        super().__init__(f"Changes of {name}", buttons if keymap.keys["pager"] else ())
        self._keymap = keymap
        self._page = page
        self._warning = warning
        self._changes: ChangeSet | None = None
        self._failure = ""
        self._rows = DiffRows((), 0)
        self._rows_width = 0
        self._top = 0
        self._height = 1
        self._file = 0  # the one that is marked in the list

    def show_changes(self, changes: ChangeSet) -> None:
        self._changes = changes
        self.lay_out()

    def show_failure(self, why: str) -> None:
        self._failure = why
        self.lay_out()

    def body_lines(self, width: int) -> list[Line]:
        changes = self._changes
        if changes is None:
            return wrap(self._failure, width, BAD) if self._failure else wrap("Looking…", width, MUTED)
        preamble = self._preamble(changes, width)
        if not changes.files:
            return preamble
        # In a low terminal the diff comes before the notes.
        preamble = [*preamble[: max(1, self.body_room - _LEAST_ROWS_OF_DIFF)], BLANK][: max(0, self.body_room - 2)]
        self._height = max(1, self.body_room - len(preamble))
        return preamble + self._panels(changes, width)

    def _preamble(self, changes: ChangeSet, width: int) -> list[Line]:
        total = count_of(changes.files)
        files = Span(count(total.files, "file") if total.files else "No files", STRONG)
        summary = join([(files,), line_counts(total.added, total.removed), (safe_span(changes.basis, MUTED),)], gap(2))
        warnings = remark_lines("⚠", [self._warning] if self._warning else [], width, WARNING)
        return [shorten(summary, width), *warnings, *remark_lines("·", changes.notes, width, MUTED)]

    def _panels(self, changes: ChangeSet, width: int) -> list[Line]:
        has_list = width >= _ROOM_FOR_LIST and len(changes.files) > 1
        list_width = clamp(width // 4, *_LIST_WIDTHS)
        diff_width = width - list_width - len(_DIVIDER.text) if has_list else width
        if diff_width != self._rows_width:
            self._rows_width = diff_width
            self._rows = DiffRows(all_cut_short(changes.files, _LONGEST_DIFF, _LONGEST_OF_ONE_FILE), diff_width)
            self._top = self._rows.starts[self._file]
        self._top = clamp(self._top, 0, len(self._rows) - self._height)
        diff = self._rows.lines(self._top, self._height)
        if not has_list:
            return diff
        first = clamp(self._file - self._height // 2, 0, len(changes.files) - self._height)
        listed = enumerate(changes.files[first : first + self._height], first)
        names = [_listed(file, list_width, is_marked=number == self._file) for number, file in listed]
        return [(*fit(name, list_width), _DIVIDER, *row) for name, row in zip_longest(names, diff, fillvalue=BLANK)]

    def subtitle(self) -> str:
        if not self._changes or not self._changes.files:
            return super().subtitle()
        parts = []
        if len(self._changes.files) > 1:
            keys = f"{self._keymap.label('next')} {self._keymap.label('previous')}"
            parts.append(f"file {self._file + 1}/{len(self._changes.files)} ({keys})")
        if len(self._rows) > self._height:
            below = len(self._rows) - self._height - self._top
            parts.append(f"↓ {below} more" if below else "end")
        return " · ".join(parts)

    def move(self, by: int) -> None:
        if not self._rows.starts:
            super().move(by)
            return
        self._top = clamp(self._top + by, 0, len(self._rows) - self._height)
        self._file = bisect_right(self._rows.starts, self._top) - 1
        self.lay_out()

    def _perform(self, action: str | None, focused: ChoiceButton) -> None:
        pages = {"page_down": 1, "page_up": -1}
        steps = {"next": 1, "next_agent": 1, "previous": -1, "previous_agent": -1}
        if action in pages:
            self.move(pages[action] * self._height)
        elif action in steps and self._rows.starts:
            self._file = clamp(self._file + steps[action], 0, len(self._rows.starts) - 1)
            self._top = self._rows.starts[self._file]
            self.lay_out()
        elif action == "pager":
            self._hand_to_pager()
        elif action == "diff":
            self.action_cancel()
        else:
            super()._perform(action, focused)

    def _hand_to_pager(self) -> None:
        if self._changes and self._changes.files:
            self.show_error(self._page(self._changes))


def _listed(file: FileChange, width: int, is_marked: bool) -> Line:
    counts = line_counts(file.added, file.removed)
    name = Span(name_within(file, width - width_of(counts) - 5), STRONG if is_marked else PLAIN)
    line = spread((Span("▸ " if is_marked else "  ", TITLE), status_letter(file), gap(), name), counts, width)
    return on_background("selection", line) if is_marked else line
