"""An account's windows: how full each is, how old that figure is, and where its pace leads."""

from collections.abc import Sequence

from rich.cells import cell_len

from fleetview.core.credentials.meters import NEARLY_SPENT, is_current, is_fresh, pace_words, runs_out_at
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Credential
from fleetview.ui.format.phrases import clock, coarse_duration
from fleetview.ui.lines import table
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import BAD, BORDER, GOOD, MUTED, PLAIN, QUIET, WARNING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import safe_span

_FILLING = 75.0  # percent
_PERCENT_WIDTH = 5
_SHORTEST_GAUGE = 6
_LONGEST_GAUGE = 30


def current_meters(credential: Credential, now: float) -> list[Meter]:
    """Those that have not been reset since they were read, the fullest first."""
    current = [meter for meter in credential.meters if is_current(meter, now)]
    return sorted(current, key=lambda meter: meter.used_percent, reverse=True)


def gauge(meter: Meter, length: int, now: float, shows_headroom: bool = False) -> Line:
    """How much is used or, with `shows_headroom`, how much is left. A stale reading does not pass for room."""
    used = int(max(0.0, min(100.0, meter.used_percent)))
    shown = 100 - used if shows_headroom else used
    if used >= NEARLY_SPENT:
        style = BAD
    elif used >= _FILLING:
        style = WARNING
    else:
        style = GOOD if is_fresh(meter, now) else MUTED
    filled = round(shown * length / 100)
    return (Span("━" * filled, style), Span("─" * (length - filled), BORDER), Span(f"{shown:4}%", style))


def age(meter: Meter, now: float) -> Span:
    words = f"{coarse_duration(now - meter.as_of)} ago" if meter.as_of else "undated"
    return Span(words, MUTED if is_fresh(meter, now) else QUIET)


def pace(meter: Meter, now: float) -> Span:
    words = pace_words(meter, now, lambda at: clock(at, now))
    if runs_out_at(meter) is None:
        return Span(words, MUTED)
    return Span(words, BAD if meter.used_percent >= NEARLY_SPENT else WARNING)


def meter_table(named: Sequence[tuple[str, Credential]], now: float, width: int) -> list[Line]:
    """A row for each window of these credentials, or nothing. Where they have no names, that column is left out."""
    rows: list[dict[str, Line]] = []
    meters = []
    for name, credential in named:
        current = [meter for meter in credential.meters if is_current(meter, now)]
        rows += [_cells("" if number else name, meter, now) for number, meter in enumerate(current)]
        meters += current
    if not rows:
        return []
    columns = _columns(rows, width)
    length = next(column.width for column in columns if column.title == "USED") - _PERCENT_WIDTH
    lines = [table.header(columns)]
    for cells, meter in zip(rows, meters, strict=True):
        lines.append(table.row(columns, cells | {"USED": gauge(meter, length, now)}))
    return lines


def _cells(name: str, meter: Meter, now: float) -> dict[str, Line]:
    return {
        "ACCOUNT": (safe_span(name, PLAIN),),
        "WINDOW": (safe_span(meter.window, MUTED),),
        "READ": (age(meter, now),),
        "RESETS": (Span(clock(meter.resets_at, now) if meter.resets_at else "", MUTED),),
        "AT THIS PACE": (pace(meter, now),),
    }


def _columns(rows: Sequence[dict[str, Line]], width: int) -> tuple[Column, ...]:
    """The gauge takes the room that the others leave."""

    def fitted(title: str, most: int, expendable: int = 0) -> Column:
        widest = max(cell_len(cells[title][0].text) for cells in rows)
        return Column(title, clamp(widest, len(title), most) if widest else 0, expendable)

    before = (fitted("ACCOUNT", max(8, width // 5)), fitted("WINDOW", max(8, width // 6)))
    after = (fitted("READ", 12), fitted("RESETS", 12, expendable=2), fitted("AT THIS PACE", 22, expendable=1))
    used = Column("USED", _SHORTEST_GAUGE + _PERCENT_WIDTH)
    kept = table.columns_kept((*before, used, *after), width)
    return table.with_growing(kept, "USED", width, _LONGEST_GAUGE + _PERCENT_WIDTH)
