"""What has happened while the operator was away."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len

from fleetview.core.model.history import Digest
from fleetview.core.model.screen import Line, Span
from fleetview.ui.dialogs.dialog import Choice
from fleetview.ui.dialogs.turn_list import TurnListDialog
from fleetview.ui.format.digest import Entry, badge_of, entries_of, totals, words_of
from fleetview.ui.format.phrases import clock, coarse_duration, join_present
from fleetview.ui.lines import table
from fleetview.ui.lines.styles import BORDER, MUTED, STRONG, WARNING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import BLANK, gap, join, safe_span, width_of, wrap
from fleetview.ui.sources import Sources

_BETWEEN_TOTALS = gap(3)


class DigestDialog(TurnListDialog[Entry]):
    """The totals, and then a line for each thing that waits, failed, was recovered or finished."""

    def __init__(
        self, now: float, sources: Sources, open_entry: Callable[[Entry], None], next_period: Callable[[], None]
    ) -> None:
        super().__init__("While you were away", "Nothing has happened, and nothing waits.", open_entry)
        self.unlisted_choices = [Choice("Period", "p", next_period, closes=False)]
        self._now = now
        self._sources = sources
        self._digest: Digest | None = None
        self._name_width = 0
        self._time_width = 0

    def show_digest(self, digest: Digest) -> None:
        self._digest = digest
        entries = entries_of(digest)
        self._name_width = max((cell_len(self._sources.name_of(entry.owner)[:28]) for entry in entries), default=0)
        self._time_width = max((len(clock(entry.at, self._now)) for entry in entries if entry.at), default=0)
        self.show_items(entries)

    def subtitle(self) -> str:
        return join_present(" · ", (self.unlisted_hints(), super().subtitle()))

    def key_of(self, item: Entry) -> str:
        return item.owner.id

    def lines_above(self, width: int) -> Sequence[Line]:
        digest = self._digest
        if digest is None:
            return ()
        since = Span(f"Since {clock(digest.since, self._now)}", STRONG)
        lines: list[Line] = [(since, Span(f", {coarse_duration(self._now - digest.since)} ago", MUTED))]
        for total in totals(digest):
            longer = join((lines[-1], total), _BETWEEN_TOTALS)
            lines[-1:] = [longer] if width_of(longer) <= width else [lines[-1], total]
        for why in digest.missing[:2]:
            lines += wrap(f"Not counted: {why}", width, WARNING)
        return lines if self.items else [*lines, BLANK]

    def header(self, width: int) -> Line:
        return (Span("─" * width, BORDER),)

    def heading_of(self, item: Entry) -> Sequence[Line]:
        if not item.heading:
            return ()
        return [item.heading] if item is self.items[0] else [BLANK, item.heading]

    def item_lines(self, item: Entry, width: int) -> list[Line]:
        columns = (
            Column("AT", self._time_width, expendable=1),
            Column("BADGE", 13),
            Column("AGENT", max(1, self._name_width)),
            Column("WHAT", 36),
        )
        cells: dict[str, Line] = {
            "AT": (Span(clock(item.at, self._now) if item.at else "", MUTED),),
            "BADGE": (badge_of(item.subject),),
            "AGENT": (safe_span(self._sources.name_of(item.owner), STRONG),),
            "WHAT": words_of(item.subject),
        }
        return [table.row(table.columns_that_fit(columns, width), cells)]
