"""An agent's turns, newest first."""

from collections.abc import Callable, Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.text.format import duration
from fleetview.ui.dialogs.turn_list import TurnListDialog
from fleetview.ui.format.phrases import clock
from fleetview.ui.format.reasons import turn_origin, turn_result
from fleetview.ui.format.turns import outcome_span
from fleetview.ui.lines import table
from fleetview.ui.lines.styles import ACCENT, MUTED, PLAIN
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import gap, join_spans, safe_span, wrap

MOST_TURNS = 300
_COLUMNS = (
    Column("ID", 6, expendable=2),
    Column("STARTED", 12),
    Column("OUTCOME", 11),
    Column("TOOK", 6, align_right=True),
    Column("STEPS", 5, expendable=1, align_right=True),
    Column("PROMPT", 40),
)


class TurnsDialog(TurnListDialog[Turn]):
    """A table with a row for each turn, and its answer or error below."""

    WIDTH = 124

    def __init__(self, pane: Pane, now: float, open_turn: Callable[[Turn], None]) -> None:
        super().__init__(f"Turns of {pane.name}", "No turn has been recorded for this agent.", open_turn)
        self._now = now
        self._has_earlier = False

    def show_turns(self, turns: Sequence[Turn]) -> None:
        """They are given oldest first."""
        self._has_earlier = len(turns) > MOST_TURNS
        self.show_items(turns[-MOST_TURNS:][::-1])

    def key_of(self, item: Turn) -> str:
        return item.id

    def header(self, width: int) -> Line:
        return table.header(table.columns_that_fit(_COLUMNS, width))

    def item_lines(self, item: Turn, width: int) -> list[Line]:
        columns = table.columns_that_fit(_COLUMNS, width)
        lines = [table.row(columns, _cells(item, self._now))]
        result = turn_result(item)
        if result:
            lines.append((gap(width - columns[-1].width), Span("↳ ", MUTED), safe_span(result, MUTED)))
        return lines

    def lines_below(self, width: int) -> Sequence[Line]:
        if not self._has_earlier:
            return ()
        return wrap(f"These are the last {MOST_TURNS}. `fleetview turns` lists those before.", width, MUTED)


def _cells(turn: Turn, now: float) -> dict[str, Line]:
    ended_at = turn.settled_at or now
    return {
        "ID": (safe_span(turn.ref.name, MUTED),),
        "STARTED": (Span(clock(turn.started_at, now, seconds=True), MUTED),),
        "OUTCOME": (outcome_span(turn),),
        "TOOK": (Span(duration(ended_at - turn.started_at), PLAIN),),
        "STEPS": (Span(str(turn.steps), MUTED),),
        "PROMPT": join_spans([safe_span(turn_origin(turn), ACCENT), safe_span(turn.prompt)], Span(" · ", MUTED)),
    }
