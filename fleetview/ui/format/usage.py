"""Usage as a chart by day, and as a table of bars."""

from collections.abc import Sequence
from datetime import date, timedelta
from enum import Enum

from rich.cells import cell_len

from fleetview.core.model.ids import SourceId
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.usage import Grouping, Usage, UsageRow
from fleetview.core.text.usage_words import cost_words, dollars, total_of
from fleetview.ui.format.phrases import amount, short_path
from fleetview.ui.lines import table
from fleetview.ui.lines.chart import Bar, bar_chart, lying_bar
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import ACCENT, BORDER, MUTED, PLAIN, WARNING, WORKING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import crop, gap, safe_span, text_of

_PERCENT_WIDTH = 5
_SHORTEST_BAR = 8
_WEEK = 7


class Measure(Enum):
    """What the length of a bar stands for."""

    COST = "cost"
    TOKENS = "tokens"

    def of(self, usage: Usage) -> float:
        return usage.priced_cost if self is Measure.COST else usage.tokens

    def words(self, value: float) -> str:
        if self is Measure.TOKENS:
            return amount(int(value))
        return f"${value:,.0f}" if value >= 100 else dollars(value)


def day_chart(
    rows: Sequence[UsageRow], days: Sequence[date], first_counted: date, measure: Measure, width: int, height: int
) -> list[Line]:
    """The days before `first_counted` are drawn faintly, for comparison. The last is today."""
    values = {row.key: measure.of(row.usage) for row in rows}
    bars = []
    for day in days:
        label = f"{day:%a} {day.day}" if len(days) <= _WEEK else f"{day:%b} {day.day}"
        style = ACCENT if day >= first_counted else BORDER
        if day == days[-1]:
            label, style = "today", WORKING
        bars.append(Bar(label, values.get(day.isoformat(), 0), style))
    return bar_chart(bars, measure.words, width, height)


def days_up_to(last: date, count: int) -> list[date]:
    return [last - timedelta(days=back) for back in reversed(range(count))]


def bar_table(rows: Sequence[UsageRow], by: Grouping, measure: Measure, width: int, most_rows: int) -> list[Line]:
    """The largest first, or the latest day. The rows that do not fit are summed in the last."""
    ordered = rows[::-1] if by is Grouping.DAY else sorted(rows, key=lambda row: -measure.of(row.usage))
    named = [(_name(row, by, width // 3), row.turns, row.usage) for row in ordered]
    if len(named) > most_rows:
        rest = ordered[most_rows - 1 :]
        named[most_rows - 1 :] = [(Span(f"{len(rest)} more", MUTED), sum(row.turns for row in rest), total_of(rest))]

    title = by.value.upper()
    columns = _columns(title, [name for name, _, _ in named], [usage for _, _, usage in named], width)
    total = measure.of(total_of(rows))
    largest = max(measure.of(row.usage) for row in rows)
    bar_length = columns[1].width - _PERCENT_WIDTH
    lines = [table.header(columns)]
    for number, (name, turns, usage) in enumerate(named, 1):
        value = measure.of(usage)
        is_rest = number == len(named) < len(rows)
        bar = (gap(bar_length),) if is_rest else lying_bar(value / (largest or 1), bar_length, ACCENT)
        share = Span(f"{value / total:{_PERCENT_WIDTH}.0%}" if value else "", MUTED)
        lines.append(table.row(columns, {title: (name,), "SHARE": (*bar, share), **_figures(turns, usage)}))
    return lines


def _name(row: UsageRow, by: Grouping, width: int) -> Span:
    """A folder that is too long keeps its host and its end, which tell it from the others."""
    if by is not Grouping.FOLDER:
        return safe_span(row.key)
    name = safe_span(short_path(row.key, row.host))
    excess = cell_len(name.text) - width
    if excess <= 0:
        return name
    beginning = safe_span(SourceId(row.host).qualified("…")).text
    return Span(beginning + text_of(crop((name,), excess + cell_len(beginning), width)), PLAIN)


def _figures(turns: int, usage: Usage) -> dict[str, Line]:
    return {
        "TURNS": (Span(amount(turns), MUTED),),
        "INPUT": (Span(amount(usage.input), MUTED),),
        "OUTPUT": (Span(amount(usage.output), MUTED),),
        "CACHE READ": (Span(amount(usage.cache_read), MUTED),),
        "CACHE WRITE": (Span(amount(usage.cache_write + usage.cache_write_1h), MUTED),),
        "TOKENS": (Span(amount(usage.tokens), PLAIN),),
        "COST": (Span(cost_words(usage), WARNING if usage.unpriced else PLAIN),),
    }


def _columns(title: str, names: Sequence[Span], usages: Sequence[Usage], width: int) -> tuple[Column, ...]:
    widest_name = max(cell_len(name.text) for name in names)
    columns = (
        Column(title, clamp(widest_name, len(title), width // 3)),
        Column("SHARE", max(_SHORTEST_BAR, width // 6) + _PERCENT_WIDTH),
        Column("TURNS", 5, expendable=2, align_right=True),
        Column("INPUT", 5, expendable=4, align_right=True),
        Column("OUTPUT", 6, expendable=3, align_right=True),
        Column("CACHE READ", 10, expendable=5, align_right=True),
        Column("CACHE WRITE", 11, expendable=6, align_right=True),
        Column("TOKENS", 6, expendable=1, align_right=True),
        Column("COST", max(len(cost_words(usage)) for usage in usages), align_right=True),
    )
    return table.with_growing(table.columns_kept(columns, width), "SHARE", width, most=width)
