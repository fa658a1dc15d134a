"""What was used and what it cost, and how much each account has left."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import NamedTuple, TypeVar

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.usage import Grouping, UsageRow
from fleetview.core.model.view import Credential, FleetView
from fleetview.core.text.usage_words import CAVEAT, cost_words, total_of, unpriced_words
from fleetview.engine.fleet import Fleet
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.report import remark_lines
from fleetview.ui.format.meters import meter_table
from fleetview.ui.format.phrases import amount, excerpt, join_present
from fleetview.ui.format.usage import Measure, bar_table, day_chart, days_up_to
from fleetview.ui.jobs import Job
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import ACCENT, BAD, MUTED, QUIET, TITLE, WARNING, inverse
from fleetview.ui.lines.text import BLANK, fit_height, join_spans, spread, wrap
from fleetview.ui.state import UiState

T = TypeVar("T")

_PERIODS = {"today": 1, "7 days": 7, "30 days": 30, "all": None}  # in days, today included
_FEWEST_DAYS = 7
_MOST_DAYS = 120
_CHART_ROWS = (4, 9)  # the least and the most
_TABLE_ROWS = (4, 12)
_NO_WINDOWS = "No account's windows are known. Codex records its own, and `fleetview statusline` records Claude Code's."


class _Question(NamedTuple):
    by: Grouping
    period: str


class _Report(NamedTuple):
    question: _Question
    today: date
    rows: Sequence[UsageRow]
    days: Sequence[UsageRow]  # They go back a week at least, whatever the period.
    warnings: Sequence[str]

    @property
    def first_day(self) -> date:
        return _first_day(self.today, _PERIODS[self.question.period])


class UsageDialog(Dialog[None]):
    """Usage is fetched for each choice of the operator's. The windows follow the view."""

    WIDTH = 126
    WAY_OUT = "Close"

    def __init__(self, state: UiState) -> None:
        choices: list[Choice[None]] = [
            Choice("Group", "b", self._next_grouping, closes=False),
            Choice("Period", "p", self._next_period, closes=False),
            Choice("Bars", "t", self._other_measure, closes=False),
            Choice("Unfold", "f", self._toggle_fold, closes=False),
        ]
        super().__init__("Usage", choices)
        self._state = state
        self._question = _Question(Grouping.CREDENTIAL, "7 days")
        self._report: _Report | None = None
        self._failure = ""
        self._chosen_measure: Measure | None = None
        self._is_unfolded = False
        self._is_fetching = False
        self._followed: object = None
        self._usage_height = 0

    def fetch(self) -> None:
        """One at a time. If the question has changed meanwhile, the answer leads to the next."""
        if not self._is_fetching:
            self._is_fetching = True
            call = partial(_fetch_report, self._question, date.fromtimestamp(self._state.now))
            self._state.submit(Job(call, self._show_report, self._show_failure, is_slow=True))
        self.lay_out()

    def _show_report(self, report: _Report) -> None:
        self._is_fetching = False
        self._failure = ""
        self._report = report
        if report.question != self._question:
            self.fetch()
        self.lay_out()

    def _show_failure(self, why: str) -> None:
        self._is_fetching = False
        self._failure = why
        self._report = None
        self.lay_out()

    def follow(self, view: FleetView) -> None:
        followed = (view.credentials, self._state.now // 60)
        if followed != self._followed:
            self._followed = followed
            self.lay_out()

    def _next_grouping(self) -> None:
        self._question = self._question._replace(by=_after(self._question.by, list(Grouping)))
        self.fetch()

    def _next_period(self) -> None:
        self._question = self._question._replace(period=_after(self._question.period, list(_PERIODS)))
        self.fetch()

    def _other_measure(self) -> None:
        self._chosen_measure = _after(self._measure, list(Measure))
        self.lay_out()

    def _toggle_fold(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self.lay_out()

    @property
    def _measure(self) -> Measure:
        """Bars of cost would show a model without a price as free."""
        has_unpriced = self._report is not None and bool(total_of(self._report.days).unpriced)
        return self._chosen_measure or (Measure.TOKENS if has_unpriced else Measure.COST)

    def subtitle(self) -> str:
        return join_present("  ", ("counting…" if self._is_fetching else None, super().subtitle()))

    def body_lines(self, width: int) -> list[Line]:
        """The chart and the table share the rows that the rest leaves."""
        windows = self._windows(width)
        notes = self._notes(width)
        spare = self.body_room - len(windows) - len(notes) - 2
        usage = self._usage(width, spare)
        # It does not shrink again, or the box would jump about as the operator goes through the groupings.
        self._usage_height = max(len(usage), min(self._usage_height, spare))
        return [*fit_height(usage, self._usage_height), BLANK, *windows, BLANK, *notes]

    def _usage(self, width: int, height: int) -> list[Line]:
        report = self._report
        heading = spread(_totals(report) if report else (), _tabs(list(_PERIODS), self._question.period), width)
        if report is None:
            status = wrap(excerpt(self._failure), width, BAD) if self._failure else wrap("Counting…", width, MUTED)
            return [heading, BLANK, *status]

        chart_rows = clamp((height - 6) // 2, *_CHART_ROWS)
        chart = day_chart(report.days, _chart_days(report), report.first_day, self._measure, width, chart_rows)
        if chart_rows > _CHART_ROWS[0]:
            chart.insert(0, BLANK)
        measure = Span(f"{self._measure.value.capitalize()} by ", MUTED)
        groupings = _tabs([grouping.value for grouping in Grouping], self._question.by.value)
        warnings = remark_lines("▲", list(map(excerpt, report.warnings)), width, WARNING)
        lines = [heading, *warnings, *chart, BLANK, (measure, *groupings)]
        if not report.rows:
            return lines + wrap("No usage has been recorded in this period.", width, QUIET)
        most_rows = len(report.rows) if self._is_unfolded else clamp(height - len(lines) - 1, *_TABLE_ROWS)
        return lines + bar_table(report.rows, report.question.by, self._measure, width, most_rows)

    def _windows(self, width: int) -> list[Line]:
        """The fullest accounts first."""
        accounts = sorted(self._state.accounts.all, key=lambda account: -_fullest(account.credential))
        named = [(account.name, account.credential) for account in accounts]
        return meter_table(named, self._state.now, width) or wrap(_NO_WINDOWS, width, QUIET)

    def _notes(self, width: int) -> list[Line]:
        unpriced = unpriced_words(total_of(self._report.rows)) if self._report else ""
        lines = wrap(excerpt(unpriced), width, WARNING) if unpriced else []
        return lines + wrap(CAVEAT, width, QUIET)


def _fetch_report(question: _Question, today: date, fleet: Fleet) -> _Report:
    length = _PERIODS[question.period]
    rows = fleet.usage(question.by, _start_of(today, length))
    days = fleet.usage(Grouping.DAY, _start_of(today, length and max(length, _FEWEST_DAYS)))
    return _Report(question, today, rows, days, fleet.warnings())


def _first_day(today: date, length: int | None) -> date:
    return today - timedelta(days=length - 1) if length else date.min


def _start_of(today: date, length: int | None) -> float | None:
    return datetime.combine(_first_day(today, length), time()).timestamp() if length else None


def _chart_days(report: _Report) -> list[date]:
    length = _PERIODS[report.question.period]
    days = days_up_to(report.today, max(length or _MOST_DAYS, _FEWEST_DAYS))
    if length:
        return days
    first_used = min((row.key for row in report.days), default=report.today.isoformat())
    return [day for day in days if day.isoformat() >= first_used or day in days[-_FEWEST_DAYS:]]


def _totals(report: _Report) -> Line:
    total = total_of(report.rows)
    parts = (Span(cost_words(total), TITLE), Span(f"{amount(total.tokens)} tokens", MUTED))
    return join_spans(parts, Span("  ·  ", MUTED))


def _tabs(names: Sequence[str], chosen: str) -> Line:
    return tuple(Span(f" {name} ", inverse(ACCENT) if name == chosen else MUTED) for name in names)


def _fullest(credential: Credential) -> float:
    return max((meter.used_percent for meter in credential.meters), default=0.0)


def _after(item: T, items: Sequence[T]) -> T:
    return items[(items.index(item) + 1) % len(items)]
