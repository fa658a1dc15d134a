"""A pane's turns, newest first."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.text.format import duration
from fleetview.ui.dialogs.report import ReportDialog
from fleetview.ui.format.badges import outcome_badge
from fleetview.ui.format.phrases import clock
from fleetview.ui.format.reasons import turn_origin, turn_result
from fleetview.ui.lines import table
from fleetview.ui.lines.styles import ACCENT, MUTED, PLAIN, WORKING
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


class TurnsDialog(ReportDialog):
    """A table with a row for each turn, and its answer or error below."""

    def __init__(self, pane: Pane, now: float) -> None:
        super().__init__(f"Turns of {pane.name}")
        self._now = now

    def show_turns(self, turns: Sequence[Turn]) -> None:
        self.show(lambda width: _table(turns, self._now, width))


def _table(turns: Sequence[Turn], now: float, width: int) -> list[Line]:
    if not turns:
        return wrap("No turn has been recorded for this agent.", width, MUTED)
    columns = table.columns_that_fit(_COLUMNS, width)
    under_prompt = gap(width - columns[-1].width)
    lines = [table.header(columns)]
    for turn in reversed(turns[-MOST_TURNS:]):
        lines.append(table.row(columns, _cells(turn, now)))
        result = turn_result(turn)
        if result:
            lines.append((under_prompt, Span("↳ ", MUTED), safe_span(result, MUTED)))
    if len(turns) > MOST_TURNS:
        lines += wrap(f"`fleetview turns` lists the {len(turns) - MOST_TURNS} before these.", width, MUTED)
    return lines


def _cells(turn: Turn, now: float) -> dict[str, Line]:
    ended_at = turn.settled_at or now
    return {
        "ID": (safe_span(turn.ref.name, MUTED),),
        "STARTED": (Span(clock(turn.started_at, now, seconds=True), MUTED),),
        "OUTCOME": (Span("● OPEN", WORKING) if turn.is_open else outcome_badge(turn.outcome).span(),),
        "TOOK": (Span(duration(ended_at - turn.started_at), PLAIN),),
        "STEPS": (Span(str(turn.steps), MUTED),),
        "PROMPT": join_spans([safe_span(turn_origin(turn), ACCENT), safe_span(turn.prompt)], Span(" · ", MUTED)),
    }
