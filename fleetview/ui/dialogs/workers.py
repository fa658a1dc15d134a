"""Every worker, also those that have ended."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from rich.cells import cell_len

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.ui.dialogs.dialog import Choice
from fleetview.ui.dialogs.list_dialog import ListDialog
from fleetview.ui.format.phrases import clock, join_present, short_path
from fleetview.ui.format.sources import name_sources, source_label
from fleetview.ui.format.workers import fate
from fleetview.ui.lines import table
from fleetview.ui.lines.styles import BAD, BORDER, GOOD, MUTED, PLAIN, STRONG, WARNING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import BLANK, safe_span, wrap
from fleetview.ui.roster import bare_credential
from fleetview.ui.sources import Sources

_STATES = {
    WorkerState.LOST: Span("† lost", BAD),
    WorkerState.RUNNING: Span("● running", GOOD),
    WorkerState.CLOSED: Span("□ closed", MUTED),
}


class Wish(Enum):
    """What the operator wants to do with a worker."""

    SHOW = auto()
    TURNS = auto()
    DIFF = auto()
    RESTART = auto()
    CLOSE = auto()


class WorkerWish(NamedTuple):
    """What the operator chose."""

    wish: Wish
    worker: Worker


class WorkersDialog(ListDialog[Worker, WorkerWish]):
    """The lost come first and the closed last, and among each the newest."""

    WIDTH = 124
    WAY_OUT = "Back"

    def __init__(self, now: float, sources: Sources) -> None:
        choices = [
            Choice("Show", "s", lambda: WorkerWish(Wish.SHOW, self.selected)),
            Choice("Turns", "t", lambda: WorkerWish(Wish.TURNS, self.selected)),
            Choice("Restart…", "c", lambda: WorkerWish(Wish.RESTART, self.selected)),
            Choice("Close…", "X", lambda: WorkerWish(Wish.CLOSE, self.selected)),
        ]
        super().__init__("Workers", choices, when_empty="No agent has been seen yet.")
        self.unlisted_choices = [Choice("Diff", "d", lambda: WorkerWish(Wish.DIFF, self.selected))]
        self._now = now
        self._sources = sources
        self._name_width = 0
        self._host_width = 0

    def show_workers(self, workers: Sequence[Worker]) -> None:
        """They are given oldest first."""
        self._name_width = max((cell_len(worker.name[:24]) for worker in workers), default=0)
        if self._sources.are_named:
            self._host_width = max((cell_len(source_label(worker.source_id)[:20]) for worker in workers), default=0)
        newest_first = workers[::-1]
        self.show_items(sorted(newest_first, key=lambda worker: list(_STATES).index(worker.state)))

    def key_of(self, item: Worker) -> str:
        return item.id

    def lines_above(self, width: int) -> Sequence[Line]:
        if not self._sources.silent:
            return ()
        missing = f"There is no news of the workers on {name_sources(self._sources.silent)}."
        return [*wrap(missing, width, WARNING), BLANK]

    def header(self, width: int) -> Line:
        return table.header(self._columns(width))

    def item_lines(self, item: Worker, width: int) -> list[Line]:
        cells: dict[str, Line] = {
            "ID": (safe_span(item.ref.name, MUTED),),
            "NAME": (safe_span(item.name, STRONG if item.needs_operator else PLAIN),),
            "HOST": (safe_span(source_label(item.source_id), MUTED),),
            "STATE": (_STATES[item.state],),
            "CLI": (safe_span(item.agent, MUTED),),
            "CREDENTIAL": (safe_span(bare_credential(item), MUTED),),
            "ENDED": (Span(clock(item.ended_at, self._now) if item.ended_at else "", MUTED),),
            "NOTE": (safe_span(fate(item), PLAIN if item.needs_operator else MUTED),),
        }
        return [table.row(self._columns(width), cells)]

    def lines_below(self, width: int) -> Sequence[Line]:
        worker = self.selected
        facts = join_present(" · ", (short_path(worker.cwd, worker.host), worker.model, worker.session_id))
        return [(Span("─" * width, BORDER),), (safe_span(facts, MUTED),)]

    def _columns(self, width: int) -> tuple[Column, ...]:
        columns = (
            Column("ID", 5, expendable=1),
            Column("NAME", max(4, self._name_width)),
            Column("HOST", self._host_width and max(4, self._host_width)),
            Column("STATE", 9),
            Column("CLI", 8, expendable=4),
            Column("CREDENTIAL", 12, expendable=2),
            Column("ENDED", 12, expendable=3),
            Column("NOTE", 26),
        )
        return table.columns_that_fit(columns, width)
